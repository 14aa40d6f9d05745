package redistest

import (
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

	delay   atomic.Int64 // nanoseconds
	drop    atomic.Bool
	dropped atomic.Int64
}

// StartProxy starts a proxy in front of the server.
func StartProxy(t testing.TB, server *Server) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	p := &Proxy{Addr: listener.Addr().String()}
	var relays sync.WaitGroup
	stop := make(chan struct{})
	t.Cleanup(func() {
		close(stop)
		_ = listener.Close()
		relays.Wait()
	})
	relays.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			relays.Go(func() { p.relay(client, server.Addr, stop) })
		}
	})
	return p
}

// URL returns the proxy's address as a Redis URL.
func (p *Proxy) URL() string { return "redis://" + p.Addr }

// Delay holds each later reply back for d.
func (p *Proxy) Delay(d time.Duration) { p.delay.Store(int64(d)) }

// Drop closes the connection in place of each reply, while it is on. The command has run.
func (p *Proxy) Drop(on bool) { p.drop.Store(on) }

// Dropped returns how many replies were dropped.
func (p *Proxy) Dropped() int64 { return p.dropped.Load() }

func (p *Proxy) relay(client net.Conn, addr string, stop <-chan struct{}) {
	defer client.Close()
	server, err := net.Dial("tcp", addr)
	if err != nil {
		return
	}
	done := make(chan struct{})
	defer close(done)
	go func() {
		select {
		case <-stop:
		case <-done:
		}
		_ = server.Close()
	}()
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	for buf := make([]byte, 64<<10); ; {
		n, err := server.Read(buf)
		if err != nil {
			return
		}
		if p.drop.Load() {
			p.dropped.Add(1)
			return
		}
		select {
		case <-time.After(time.Duration(p.delay.Load())):
		case <-stop:
		}
		if _, err := client.Write(buf[:n]); err != nil {
			return
		}
	}
}
