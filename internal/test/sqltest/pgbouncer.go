package sqltest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/internal/test/testproc"
)

// PgBouncer starts a pooler in transaction mode, with two connections to the
// PostgreSQL server. It returns the URL that leads through it to rawURL's database.
func (s *Server) PgBouncer(rawURL string) string {
	s.t.Helper()
	program, port := findProgram(s.t, "pgbouncer"), redistest.FreePort(s.t)
	host, serverPort, _ := net.SplitHostPort(s.Addr)
	users, config := filepath.Join(s.dir, "users"), filepath.Join(s.dir, "pgbouncer"+port+".ini")
	require.NoError(s.t, os.WriteFile(users, fmt.Appendf(nil, "%q %q\n", User, Password), 0o644))
	require.NoError(s.t, os.WriteFile(config, fmt.Appendf(nil, `[databases]
* = host=%s port=%s
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %s
unix_socket_dir =
auth_type = md5
auth_file = %s
pool_mode = transaction
default_pool_size = 2
server_round_robin = 1
`, host, serverPort, port, users), 0o644))

	cmd := exec.Command(program, config)
	cmd.Dir, cmd.SysProcAttr = s.dir, s.attr
	process := testproc.Start(s.t, cmd)
	s.t.Cleanup(process.Kill)
	pooled := strings.Replace(rawURL, s.Addr, "127.0.0.1:"+port, 1)
	db := s.open(pooled)
	defer db.Close()
	redistest.Await(s.t, "PgBouncer answers", func() bool {
		log, ended := process.Ended()
		require.False(s.t, ended, "PgBouncer stopped:\n%s", log)
		return db.Ping() == nil
	})
	return pooled
}
