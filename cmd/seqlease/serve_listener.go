package main

import (
	"net"
	"net/http"
)

// A limitedListener leaves connections waiting in the kernel while too many are open.
type limitedListener struct {
	net.Listener
	open   chan struct{} // one element for each open connection
	closed chan struct{}
}

// limitConnections returns the listener for server, whose ConnState it sets.
func limitConnections(server *http.Server, listener net.Listener, most int) net.Listener {
	l := limitedListener{Listener: listener, open: make(chan struct{}, most), closed: make(chan struct{})}
	server.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateClosed || state == http.StateHijacked {
			<-l.open
		}
	}
	return l
}

func (l limitedListener) Accept() (net.Conn, error) {
	select {
	case l.open <- struct{}{}:
	case <-l.closed:
		return nil, net.ErrClosed
	}
	conn, err := l.Listener.Accept()
	if err != nil {
		<-l.open
	}
	return conn, err
}

// Close may be called only once, as a server does.
func (l limitedListener) Close() error {
	close(l.closed)
	return l.Listener.Close()
}
