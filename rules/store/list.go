package store

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/seqlease/seqlease/rules"
)

// Query filters and pages a listing. The zero value lists everything. An entry
// with an error passes no filter on its contents.
type Query struct {
	// Prefix starts the id.
	Prefix string
	// Key is the rule's key field, or the key of today's counter.
	Key string
	// Reset is the rule's reset, written or implied.
	Reset rules.Reset
	// WidthAbove and WidthBelow bound the serial's width, themselves excluded. Zero means no bound.
	WidthAbove, WidthBelow int
	// StoredOnly leaves out the fixed rules, and shows the stored rules that they hide.
	StoredOnly bool

	// After is [Page.Next] of the page before.
	After string
	// Limit is the most entries on a page. Zero means all.
	Limit int
}

// Page is part of a listing, in order of id.
type Page struct {
	Entries []Entry `json:"rules"`
	// Total counts the matches on all pages.
	Total int `json:"total"`
	// Next continues the listing, or is empty on the last page.
	Next string `json:"next,omitempty"`
}

// List returns the rules that match. A broken or overlapping rule is listed with its error.
func (s *Store) List(ctx context.Context, q Query) (Page, error) {
	snap, err := s.read(ctx, nil)
	if err != nil {
		return Page{}, err
	}
	entries := s.review(snap, nil, nil)
	if !q.StoredOnly {
		for id, rule := range s.fixed {
			entries[id] = Entry{ID: id, Rule: rule, Fixed: true}
		}
	}
	page := Page{Entries: []Entry{}}
	for _, id := range slices.Sorted(maps.Keys(entries)) {
		if !q.matches(entries[id]) {
			continue
		}
		switch page.Total++; {
		case q.After != "" && id <= q.After:
		case q.Limit > 0 && len(page.Entries) == q.Limit:
			page.Next = page.Entries[q.Limit-1].ID
		default:
			page.Entries = append(page.Entries, entries[id])
		}
	}
	return page, nil
}

func (q Query) matches(e Entry) bool {
	if !strings.HasPrefix(e.ID, q.Prefix) {
		return false
	}
	if e.Rule == nil {
		return q.Key == "" && q.Reset == "" && q.WidthAbove == 0 && q.WidthBelow == 0
	}
	width := e.Rule.SerialWidth()
	return (q.Key == "" || countsOn(e.Rule, q.Key)) && (q.Reset == "" || q.Reset == e.Rule.Effective().Reset) &&
		(q.WidthAbove == 0 || width > q.WidthAbove) && (q.WidthBelow == 0 || width < q.WidthBelow)
}

func countsOn(rule *rules.Rule, key string) bool {
	stamp, err := rule.Stamp(time.Now())
	return rule.Spec().Key == key || err == nil && stamp.Counter().Key == key
}
