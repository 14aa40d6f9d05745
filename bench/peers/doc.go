// Package peers benchmarks seqlease beside other generators. It is a module of
// its own, so that they stay out of users' builds.
package peers
