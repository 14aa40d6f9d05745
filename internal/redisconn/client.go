// Package redisconn finds the primary that holds a key, on a single server,
// under Sentinel or in a Cluster, and lends a connection to it.
package redisconn

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/mna/redisc"

	"github.com/seqlease/seqlease/internal/backoff"
)

const (
	maxRedirects = 5
	maxAttempts  = 3
	// How long the sentinels are left alone after they answer, and after they all fail to.
	trustAnswer, trustSilence = time.Second, 10 * time.Second
)

// Client is safe for concurrent use and runs nothing in the background.
type Client struct {
	dialer   dialer
	cluster  bool
	borrowed bool // the pool is the caller's
	// locate asks where the primaries are. It is nil when there is one fixed server.
	locate   func(context.Context) (layout, error)
	locating chan struct{} // held by the one caller that runs locate

	// A deposed primary can come back still taking writes, and only the sentinels know.
	recheck bool

	mu        sync.Mutex // guards the fields below
	layout    layout
	stale     bool
	recheckAt time.Time
	nodes     map[string]*node
	closed    bool
}

// New checks the options. It does not connect.
func New(o Options) (*Client, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	addr, d, err := parseURL(o)
	if err != nil {
		return nil, err
	}
	c := &Client{dialer: d, cluster: o.Cluster, locating: make(chan struct{}, 1), nodes: map[string]*node{}}
	switch {
	case o.Cluster:
		c.locate, c.stale = clusterLocator(c, append([]string{addr}, o.ClusterAddrs...)), true
	case o.SentinelMaster != "":
		c.locate, c.stale, c.recheck = sentinelLocator(c, o), true, true
	case o.Pool != nil:
		addr = "the given pool"
		c.layout, c.borrowed, c.nodes[addr] = single(addr), true, newNode(addr, d, o.Pool)
	default:
		c.layout = single(addr)
	}
	return c, nil
}

// Do lends use a connection to the primary that holds key. It calls use again
// only after a Cluster redirect, which proves that the command did not run.
func (c *Client) Do(ctx context.Context, key string, use func(*Conn) error) error {
	layout, err := c.currentLayout(ctx)
	if err != nil {
		return err
	}
	addr, asking := layout.primaryOf(key), false
	for range maxRedirects {
		err := c.doOn(ctx, addr, asking, use)
		redirect := parseRedirect(err)
		if redirect == nil || !c.cluster {
			return err
		}
		if asking = redirect.Type == "ASK"; !asking {
			c.markStale()
		}
		addr = redirectAddr(redirect, addr)
	}
	return fmt.Errorf("%w: the Cluster's nodes disagree about slot %d", ErrUnavailable, redisc.Slot(key))
}

// DoOn lends use a connection to one of [Client.Primaries].
func (c *Client) DoOn(ctx context.Context, addr string, use func(*Conn) error) error {
	return c.doOn(ctx, addr, false, use)
}

// Retry is Do for commands that are safe to repeat: it rides out a brief fault.
func (c *Client) Retry(ctx context.Context, key string, use func(*Conn) error) error {
	for attempt := 1; ; attempt++ {
		err := c.Do(ctx, key, use)
		if !errors.Is(err, ErrUnavailable) || attempt == maxAttempts || !backoff.Sleep(backoff.Delay(attempt), ctx.Done()) {
			return err
		}
	}
}

// Primaries returns the address of every primary.
func (c *Client) Primaries(ctx context.Context) ([]string, error) {
	layout, err := c.currentLayout(ctx)
	addrs := make([]string, len(layout))
	for i, shard := range layout {
		addrs[i] = shard.addr
	}
	slices.Sort(addrs)
	return slices.Compact(addrs), err
}

// Close closes the connections, unless they belong to the caller's pool.
func (c *Client) Close() error {
	c.mu.Lock()
	nodes := c.nodes
	c.nodes, c.closed = nil, true
	c.mu.Unlock()
	var errs []error
	for _, n := range nodes {
		if !c.borrowed {
			errs = append(errs, n.pool.Close())
		}
	}
	return errors.Join(errs...)
}

func (c *Client) doOn(ctx context.Context, addr string, asking bool, use func(*Conn) error) error {
	n, err := c.nodeAt(addr)
	if err != nil {
		return err
	}
	if err = n.do(ctx, asking, use); errors.Is(err, ErrUnavailable) {
		c.markStale()
	}
	return err
}

func (c *Client) nodeAt(addr string) (*node, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, fmt.Errorf("%w: the client is closed", ErrRejected)
	}
	if c.nodes[addr] == nil {
		c.nodes[addr] = newNode(addr, c.dialer, nil)
	}
	return c.nodes[addr], nil
}

func (c *Client) markStale() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stale = c.locate != nil
}

func (c *Client) knownLayout() (known layout, stale bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.layout, c.stale || c.recheck && time.Now().After(c.recheckAt)
}

func (c *Client) currentLayout(ctx context.Context) (layout, error) {
	if known, stale := c.knownLayout(); !stale {
		return known, nil
	}
	select {
	case c.locating <- struct{}{}:
		defer func() { <-c.locating }()
	case <-ctx.Done():
		return nil, fmt.Errorf("%w: still looking for the primary: %w", ErrUnavailable, ctx.Err())
	}
	known, stale := c.knownLayout()
	if !stale {
		return known, nil
	}
	found, err := c.locate(ctx)
	trust := trustAnswer
	if err != nil {
		if known == nil || ctx.Err() != nil {
			return nil, err
		}
		found, trust = known, trustSilence // the primary may have outlived those who could name it
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.layout, c.stale, c.recheckAt = found, false, time.Now().Add(trust)
	return found, nil
}
