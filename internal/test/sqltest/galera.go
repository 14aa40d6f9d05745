package sqltest

import (
	"os"
	"testing"

	"github.com/seqlease/seqlease/internal/test/redistest"
)

const galeraLibrary = "/usr/lib/galera/libgalera_smm.so"

// StartGalera starts two MariaDB nodes that both take writes. Their URLs lead to the same empty database.
func StartGalera(t testing.TB) [2]*Server {
	t.Helper()
	if _, err := os.Stat(galeraLibrary); err != nil {
		missing(t, "galera-4")
	}
	findProgram(t, "rsync") // copies the first node's files to the second
	address := func() string { return "127.0.0.1:" + redistest.FreePort(t) }
	var nodes [2]*Server
	join := ""
	for i := range nodes {
		group, catchUp := address(), address()
		nodes[i] = install(t, MariaDB, "--wsrep-on", "--wsrep-provider="+galeraLibrary, "--binlog-format=ROW", "--innodb-autoinc-lock-mode=2",
			"--wsrep-cluster-address=gcomm://"+join, "--wsrep-node-address="+group, "--wsrep-sst-receive-address="+address(),
			"--wsrep-provider-options=gcache.size=16M;gmcast.listen_addr=tcp://"+group+";ist.recv_addr="+catchUp+";ist.recv_bind="+catchUp)
		nodes[i].Restart()
		join = group
	}
	nodes[0].firstURL = nodes[0].NewDatabase()
	nodes[1].firstURL = nodes[1].urlOf("db1")
	second := nodes[1].DB(nodes[1].firstURL)
	redistest.Await(t, "the second node has the database", func() bool {
		_, err := second.Exec("SHOW TABLES")
		return err == nil
	})
	return nodes
}
