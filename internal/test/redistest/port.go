package redistest

import (
	"math/rand/v2"
	"net"
	"strconv"
	"testing"
)

// Ports lie below the ephemeral range, so no outgoing connection takes one while its server is down.
const (
	firstPort, endPort = 10000, 32000
	// Before Redis 7, the bus of a Cluster's node can only be this far above its port.
	busOffset = 10000
)

// FreePort returns an unused loopback port. Until the test ends, no other test is given it, in any process.
func FreePort(t testing.TB) string {
	t.Helper()
	return pickPort(t, endPort, func(port int) bool { return reserve(t, port) })
}

// freeNodePort is FreePort for a Cluster's node.
func freeNodePort(t testing.TB) string {
	t.Helper()
	return pickPort(t, endPort-busOffset, func(port int) bool { return reserve(t, port) && reserve(t, port+busOffset) })
}

func pickPort(t testing.TB, below int, take func(port int) bool) string {
	t.Helper()
	for range 100 {
		if port := firstPort + rand.N(below-firstPort); take(port) {
			return strconv.Itoa(port)
		}
	}
	t.Fatal("found no free port")
	return ""
}

// reserve holds the UDP port of the same number, as a lock that every test process sees and no server needs.
func reserve(t testing.TB, port int) bool {
	addr := "127.0.0.1:" + strconv.Itoa(port)
	lock, err := net.ListenPacket("udp", addr)
	if err != nil {
		return false
	}
	t.Cleanup(func() { _ = lock.Close() })
	probe, err := net.Listen("tcp", addr)
	return err == nil && probe.Close() == nil
}
