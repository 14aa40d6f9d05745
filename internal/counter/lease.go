package counter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/seqlease/seqlease/internal/redisconn"
)

// maxBirths bounds how often a guard that keeps vanishing is made again in one lease.
const maxBirths = 3

// Lease is a request for lua/lease.lua.
type Lease struct {
	Key  string
	Args redisconn.Args
	// Begins and ExpireAt are zero if the counter never resets.
	Begins, ExpireAt time.Time
	// Refuse says that doubt stops the counter. Otherwise it is skipped past.
	Refuse bool
	// Ledger says that the process has one.
	Ledger bool
	// NeedsIdentity says that a restart or failover would stop the counter.
	NeedsIdentity bool
}

// A primary is what a Store remembers of one server.
type primary struct {
	// doubted is set from a lease that may have cut a range and did not grant it,
	// until a probe gets through. No lease is sent meanwhile, so a fault costs a
	// key one range, however often it is retried.
	doubted atomic.Bool
	// stamp is the server's latest 'server' field of a guard, which is slow for a script to work out.
	stamp atomic.Pointer[string]
}

// Lease cuts at most one range, and leaves retries to the caller.
//
// A new counter is born in three steps, which any process can finish. The script
// makes a guard with a token. The register enters the name with that token, unless
// it has the name. The script then leases only if its guard holds the token that won.
func (s *Store) Lease(ctx context.Context, l Lease) Reply {
	server, err := s.trustedPrimary(ctx, l)
	if err != nil {
		return Reply{Err: err}
	}
	var answer redisconn.Args
	for range maxBirths {
		args := slices.Concat(l.Args, answer).Int("expire_at", l.expiry()).Flag("refuse", l.Refuse).Text("server", *server.stamp.Load())
		reply := s.once(ctx, l.adapt(s.onCounter(leaseScript, l.Key, args)))
		if stamp := reply.Text("server"); stamp != "" {
			server.stamp.Store(&stamp)
		}
		if errors.Is(reply.Err, redisconn.ErrUnavailable) || reply.Status == "" {
			server.doubted.Store(true)
		}
		if reply.Flag("unnamed") {
			// So that a listing shows the stop. A recovery finds it by a scan, too.
			_ = s.enterNames(ctx, []Copy{{Counter: Counter{Key: l.Key}, expiry: l.expiry()}}, nil)
		}
		if reply.Flag("enlisted") {
			s.keepRegisterClosed(ctx)
		}
		if reply.Status != "unborn" || reply.Err != nil {
			return reply
		}
		if answer, err = l.answer(reply, s.enter(ctx, l, reply)); err != nil {
			return Reply{Err: err}
		}
	}
	return Reply{Err: fmt.Errorf("%w: the guard of %q keeps vanishing; set maxmemory-policy noeviction", redisconn.ErrUnavailable, l.Key)}
}

// keepRegisterClosed says again that a ledger is needed, in case Redis has forgotten that too. A failure leaves it to the next new counter.
func (s *Store) keepRegisterClosed(ctx context.Context) {
	now := time.Now().Unix()
	if s.closedAt.Swap(now) != now {
		s.once(ctx, unasked(s.onRegister(markScript, closing)))
	}
}

func (l Lease) expiry() int64 {
	if l.ExpireAt.IsZero() {
		return never
	}
	return expiryOf(l.ExpireAt)
}

func (l Lease) adapt(call redisconn.Call) redisconn.Call {
	call.Args = redisconn.Args(call.Args).Flag("ledger", l.Ledger)
	if !l.NeedsIdentity {
		return unasked(call)
	}
	return call
}

func (s *Store) enter(ctx context.Context, l Lease, unborn Reply) Reply {
	entry := s.once(ctx, l.adapt(s.enterCall(l.Key, unborn, l.Refuse)))
	if entry.Number("expired") >= pruneAt {
		s.pruneInBackground()
	}
	return entry
}

func (s *Store) enterCall(key string, unborn Reply, refuse bool) redisconn.Call {
	return s.onRegister(enterScript, redisconn.Args{}.Text("name", key).Text("token", unborn.Text("token")).
		Int("expiry", unborn.Number("expiry")).Flag("entered", unborn.Flag("entered")).Flag("refuse", refuse))
}

// answer turns the register's reply into the arguments of a birth's third step.
func (l Lease) answer(unborn, entry Reply) (redisconn.Args, error) {
	begins := l.Begins
	if begins.IsZero() && !l.ExpireAt.IsZero() {
		begins = time.Unix(0, 0) // it resets, and nothing says that it has yet to begin
	}
	answer := thirdStep(unborn, entry, floorsOf(entry).BirthFloor(begins))
	switch entry.Status {
	case "won", "lost":
		return answer, entry.Err
	case "pruned":
		return nil, fmt.Errorf("%w: the register has forgotten counters that expired later than %q does; check the clock of Redis", ErrPeriodExpired, l.Key)
	case "moved":
		return nil, errMoved
	case "missing", "in_doubt":
		// A suspect counter goes on to its third step, which stops it and keeps the evidence.
		if l.Refuse && !unborn.Flag("suspect") {
			return nil, Register{State: RegisterState(entry.Status)}.Err()
		}
	case "":
		if !l.Refuse && errors.Is(entry.Err, redisconn.ErrRejected) {
			return answer, nil // a user that needs no register may have no right to it
		}
	}
	return answer, entry.Err
}

func thirdStep(unborn, entry Reply, birthFloor int64) redisconn.Args {
	args := redisconn.Args{}.Text("token", unborn.Text("token"))
	switch entry.Status {
	case "won":
		return args.Flag("won", true).Int("expiry", unborn.Number("expiry")).Int("birth_floor", birthFloor)
	case "lost":
		return args.Text("lost", lostWhole)
	}
	return args
}

// trustedPrimary returns the primary of a key, once it is known to take and confirm a write.
func (s *Store) trustedPrimary(ctx context.Context, l Lease) (*primary, error) {
	addr, err := s.client.PrimaryOf(ctx, l.Key)
	if err != nil {
		return nil, err
	}
	known, ok := s.primaries.Load(addr)
	if !ok {
		fresh := &primary{}
		fresh.doubted.Store(s.WaitReplicas > 0) // it may have no replica, or refuse WAIT
		fresh.stamp.Store(new(string))
		known, _ = s.primaries.LoadOrStore(addr, fresh)
	}
	server := known.(*primary)
	if server.doubted.Load() {
		if err := s.once(ctx, s.probeCall(l.Key)).Err; err != nil {
			return nil, err
		}
		server.doubted.Store(false)
	}
	return server, nil
}

// Tail is the unused end of a lease.
type Tail struct {
	Key         string
	First, Last int64
}

// HandBack offers each tail once, and says which were taken. It waits for no replica: one that misses a hand-back is merely ahead.
func (s *Store) HandBack(ctx context.Context, tails []Tail) (taken []bool, err error) {
	calls := make([]redisconn.Call, len(tails))
	for i, tail := range tails {
		calls[i] = unasked(s.onCounter(handBackScript, tail.Key, redisconn.Args{}.Int("first", tail.First).Int("last", tail.Last)))
		calls[i].WaitReplicas = 0
	}
	taken = make([]bool, len(tails))
	for i, result := range s.client.RunAll(ctx, calls) {
		reply := decode(calls[i], result)
		if taken[i] = reply.Status == "ok"; err == nil {
			err = reply.Err
		}
	}
	return taken, err
}

// Delete removes a counter and its guard. It is for scratch keys, never for a key in use.
func (s *Store) Delete(ctx context.Context, key string) error {
	return s.client.Retry(ctx, key, func(conn *redisconn.Conn) error {
		_, err := conn.Do(ctx, "DEL", key, guardKey(key))
		return err
	})
}
