package redistest

import (
	"bytes"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Proxy passes commands to a server at once, and delays or drops its replies.
type Proxy struct {
	Addr string

	delay    atomic.Int64 // nanoseconds
	drop     atomic.Bool
	dropOnce atomic.Pointer[func()]
	dropped  atomic.Int64
}

// StartProxy starts a proxy in front of the server.
func StartProxy(t testing.TB, server *Server) *Proxy {
	t.Helper()
	p := &Proxy{}
	p.Addr = listen(t, server, p.relay)
	return p
}

// listen calls relay for each client, with a connection to the server. Both are closed when it returns or the test ends.
func listen(t testing.TB, server *Server, relay func(client, server net.Conn, stop <-chan struct{})) (addr string) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	var relays sync.WaitGroup
	stop := make(chan struct{})
	t.Cleanup(func() {
		close(stop)
		_ = listener.Close()
		relays.Wait()
	})
	serve := func(client net.Conn) {
		defer client.Close()
		upstream, err := net.Dial("tcp", server.Addr)
		if err != nil {
			return
		}
		done := make(chan struct{})
		relays.Go(func() {
			defer close(done)
			relay(client, upstream, stop)
		})
		select {
		case <-stop:
		case <-done:
		}
		_ = upstream.Close()
	}
	relays.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			relays.Go(func() { serve(client) })
		}
	})
	return listener.Addr().String()
}

// URL returns the proxy's address as a Redis URL.
func (p *Proxy) URL() string { return "redis://" + p.Addr }

// Delay holds each later reply back for d, as distance does: the delays of a pipeline's replies overlap.
func (p *Proxy) Delay(d time.Duration) { p.delay.Store(int64(d)) }

// Drop closes the connection in place of each reply, while it is on. The command has run.
func (p *Proxy) Drop(on bool) { p.drop.Store(on) }

// DropOnce is Drop for the next reply alone. It first calls meanwhile, on the proxy's goroutine.
func (p *Proxy) DropOnce(meanwhile func()) { p.dropOnce.Store(&meanwhile) }

// Dropped returns how many replies were dropped.
func (p *Proxy) Dropped() int64 { return p.dropped.Load() }

// A parcel is some bytes of reply on their way to the client.
type parcel struct {
	data []byte
	due  time.Time
}

func (p *Proxy) relay(client, server net.Conn, stop <-chan struct{}) {
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	parcels := make(chan parcel, 1024)
	go p.receive(server, parcels)
	for next := range parcels {
		if wait := time.Until(next.due); wait > 0 {
			select {
			case <-time.After(wait):
			case <-stop:
			}
		}
		if _, err := client.Write(next.data); err != nil {
			_ = server.Close() // which ends the parcels
		}
	}
}

func (p *Proxy) receive(server net.Conn, parcels chan<- parcel) {
	defer close(parcels)
	for buf := make([]byte, 64<<10); ; {
		n, err := server.Read(buf)
		if err != nil {
			return
		}
		meanwhile := p.dropOnce.Swap(nil)
		if meanwhile != nil {
			(*meanwhile)()
		}
		if meanwhile != nil || p.drop.Load() {
			p.dropped.Add(1)
			return
		}
		parcels <- parcel{bytes.Clone(buf[:n]), time.Now().Add(time.Duration(p.delay.Load()))}
	}
}
