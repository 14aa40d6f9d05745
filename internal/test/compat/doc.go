// Package compat holds only tests. They keep two promises to the users of a release: what it
// stored opens whole, and a program or script that follows its manual goes on working.
//
// Each folder of testdata is a release. Its store.steps were run with that release's own build, and
// the stores were then dumped. The other steps were run on the dumps with the same build, and
// its answers kept. Today's command must give those answers, and may add fields to them.
//
// A line of steps is "seqlease ARGS | part of its error", "redis COMMAND" or "METHOD /path BODY | Header: value".
// "fails" before it expects a refusal, "maybe" allows one, and "fields" compares the fields of the JSON but not their values.
//
// Where a later version breaks an answer on purpose, the changelog says so and the answer is edited.
//
// To record a release, copy the last one's seqlease.yaml and steps to a new folder, add
// steps for what is new, list it in releases, and run:
//
//	go test ./internal/test/compat -run Record -record FOLDER -program PATH
package compat
