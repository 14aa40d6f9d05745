package redistest

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPortIsHeldUntilItsTestEnds(t *testing.T) {
	var port int
	t.Run("holder", func(t *testing.T) {
		var err error
		port, err = strconv.Atoi(FreePort(t))
		require.NoError(t, err)
		assert.False(t, reserve(t, port), "though nothing listens on it")
	})
	Await(t, "the port is free again", func() bool { return reserve(t, port) })
}
