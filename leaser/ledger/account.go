package ledger

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"
)

// MaxSpans is the most spans in one page of a [Statement].
const MaxSpans = 1000

const defaultSpans = 100

// State says what became of a serial.
type State string

// The states.
const (
	// Claimed serials were granted to their holder, which may have issued them.
	Claimed State = "claimed"
	// Dropped serials were granted to their holder, which has said that it will never issue them.
	Dropped State = "dropped"
	// HandedBack serials were returned unused, and no lease has taken or passed them since.
	HandedBack State = "handed_back"
	// Closed serials lie at or below the closed mark, with no claim on record.
	// They date from before the ledger, were advanced past, or were pruned.
	// If the span has a Holder, that had handed them back before.
	Closed State = "closed"
	// NeverLeased serials lie above all leases, or were passed over by one.
	NeverLeased State = "never_leased"
)

// Span is a run of serials in one state. Holder, Rule and Time are those of the claim, if there was one.
type Span struct {
	First  int64     `json:"first"`
	Last   int64     `json:"last"`
	State  State     `json:"state"`
	Holder string    `json:"holder,omitempty"`
	Rule   string    `json:"rule,omitempty"`
	Time   time.Time `json:"time,omitzero"`
	// Open marks claimed serials that are not known to be used: their holder
	// has neither closed nor handed back the rest of the claim.
	Open bool `json:"open,omitempty"`
	// Owner tells apart holders of one name, as in [Record].
	Owner string `json:"-"`
}

// Query picks a page of a [Statement].
type Query struct {
	// After is the serial that the page follows. Zero starts at the first.
	After int64
	// Limit is the most spans wanted, up to [MaxSpans]. Zero means 100.
	Limit int
}

// Validate refuses numbers that are out of range.
func (q Query) Validate() error {
	if q.After < 0 || q.After > maxSerial || q.Limit < 0 || q.Limit > MaxSpans {
		return fmt.Errorf("claims: keep after from 0 to below 10^15, and limit from 1 to %d", MaxSpans)
	}
	return nil
}

// Statement accounts for a counter's serials.
type Statement struct {
	Key string `json:"key"`
	// Known, Highest and Closed are as in [Mark].
	Known   bool  `json:"known"`
	Highest int64 `json:"highest"`
	Closed  int64 `json:"closed"`
	// Spans rise with no holes. Serials above the last page's were never leased.
	Spans []Span `json:"spans"`
	// Next is the After of the next page, or 0 on the last.
	Next int64 `json:"next,omitempty"`
}

// Account returns a page of a key's statement. Its cost follows the page, wherever that lies.
func Account(ctx context.Context, book Ledger, key string, query Query) (Statement, error) {
	if err := query.Validate(); err != nil {
		return Statement{}, err
	}
	limit, statement := cmp.Or(query.Limit, defaultSpans), Statement{Key: key, Spans: []Span{}}
	// One span more shows whether there is a next page.
	for after := query.After; len(statement.Spans) <= limit; {
		claims := min(limit+1-len(statement.Spans), MaxBatch)
		records, err := book.Records(ctx, key, after, claims)
		if err != nil {
			return Statement{}, err
		}
		statement.Known, statement.Highest, statement.Closed = records.Known, records.Highest, records.Closed
		for _, span := range records.spans(after, records.knownTo(claims)) {
			after = span.Last
			if after < maxSerial || span.State != NeverLeased {
				statement.Spans = append(statement.Spans, span)
			}
		}
		if after == maxSerial {
			break
		}
	}
	if len(statement.Spans) > limit {
		statement.Spans, statement.Next = statement.Spans[:limit], statement.Spans[limit-1].Last
	}
	return statement, nil
}

// Lookup says what became of one serial. If it is claimed, the span
// begins with its claim. Any other span begins with the serial.
func Lookup(ctx context.Context, book Ledger, key string, serial int64) (Span, error) {
	if serial < 1 || serial > maxSerial {
		return Span{}, fmt.Errorf("serial %d of %q is out of range; use 1 to %d", serial, key, int64(maxSerial))
	}
	records, err := book.Records(ctx, key, serial-1, 1)
	if err != nil {
		return Span{}, err
	}
	span := records.spanFrom(serial)
	if span.State == Claimed {
		span.First = records.Claims[0].First
	}
	return span, nil
}

// knownTo returns the last serial that the records tell all about: a list that is full may have been cut short.
func (r Records) knownTo(claims int) int64 {
	end := r.End(claims)
	for _, list := range [][]Record{r.HandedBack, r.Dropped} {
		if len(list) >= MaxBatch {
			end = min(end, slices.MaxFunc(list, func(a, b Record) int { return cmp.Compare(a.Last, b.Last) }).Last)
		}
	}
	return end
}

// spans tells of the serials up to end. A span that runs past end is left for the next reading, unless it is the first.
func (r Records) spans(after, end int64) (spans []Span) {
	for after < end {
		span := r.spanFrom(after + 1)
		if span.Last > end && len(spans) > 0 {
			break
		}
		span.Last = min(span.Last, end)
		spans, after = append(spans, span), span.Last
	}
	return spans
}

// spanFrom returns the span that begins with serial. A claim counts first. The
// closed mark comes before a hand-back, since a writer that does not claim may
// have issued those serials since.
func (r Records) spanFrom(serial int64) Span {
	gapEnd := int64(maxSerial)
	i, _ := slices.BinarySearchFunc(r.Claims, serial, func(c Record, serial int64) int { return cmp.Compare(c.Kept, serial) })
	if i < len(r.Claims) {
		if r.Claims[i].First <= serial {
			return r.claimedFrom(serial, r.Claims[i])
		}
		gapEnd = r.Claims[i].First - 1
	}
	span := r.gapFrom(serial, gapEnd)
	if serial <= r.Closed {
		span.Last, span.State = min(span.Last, r.Closed), Closed
	}
	return span
}

// gapFrom tells of serials that no claim keeps, from serial up to gapEnd at most.
func (r Records) gapFrom(serial, gapEnd int64) Span {
	last := gapEnd
	var latest *Record
	for i, c := range r.HandedBack {
		switch {
		case c.Last > gapEnd: // the next claim lies in what it handed back, so the counter has passed this gap again
		case c.Kept >= serial:
			last = min(last, c.Kept)
		case c.Last >= serial && (latest == nil || c.Time.After(latest.Time)):
			latest = &r.HandedBack[i]
		}
	}
	if latest == nil {
		return Span{First: serial, Last: last, State: NeverLeased}
	}
	return latest.span(serial, min(last, latest.Last), HandedBack)
}

func (r Records) claimedFrom(serial int64, claim Record) Span {
	span := claim.span(serial, claim.Kept, Claimed)
	span.Open = !claim.Settled && claim.Kept == claim.Last
	for _, drop := range r.Dropped {
		switch {
		case drop.Owner != claim.Owner || drop.Time.Before(claim.Time): // it is of an earlier claim on these serials
		case drop.First > serial:
			span.Last = min(span.Last, drop.First-1)
		case drop.Last >= serial:
			return claim.span(serial, min(claim.Kept, drop.Last), Dropped)
		}
	}
	return span
}

func (r Record) span(first, last int64, state State) Span {
	return Span{First: first, Last: last, State: state, Holder: r.Holder, Rule: r.Rule, Time: r.Time, Owner: r.Owner}
}
