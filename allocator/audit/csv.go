package audit

import (
	"encoding/csv"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A row is one line of the CSV.
type row struct {
	kind                       string
	first, last                Number
	total, void, net           string
	cause, ref, who, when, why string
}

// WriteCSV writes one row for each series, gap, void, stray and unread line.
// It is UTF-8 with a byte order mark, which spreadsheets need to tell that.
func (r Report) WriteCSV(w io.Writer) error {
	if _, err := io.WriteString(w, "\uFEFF"); err != nil {
		return err
	}
	out := csv.NewWriter(w) // it keeps the first error
	_ = out.Write([]string{
		"row", "rule", "period", "vars", "first", "last", "first_serial", "last_serial", "total", "void", "net", "cause", "ref", "who", "time", "detail",
	})
	write := func(s Series, x row) {
		_ = out.Write([]string{
			x.kind, asText(r.Rule), s.Period, asText(s.Label()), asText(x.first.Text), asText(x.last.Text), serialCell(x.first), serialCell(x.last),
			x.total, x.void, x.net, x.cause, asText(x.ref), asText(x.who), x.when, asText(x.why),
		})
	}
	for _, s := range r.Series {
		write(s, row{kind: "series", first: s.First, last: s.Last, total: decimal(s.Total), void: decimal(s.Void), net: decimal(s.Net)})
		for _, gap := range s.Gaps {
			write(s, gap.row("gap"))
		}
		for _, v := range s.Voids {
			n := Number{Serial: v.Serial, Text: v.Number}
			write(s, row{kind: "void", first: n, last: n, ref: v.Ref, who: v.Who, when: v.Time.Format(time.RFC3339), why: v.Reason})
		}
		for _, stray := range s.Strays {
			write(s, stray.row("stray"))
		}
	}
	for _, u := range r.Unread {
		write(Series{}, row{kind: "unread", first: Number{Text: u.Text}, why: "Line " + strconv.Itoa(u.Line) + ": " + u.Detail})
	}
	out.Flush()
	return out.Error()
}

func (f Finding) row(kind string) row {
	return row{kind: kind, first: f.First, last: f.Last, total: decimal(f.Count), cause: string(f.Cause), ref: f.Ref, who: f.Holder, why: f.Detail}
}

// Label returns the series' variables as "site=SH tenant=acme".
func (s Series) Label() string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(s.Vars)) {
		pairs = append(pairs, name+"="+s.Vars[name])
	}
	return strings.Join(pairs, " ")
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }

func serialCell(n Number) string {
	if n.Serial == 0 {
		return ""
	}
	return decimal(n.Serial)
}

var (
	// notText finds the start of what a spreadsheet would take for a formula, a number or a date.
	notText = regexp.MustCompile(`^(?i:\PL|(true|false)$|(jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?|oct(ober)?|(nov|dec)(ember)?)[-/. \d]+$)`)
	// innerFormula finds a formula after a semicolon, at which spreadsheets in many countries cut a line.
	innerFormula = regexp.MustCompile(`([;\t\r\n])([\s"]*[-=+@])`)
)

// asText puts an apostrophe wherever a spreadsheet would otherwise not see text.
func asText(cell string) string {
	if notText.MatchString(cell) {
		cell = "'" + cell
	}
	return innerFormula.ReplaceAllString(cell, "$1'$2")
}
