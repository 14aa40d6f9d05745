package audit

import (
	"maps"
	"math"
	"slices"

	"github.com/seqlease/seqlease/leaser"
)

// A serialSet takes serials in any order, at a few bits each if they lie close together.
type serialSet map[int64]uint64

// add reports whether serial is new.
func (s serialSet) add(serial int64) bool {
	word, bit := s[serial/64], uint64(1)<<(serial%64)
	s[serial/64] = word | bit
	return word&bit == 0
}

func (s serialSet) ranges() (all ranges) {
	for _, index := range slices.Sorted(maps.Keys(s)) {
		for word, serial := s[index], index*64; word != 0; word, serial = word>>1, serial+1 {
			if word&1 == 1 {
				all = all.with(serial)
			}
		}
	}
	return all
}

// ranges rise, and do not touch.
type ranges []leaser.Range

// with adds a serial that lies above all others.
func (r ranges) with(serial int64) ranges {
	if n := len(r); n > 0 && r[n-1].Last == serial-1 {
		r[n-1].Last = serial
		return r
	}
	return append(r, leaser.Range{First: serial, Last: serial})
}

// walkTo forgets the ranges below serial. It says whether serial is in one, and up to where that answer holds.
func (r *ranges) walkTo(serial int64) (in bool, last int64) {
	for len(*r) > 0 && (*r)[0].Last < serial {
		*r = (*r)[1:]
	}
	switch {
	case len(*r) == 0:
		return false, math.MaxInt64
	case (*r)[0].First > serial:
		return false, (*r)[0].First - 1
	}
	return true, (*r)[0].Last
}
