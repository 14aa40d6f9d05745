// Package doctest holds only tests. They run the commands and check the Go
// snippets of README.md and docs/.
//
// Each page is one shell session in an empty folder, with a fresh Redis and the
// checkout's seqlease. What happens to a fenced block depends on its language:
//
//   - sh: each command must succeed.
//   - console: each "$ command" must print the lines below it, in that order, and may
//     print more. Every digit must match, but for those of a timestamp, a time of day, a measured
//     duration (12ms, 1.5s), a loopback port, and today's date inside a number or key
//     (yyyyMMdd, yyMMdd, yyyy-MM-dd, yyyyMM, yyMM, yyyy). Spacing is free, and ... matches anything.
//     A command may fail only if its output is shown.
//   - go: a main package is built and run. Any other snippet's lines must stand, in
//     order, in one test file, outside benchmarks and examples that have no output.
//   - yaml must load as a config, json must be valid, and sql is run on PostgreSQL.
//   - Any block whose first line is "# name.ext" is written to that file.
//   - text and mermaid are for reading.
//
// No command reaches the address that the page shows. Each Redis host becomes a
// server of its own, each postgres:// or mysql:// URL a fresh database, and curl
// reaches only the page's latest "seqlease serve", which runs in the background.
//
// A comment such as <!-- test: slow --> changes the next block:
//
//	slow       run it only under the build tag faults
//	data       the YAML is not a config
//	mysql      run the SQL on MariaDB
//	file NAME  write the block to that file
//
// A comment that starts with the line "<!-- test: run" holds hidden commands.
//
// A seqlease command inside a sentence must exist, with its flags, and links must resolve.
//
// Commands that work on the checkout are not run in the page. The test checks that
// CI runs each make target and go install; go test runs once, in the slow run.
package doctest
