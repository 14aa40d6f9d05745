package admin

import (
	"context"
	"strings"

	"github.com/seqlease/seqlease/leaser"
)

// Query filters and pages a listing. The zero value lists everything.
type Query struct {
	// Prefix starts the key or, if no key starts so, what follows the key prefix.
	Prefix string
	// After is [Page.Next] of the page before.
	After string
	// Limit is the most counters on a page. Zero means all.
	Limit int
}

// Page is part of a listing, in order of key.
type Page struct {
	Counters []Counter `json:"counters"`
	// Total counts the matches on all pages.
	Total int `json:"total"`
	// Next continues the listing, or is empty on the last page.
	Next string `json:"next,omitempty"`
}

// Counter reads one counter and changes nothing.
func (a *Admin) Counter(ctx context.Context, key string) (Counter, error) {
	inspector, ok := a.leaser.(leaser.Inspector)
	if !ok {
		return Counter{}, ErrUnsupported
	}
	raw, err := inspector.Counter(ctx, key)
	if err != nil {
		return Counter{}, err
	}
	g, err := a.gauge(ctx)
	return g.measure(raw), err
}

// Counters lists the counters that match. A key that holds something else is listed as broken.
//
// Above 5,000 counters, queries with a Limit share a scan of the keys for 30
// seconds, so a new counter can take that long to be listed. Values are always read afresh.
func (a *Admin) Counters(ctx context.Context, q Query) (Page, error) {
	list, err := a.lister(ctx, q)
	if err != nil {
		return Page{}, err
	}
	raw, err := list(ctx, leaser.Query{Prefix: q.Prefix, After: q.After, Limit: q.Limit})
	if err == nil && raw.Total == 0 && q.Prefix != "" && !strings.HasPrefix(q.Prefix, a.keyPrefix) {
		raw, err = list(ctx, leaser.Query{Prefix: a.keyPrefix + q.Prefix, After: q.After, Limit: q.Limit})
	}
	if err != nil {
		return Page{}, err
	}
	g, err := a.gauge(ctx)
	if err != nil {
		return Page{}, err
	}
	page := Page{Counters: make([]Counter, len(raw.Counters)), Total: raw.Total, Next: raw.Next}
	for i, c := range raw.Counters {
		if err := ctx.Err(); err != nil {
			return Page{}, err
		}
		page.Counters[i] = g.measure(c)
	}
	return page, nil
}

// lister returns the leaser's List or, for a page of a large store, one that needs no scan.
func (a *Admin) lister(ctx context.Context, q Query) (func(context.Context, leaser.Query) (leaser.Page, error), error) {
	inspector, ok := a.leaser.(leaser.Inspector)
	if !ok {
		return nil, ErrUnsupported
	}
	if q.Limit <= 0 || a.redis == nil {
		return inspector.List, nil
	}
	keys, err := a.keys.get(ctx, a.scanKeys)
	if len(keys) <= largeStore {
		return inspector.List, err
	}
	return func(ctx context.Context, q leaser.Query) (leaser.Page, error) { return keys.list(ctx, inspector, q) }, err
}
