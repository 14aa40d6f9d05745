package redisledger

import (
	"crypto/sha256"
	"encoding/base64"
	"strconv"
	"strings"
	"time"

	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/leaser/ledger"
)

// The stored format, as in lua/common.lua.
const (
	idWidth, numberWidth = 22, 15
	never                = 999_999_999_999_999
	labelSeparator       = "\x00"
)

// idOf gives any text one width, from 128 bits of its SHA-256.
func idOf(text string) string {
	sum := sha256.Sum256([]byte(text))
	return base64.RawURLEncoding.EncodeToString(sum[:16])
}

func expiryOf(t time.Time) int64 {
	if t.IsZero() {
		return never
	}
	return min(max(t.UnixMilli(), 1), never)
}

func itoa(n int64) string { return strconv.FormatInt(n, 10) }

// fields reads a stored text from left to right. Past its end they are empty.
type fields string

func (f *fields) text(width int) string {
	width = min(width, len(*f))
	field := string((*f)[:width])
	*f = (*f)[width:]
	return field
}

func (f *fields) number() int64 {
	n, _ := strconv.ParseInt(f.text(numberWidth), 10, 64)
	return n
}

func decodeEntry(key, text string) ledger.Entry {
	f := fields(text)
	entry := ledger.Entry{Key: key, Mark: ledger.Mark{Known: text != "", Highest: f.number(), Closed: f.number()}}
	if expiry := f.number(); expiry != never {
		entry.ExpireAt = time.UnixMilli(expiry)
	}
	entry.Fingerprint = string(f)
	return entry
}

// decodeRecords reads the reply of lua/records.lua.
func decodeRecords(mark string, members []string) ledger.Records {
	records := ledger.Records{Mark: decodeEntry("", mark).Mark}
	for _, member := range members {
		f := fields(member)
		kind := f.text(1)
		f.text(idWidth + numberWidth) // what it sorts by
		r := ledger.Record{Range: leaser.Range{First: f.number(), Last: f.number()}, Kept: f.number(), Time: time.UnixMilli(f.number())}
		f.text(idWidth) // its id
		r.Owner, r.Settled = f.text(idWidth), kind == "s"
		r.Holder, r.Rule, _ = strings.Cut(string(f), labelSeparator)
		switch kind {
		case "h":
			records.HandedBack = append(records.HandedBack, r)
		case "d":
			records.Dropped = append(records.Dropped, r)
		default:
			records.Claims = append(records.Claims, r)
		}
	}
	return records
}
