package leaser_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/leaser"
)

// tenant overrides the two methods of a Leaser, and must not be bypassed by a batch that knows nothing of its prefix.
type tenant struct{ *leaser.Redis }

func (l tenant) Lease(ctx context.Context, req leaser.Request) (leaser.Grant, error) {
	req.Key = "tenant:" + req.Key
	return l.Redis.Lease(ctx, req)
}

func (l tenant) HandBack(ctx context.Context, key string, tail leaser.Range) (bool, error) {
	return l.Redis.HandBack(ctx, "tenant:"+key, tail)
}

func TestHandBackAllDoesNotBypassAWrapper(t *testing.T) {
	server, l := startRedis(t)
	req := leaser.Request{Key: "k", Count: 10}
	lease(t, l, req)
	lease(t, tenant{l}, req)
	taken, err := leaser.HandBackAll(t.Context(), tenant{l}, []leaser.Tail{{Key: "k", Range: span(4, 10)}, {Key: "other", Range: span(1, 1)}})
	require.NoError(t, err)
	assert.Equal(t, []bool{true, false}, taken)
	assert.Equal(t, "10\n3", server.Do("MGET", "k", "tenant:k"))

	server.Kill()
	taken, err = leaser.HandBackAll(t.Context(), tenant{l}, tailsOfMany(640))
	assert.ErrorIs(t, err, leaser.ErrUnavailable)
	assert.Len(t, taken, 640)
}
