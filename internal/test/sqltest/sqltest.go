// Package sqltest starts real PostgreSQL, MariaDB, PgBouncer and Galera servers on
// loopback for tests and benchmarks, and stops them when the test ends. It links both drivers.
//
// Without the server's programs a test is skipped, or fails if CI is true.
package sqltest

import (
	"context"
	"database/sql"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib" // the driver "pgx"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/internal/test/testproc"
)

// Kind is a database server.
type Kind string

// The kinds.
const (
	Postgres Kind = "postgres"
	MariaDB  Kind = "mariadb"
)

// Kinds lists them all.
var Kinds = []Kind{Postgres, MariaDB}

// User and Password log in to every server, with all rights.
const (
	User     = "seqlease"
	Password = "test-Pa55word"
)

func init() {
	// The driver logs each broken connection, and tests break many.
	_ = mysql.SetLogger(&mysql.NopLogger{})
}

// Server is one database server, with the durable settings that it has by default.
type Server struct {
	Addr string

	t         testing.TB
	kind      Kind
	engine    engine
	dir       string
	command   []string
	attr      *syscall.SysProcAttr
	process   *testproc.Process
	databases int
	firstURL  string
}

// Start starts a server, with any further arguments for its command line.
func Start(t testing.TB, kind Kind, args ...string) *Server {
	t.Helper()
	s := install(t, kind, args...)
	s.Restart()
	s.firstURL = s.NewDatabase()
	return s
}

// install makes a server's files, and leaves it stopped.
func install(t testing.TB, kind Kind, args ...string) *Server {
	t.Helper()
	port := redistest.FreePort(t)
	s := &Server{Addr: "127.0.0.1:" + port, t: t, kind: kind, engine: engines[kind]}
	installer, server := findProgram(t, s.engine.installer), findProgram(t, s.engine.server)
	// t.TempDir is closed to the user that the server runs as under root, and too long for a socket's path.
	dir, err := os.MkdirTemp("", "sqltest")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	s.dir, s.attr = dir, unprivileged(t, dir)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "setup"), []byte(s.engine.setup), 0o644))

	install := exec.Command(installer, s.engine.installArgs(dir)...)
	install.Dir, install.SysProcAttr = dir, s.attr
	output, err := install.CombinedOutput()
	require.NoError(t, err, "%s", output)

	s.command = append(append([]string{server}, s.engine.serverArgs(dir, port)...), args...)
	t.Cleanup(s.Kill)
	return s
}

func findProgram(t testing.TB, name string) string {
	t.Helper()
	// Debian keeps servers off an ordinary user's PATH.
	places, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name)
	for _, place := range append([]string{name, "/usr/sbin/" + name}, places...) {
		if program, err := exec.LookPath(place); err == nil {
			return program
		}
	}
	return missing(t, name)
}

func missing(t testing.TB, name string) string {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("CI needs a real database, and %s is not installed", name)
	}
	t.Skipf("this test needs a real database, and %s is not installed", name)
	return ""
}

// URL returns the URL of a database that was empty at the start.
func (s *Server) URL() string { return s.firstURL }

// Socket returns the path of MariaDB's socket.
func (s *Server) Socket() string { return s.dir + "/socket" }

// NewDatabase creates an empty database and returns its URL.
func (s *Server) NewDatabase() string {
	s.t.Helper()
	s.databases++
	name := fmt.Sprintf("db%d", s.databases)
	s.Exec(s.urlOf(s.engine.adminDatabase), "CREATE DATABASE "+name)
	return s.urlOf(name)
}

func (s *Server) urlOf(database string) string {
	return fmt.Sprintf("%s://%s:%s@%s/%s", s.engine.scheme, User, Password, s.Addr, database)
}

// DB returns a pool on one of the server's URLs, with the driver's defaults. It is closed when the test ends.
func (s *Server) DB(rawURL string) *sql.DB {
	s.t.Helper()
	db := s.open(rawURL)
	s.t.Cleanup(func() { _ = db.Close() })
	return db
}

func (s *Server) open(rawURL string) *sql.DB {
	s.t.Helper()
	if s.kind == MariaDB {
		u, err := url.Parse(rawURL)
		require.NoError(s.t, err)
		rawURL = fmt.Sprintf("%s@tcp(%s)%s?%s", u.User, u.Host, u.Path, u.RawQuery)
	}
	db, err := sql.Open(s.engine.driver, rawURL)
	require.NoError(s.t, err)
	return db
}

// Exec runs statements that must succeed, on a fresh connection.
func (s *Server) Exec(rawURL string, statements ...string) {
	s.t.Helper()
	db := s.open(rawURL)
	defer db.Close()
	for _, statement := range statements {
		_, err := db.Exec(statement)
		require.NoError(s.t, err, statement)
	}
}

// Kill ends the server and all its processes as kill -9 does. Its files stay.
func (s *Server) Kill() {
	if s.process != nil {
		s.process.Kill()
	}
}

// Reconfigure shuts the server down cleanly, and starts it with further arguments.
func (s *Server) Reconfigure(args ...string) {
	s.t.Helper()
	require.NoError(s.t, s.process.Signal(syscall.SIGTERM))
	redistest.Await(s.t, "the database has stopped", func() bool {
		_, ended := s.process.Ended()
		return ended
	})
	s.command = append(s.command, args...)
	s.Restart()
}

// ServeTLS restarts MariaDB with a new certificate, which it also takes from clients.
func (s *Server) ServeTLS() redistest.Certificate {
	s.t.Helper()
	certificate, dir := redistest.NewCertificate(s.t), s.dir+"/tls"
	require.NoError(s.t, os.CopyFS(dir, os.DirFS(filepath.Dir(certificate.CertFile))))
	cert, key := filepath.Join(dir, filepath.Base(certificate.CertFile)), filepath.Join(dir, filepath.Base(certificate.KeyFile))
	s.Reconfigure("--ssl-ca="+cert, "--ssl-cert="+cert, "--ssl-key="+key)
	return certificate
}

// Restart kills the server if it runs, and starts it again on the same port and files.
func (s *Server) Restart() {
	s.t.Helper()
	s.Kill()
	db := s.open(s.urlOf(s.engine.adminDatabase))
	defer db.Close()
	s.launch()
	redistest.Await(s.t, "the database answers", func() bool {
		if log, ended := s.process.Ended(); ended {
			// PostgreSQL will not start until the last of its killed processes has gone.
			if !strings.Contains(log, "pre-existing shared memory") {
				s.t.Fatalf("%s stopped:\n%s", s.kind, log)
			}
			s.launch()
		}
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		return db.PingContext(ctx) == nil
	})
}

func (s *Server) launch() {
	s.t.Helper()
	cmd := exec.Command(s.command[0], s.command[1:]...)
	cmd.Dir, cmd.SysProcAttr = s.dir, s.attr
	s.process = testproc.Start(s.t, cmd)
}
