package admin

import (
	"context"
	"errors"
	"slices"
	"sort"
	"strings"
	"sync"
	"time"

	"github.com/seqlease/seqlease/leaser"
)

const (
	// Above largeStore counters a scan is too slow to repeat for each page, so its keys are kept for keepKeys.
	largeStore = 5000
	keepKeys   = 30 * time.Second
	// pageReaders is how many counters of a page are read at once.
	pageReaders = 4
)

// A keyList is the keys of all counters, in order.
type keyList []string

func (a *Admin) scanKeys(ctx context.Context) (keyList, error) {
	keys, err := a.redis.Keys(ctx, a.keyPrefix)
	// A key with a brace is no counter.
	return slices.DeleteFunc(keys, func(key string) bool { return key == "" || strings.ContainsAny(key, "{}") }), err
}

func (keys keyList) under(prefix string) keyList {
	first, _ := slices.BinarySearch(keys, prefix)
	keys = keys[first:]
	return keys[:sort.Search(len(keys), func(i int) bool { return !strings.HasPrefix(keys[i], prefix) })]
}

// list is [leaser.Inspector.List] with no scan, for a query with a limit. The counters are read now.
func (keys keyList) list(ctx context.Context, inspector leaser.Inspector, q leaser.Query) (leaser.Page, error) {
	keys = keys.under(q.Prefix)
	page := leaser.Page{Total: len(keys)}
	keys = keys[sort.Search(len(keys), func(i int) bool { return keys[i] > q.After }):]
	if len(keys) > q.Limit {
		keys, page.Next = keys[:q.Limit], keys[q.Limit-1]
	}
	var err error
	page.Counters, err = readCounters(ctx, inspector, keys)
	return page, err
}

// readCounters leaves out those that have expired since the scan.
func readCounters(ctx context.Context, inspector leaser.Inspector, keys []string) ([]leaser.Counter, error) {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	counters := make([]leaser.Counter, len(keys))
	var readers sync.WaitGroup
	for first := range pageReaders {
		readers.Go(func() {
			for i := first; i < len(keys) && ctx.Err() == nil; i += pageReaders {
				switch c, err := inspector.Counter(ctx, keys[i]); {
				case err == nil:
					counters[i] = c
				case errors.Is(err, leaser.ErrBadCounter):
					counters[i] = leaser.Counter{Key: keys[i], Problem: err.Error()}
				case !errors.Is(err, leaser.ErrNoCounter):
					fail(err)
				}
			}
		})
	}
	readers.Wait()
	return slices.DeleteFunc(counters, func(c leaser.Counter) bool { return c.Key == "" }), context.Cause(ctx)
}
