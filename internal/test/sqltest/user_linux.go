package sqltest

import (
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

const nobody = 65534

// unprivileged returns how to start a server that owns dir. Neither server will run as root.
func unprivileged(t testing.TB, dir string) *syscall.SysProcAttr {
	if os.Geteuid() != 0 {
		return nil
	}
	require.NoError(t, os.Chown(dir, nobody, nobody))
	return &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
}
