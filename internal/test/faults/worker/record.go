package worker

import (
	"encoding/binary"
	"os"
)

// Record is the path of the application's record of the serials that it was given.
// It is a file, so that several programs can append to one.
type Record string

const entrySize = 16

// Totals sums up a [Record].
type Totals struct {
	Issued, Duplicates int64
	// Highest holds each tenant's highest serial.
	Highest map[int64]int64
}

// Add notes that a tenant was given the serials from first to last.
func (r Record) Add(tenant, first, last int64) error {
	var entries []byte
	for serial := first; serial <= last; serial++ {
		entries = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(entries, uint64(tenant)), uint64(serial))
	}
	file, err := openToAppend(string(r))
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.Write(entries)
	return err
}

// Totals reads the whole record.
func (r Record) Totals() (Totals, error) {
	entries, err := os.ReadFile(string(r))
	sum, seen := Totals{Highest: map[int64]int64{}}, map[[entrySize]byte]bool{}
	if os.IsNotExist(err) {
		return sum, nil
	}
	for ; len(entries) >= entrySize; entries = entries[entrySize:] {
		tenant, serial := int64(binary.BigEndian.Uint64(entries)), int64(binary.BigEndian.Uint64(entries[8:]))
		seen[[entrySize]byte(entries)] = true
		sum.Highest[tenant] = max(sum.Highest[tenant], serial)
		sum.Issued++
	}
	sum.Duplicates = sum.Issued - int64(len(seen))
	return sum, err
}

func openToAppend(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
}
