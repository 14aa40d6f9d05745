package rules

import (
	"crypto/sha256"
	"crypto/sha512"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
)

// A permutation shuffles the serials of one counter. Numbers in use depend on
// every constant and step in this file, so none of them can ever change.
//
// It is a Feistel network on a grid just large enough for the range. The rounds
// in turn add a keyed hash of the column to the row, and of the row to the
// column. A result in the few cells past the range goes through again.
type permutation struct {
	grid
	keys [8]uint64 // one for each round
}

type grid struct{ first, count, rows, columns uint64 }

// A scrambler makes the permutation of each of a rule's counters.
type scrambler struct {
	grid
	key *[sha256.Size]byte
}

func newScrambler(secret Secret, first, last int64) *scrambler {
	g, key := grid{first: uint64(first), count: uint64(last - first + 1)}, secret.derive("seqlease scramble")
	for g.columns = uint64(math.Sqrt(float64(g.count))); g.columns*g.columns < g.count; {
		g.columns++
	}
	g.rows = (g.count + g.columns - 1) / g.columns
	return &scrambler{grid: g, key: &key}
}

func (s *scrambler) permutation(counterKey string) *permutation {
	p := &permutation{grid: s.grid}
	sum := sha512.Sum512(append(append(make([]byte, 0, 128), s.key[:]...), counterKey...))
	for i := range p.keys {
		p.keys[i] = binary.LittleEndian.Uint64(sum[8*i:])
	}
	return p
}

// hashBelow returns a keyed hash of x that is below limit.
func hashBelow(limit, x, key uint64) uint64 {
	x = (x ^ key) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>32) * 0x94d049bb133111eb
	hash, _ := bits.Mul64(x, limit)
	return hash
}

// addBelow returns a+b modulo limit, where that sum is below twice the limit.
func addBelow(limit, a, b uint64) uint64 { return min(a+b, a-limit+b) }

// apply returns the value to print. It leaves a serial outside the range as it is.
func (p *permutation) apply(serial uint64) uint64 {
	n, rows, columns := serial-p.first, p.rows, p.columns
	if n >= p.count {
		return serial
	}
	row, column := n/columns, n%columns
	for {
		for i := 0; i < len(p.keys)-1; i += 2 {
			row = addBelow(rows, row, hashBelow(rows, column, p.keys[i]))
			column = addBelow(columns, column, hashBelow(columns, row, p.keys[i+1]))
		}
		if n = row*columns + column; n < p.count {
			return p.first + n
		}
	}
}

// undo returns the serial of a printed value, which must be in the range.
func (p *permutation) undo(printed uint64) uint64 {
	n, rows, columns := printed-p.first, p.rows, p.columns
	row, column := n/columns, n%columns
	for {
		for i := len(p.keys) - 2; i >= 0; i -= 2 {
			column = addBelow(columns, column, columns-hashBelow(columns, row, p.keys[i+1]))
			row = addBelow(rows, row, rows-hashBelow(rows, column, p.keys[i]))
		}
		if n = row*columns + column; n < p.count {
			return p.first + n
		}
	}
}

// A coding is how a rule turns a serial into digits, the secret aside.
type coding struct {
	alphabet    *alphabet
	first, last int64 // the range that is scrambled, or zeros
}

func (r *Rule) coding() coding {
	if r.spec.Scramble {
		return coding{r.serial.alphabet, r.serial.first, r.serial.last}
	}
	return coding{alphabet: r.serial.alphabet}
}

func (r *Rule) isCoded() bool { return r.coding() != coding{alphabet: decimal} }

// fingerprint is stored with counters, so its form can never change.
func (c coding) fingerprint(secret Secret) string {
	if c.last == 0 {
		return c.alphabet.name
	}
	sum := secret.derive(fmt.Sprintf("seqlease fingerprint %d %d", c.first, c.last))
	return fmt.Sprintf("scramble%d-%x", c.alphabet.radix(), sum[:8])
}
