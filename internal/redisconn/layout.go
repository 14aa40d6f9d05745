package redisconn

import (
	"context"
	"errors"

	"github.com/mna/redisc"
)

// A layout says which primary holds each hash slot. It is never empty.
type layout []shard

type shard struct {
	firstSlot, lastSlot int
	addr                string
}

func single(addr string) layout { return layout{{lastSlot: redisc.HashSlots - 1, addr: addr}} }

func (l layout) primaryOf(key string) string {
	if len(l) > 1 {
		slot := redisc.Slot(key)
		for _, s := range l {
			if s.firstSlot <= slot && slot <= s.lastSlot {
				return s.addr
			}
		}
	}
	return l[0].addr
}

// firstAnswer asks every address at once, so that a frozen one delays nobody.
func firstAnswer[T any](ctx context.Context, addrs []string, ask func(context.Context, string) (T, error)) (T, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type answer struct {
		value T
		err   error
	}
	answers := make(chan answer, len(addrs))
	for _, addr := range addrs {
		go func() {
			value, err := ask(ctx, addr)
			answers <- answer{value, err}
		}()
	}
	var best answer
	answered := false
	for range addrs {
		switch a := <-answers; {
		case answered:
		case a.err == nil:
			best, answered = a, true
			cancel()
		case !errors.Is(best.err, ErrRejected): // a wrong password says more than a dead peer
			best = a
		}
	}
	return best.value, best.err
}
