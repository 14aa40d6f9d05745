// Package seqlease issues business numbers such as SO20150520000124, and never
// the same one twice. This package holds no code. Start with one of these:
//
//   - [github.com/seqlease/seqlease/allocator/config] reads a config and opens an allocator.
//   - [github.com/seqlease/seqlease/allocator] draws numbers.
//   - [github.com/seqlease/seqlease/allocator/allocatortest] gives a test an allocator in memory.
//   - [github.com/seqlease/seqlease/rules] compiles patterns, and reads numbers back.
//
// The manual for Go is docs/go.md:
// https://github.com/seqlease/seqlease/blob/main/docs/go.md
package seqlease
