package redistest

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Master is the name under which the sentinels watch their primary.
const Master = "mymaster"

// Setup describes the servers of a [Sentinel] or [Cluster]. The zero value has no password and no TLS.
type Setup struct {
	// Password guards the servers, and SentinelPassword the sentinels.
	Password, SentinelPassword string
	// TLS, if set, is spoken between the servers and to clients.
	TLS *Certificate
}

// Node is a server and the address at which clients and peers reach it.
type Node struct {
	*Server
	// Public is Addr, or the TLS address.
	Public     string
	publicPort string
}

func (s Setup) startNode(t testing.TB, password string, flags, extra []string) Node {
	t.Helper()
	var config []string
	if password != "" {
		config = append(config, "requirepass "+password)
	}
	var tlsPort string
	if s.TLS != nil {
		tlsPort = freeNodePort(t)
		config = append(append(config, "tls-replication yes"), s.TLS.Config(tlsPort)...)
	}
	server := start(t, freeNodePort(t), flags, append(config, extra...))
	port := cmp.Or(tlsPort, server.Port)
	return Node{Server: server, Public: "127.0.0.1:" + port, publicPort: port}
}

func (s Setup) startServer(t testing.TB, extra ...string) Node {
	t.Helper()
	if s.Password != "" {
		extra = append(extra, "masterauth "+strconv.Quote(s.Password))
	}
	return s.startNode(t, s.Password, nil, serverConfig(extra))
}

// awaitReplicas waits until count replicas of primary acknowledge what it writes.
func awaitReplicas(t testing.TB, primary Node, count int) {
	t.Helper()
	Await(t, "the replicas are in step", func() bool {
		primary.Do("PUBLISH", "redistest", "step")
		info := primary.Do("INFO", "replication")
		return strings.Count(info, "state=online") == count && !strings.Contains(info, ",offset=0,")
	})
}

// Sentinel is a primary, two replicas and three sentinels.
type Sentinel struct {
	// Servers holds the first primary, then the replicas.
	Servers   []Node
	Sentinels []Node
	// Addrs holds the sentinels' public addresses.
	Addrs []string
}

// StartSentinel returns once every sentinel knows its peers and the replicas.
// They call the primary dead after one second.
func StartSentinel(t testing.TB, setup Setup) *Sentinel {
	t.Helper()
	primary := setup.startServer(t)
	s := &Sentinel{Servers: []Node{primary}}
	for range 2 {
		s.Servers = append(s.Servers, setup.startServer(t, "replicaof 127.0.0.1 "+primary.publicPort))
	}
	awaitReplicas(t, primary, 2)
	watch := []string{
		"sentinel monitor " + Master + " 127.0.0.1 " + primary.publicPort + " 2",
		"sentinel down-after-milliseconds " + Master + " 1000",
		"sentinel failover-timeout " + Master + " 3000",
	}
	if setup.Password != "" {
		watch = append(watch, "sentinel auth-pass "+Master+" "+setup.Password)
	}
	for range 3 {
		sentinel := setup.startNode(t, setup.SentinelPassword, []string{"--sentinel"}, watch)
		s.Sentinels, s.Addrs = append(s.Sentinels, sentinel), append(s.Addrs, sentinel.Public)
	}
	for _, sentinel := range s.Sentinels {
		Await(t, "the sentinels have met", func() bool {
			return strings.Contains(sentinel.Do("INFO", "sentinel"), "slaves=2,sentinels=3")
		})
	}
	return s
}

// Calmly runs job while no sentinel calls a slow primary dead, so that a busy machine causes no failover.
func (s *Sentinel) Calmly(job func()) {
	setTimeout := func(milliseconds string) {
		for _, sentinel := range s.Sentinels {
			sentinel.Do("SENTINEL", "SET", Master, "down-after-milliseconds", milliseconds)
		}
	}
	setTimeout("60000")
	job()
	setTimeout("1000")
}

// Primary returns the server that the last sentinel names.
func (s *Sentinel) Primary() Node { return s.namedBy(s.Sentinels[len(s.Sentinels)-1]) }

// AwaitFailover waits until every sentinel names a primary other than old, and returns it.
func (s *Sentinel) AwaitFailover(t testing.TB, old Node) Node {
	t.Helper()
	for _, sentinel := range s.Sentinels {
		Await(t, "the sentinels name a new primary", func() bool { return s.namedBy(sentinel) != old })
	}
	return s.Primary()
}

func (s *Sentinel) namedBy(sentinel Node) Node {
	hostPort := sentinel.Do("SENTINEL", "get-master-addr-by-name", Master)
	for _, server := range s.Servers {
		if strings.HasSuffix(hostPort, "\n"+server.publicPort) {
			return server
		}
	}
	return Node{}
}

// Cluster is three primaries that share the slots, each with one replica.
type Cluster struct {
	Primaries, Replicas []Node
}

const slotsPerPrimary = 16384/3 + 1

// StartCluster returns once every node knows the whole Cluster. They call a peer dead after one second.
func StartCluster(t testing.TB, setup Setup) *Cluster {
	t.Helper()
	var nodes []Node
	for i := range 6 {
		config := []string{"cluster-enabled yes", "cluster-node-timeout 1000", "cluster-replica-validity-factor 0"}
		// A Cluster does not replicate PUBLISH, so awaitReplicas has only the primary's pings to go by.
		config = append(config, "repl-ping-replica-period 1")
		if setup.TLS != nil {
			config = append(config, "tls-cluster yes")
		}
		node := setup.startServer(t, config...)
		node.Do("CLUSTER", "SET-CONFIG-EPOCH", strconv.Itoa(i+1))
		if i < 3 {
			add := []string{"ADDSLOTS"} // ADDSLOTSRANGE came with Redis 7
			for slot := i * slotsPerPrimary; slot < min((i+1)*slotsPerPrimary, 16384); slot++ {
				add = append(add, strconv.Itoa(slot))
			}
			node.Do("CLUSTER", add...)
		}
		nodes = append(nodes, node)
	}
	introduce(t, nodes)
	c := &Cluster{Primaries: nodes[:3], Replicas: nodes[3:]}
	for i, replica := range c.Replicas {
		Await(t, "the replica follows its primary", func() bool {
			_, err := replica.Try("CLUSTER", "REPLICATE", c.Primaries[i].Do("CLUSTER", "MYID"))
			return err == nil
		})
	}
	for _, primary := range c.Primaries {
		awaitReplicas(t, primary, 1)
	}
	for _, node := range nodes {
		Await(t, "the Cluster is whole", func() bool {
			return strings.Contains(node.Do("CLUSTER", "INFO"), "cluster_state:ok") && strings.Count(node.Do("CLUSTER", "NODES"), "slave") == 3
		})
	}
	return c
}

// introduce returns once every node knows every other. On a busy machine a handshake can time out, so it is repeated.
func introduce(t testing.TB, nodes []Node) {
	t.Helper()
	Await(t, "the nodes have met", func() bool {
		met := true
		for i, node := range nodes {
			known, err := node.Try("CLUSTER", "NODES")
			met = met && err == nil && !strings.Contains(known, "handshake") && strings.Count(known, "\n") == len(nodes)
			for _, peer := range nodes[:i] {
				if err == nil && !strings.Contains(known, ":"+peer.publicPort+"@") && !strings.Contains(known, ":"+peer.Port+"@") {
					_, _ = node.Try("CLUSTER", "MEET", "127.0.0.1", peer.publicPort)
				}
			}
		}
		return met
	})
}

// Calmly runs job while no node calls a slow peer dead, so that a busy machine causes no failover.
func (c *Cluster) Calmly(job func()) {
	setTimeout := func(milliseconds string) {
		for _, node := range slices.Concat(c.Primaries, c.Replicas) {
			if !node.killed() {
				node.Do("CONFIG", "SET", "cluster-node-timeout", milliseconds)
			}
		}
	}
	setTimeout("60000")
	job()
	setTimeout("1000")
}

// Shard returns the index of the primary, and of its replica, that held key at the start.
func (c *Cluster) Shard(key string) int {
	return int(c.Replicas[0].Int("CLUSTER", "KEYSLOT", key)) / slotsPerPrimary
}

// MoveSlot moves the slot of key from its first primary to the next one. It
// calls midway once the keys have gone, while the old owner still answers ASK.
func (c *Cluster) MoveSlot(key string, midway func()) {
	slot, shard := c.Replicas[0].Do("CLUSTER", "KEYSLOT", key), c.Shard(key)
	from, to := c.Primaries[shard], c.Primaries[(shard+1)%len(c.Primaries)]
	toID := to.Do("CLUSTER", "MYID")
	to.Do("CLUSTER", "SETSLOT", slot, "IMPORTING", from.Do("CLUSTER", "MYID"))
	from.Do("CLUSTER", "SETSLOT", slot, "MIGRATING", toID)
	migrate := []string{"127.0.0.1", to.publicPort, "", "0", "30000"}
	if to.password != "" {
		migrate = append(migrate, "AUTH", to.password)
	}
	keys := strings.Split(from.Do("CLUSTER", "GETKEYSINSLOT", slot, "1000"), "\n")
	from.Do("MIGRATE", append(append(migrate, "KEYS"), keys...)...)
	midway()
	to.Do("CLUSTER", "SETSLOT", slot, "NODE", toID)
	from.Do("CLUSTER", "SETSLOT", slot, "NODE", toID)
}
