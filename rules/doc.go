// Package rules compiles numbering rules, says which counter a moment belongs
// to, and prints and parses numbers. It does no I/O.
//
// A [Spec] compiles to a [Rule]. A rule, a moment and the caller's variables
// give a [Stamp]: the fixed text of a number and the [Counter] that numbers it.
// A stamp and a serial give a [Number].
//
// A counter is named by the text it numbers, so two hosts that print the same
// text draw from the same counter whatever their zones and clocks say.
package rules
