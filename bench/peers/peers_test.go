package peers

import (
	"testing"

	"github.com/bwmarrin/snowflake"
	"github.com/dgraph-io/badger/v4"
	"github.com/google/uuid"
	"github.com/oklog/ulid/v2"
	"github.com/rs/xid"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/benchtest"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/rules"
)

// repeat calls next through a func value, so a string goes to the heap as one that is stored or returned does.
func repeat[T any](next func() (T, error)) benchtest.Loop {
	return func(n int) (err error) {
		var last T
		for i := 0; i < n && err == nil; i++ {
			last, err = next()
		}
		benchtest.Keep(last)
		return err
	}
}

var xidString = repeat(func() (string, error) { return xid.New().String(), nil })

func subject(b *testing.B) benchtest.Subject {
	return benchtest.NewSubject(b, rules.Spec{Pattern: benchtest.Plain})
}

// The integers come first, then the strings.
var generators = []struct {
	name string
	open func(*testing.B) benchtest.Loop
}{
	{"atomic add", func(*testing.B) benchtest.Loop { return benchtest.AtomicAdd().Loop }},
	{"seqlease Take", func(b *testing.B) benchtest.Loop { return subject(b).Take }},
	{"badger Sequence", func(b *testing.B) benchtest.Loop {
		db, err := badger.Open(badger.DefaultOptions(b.TempDir()).WithLogger(nil))
		require.NoError(b, err)
		b.Cleanup(func() { require.NoError(b, db.Close()) })
		sequence, err := db.GetSequence([]byte("n"), 1<<24) // as large as seqlease's largest lease
		require.NoError(b, err)
		return repeat(sequence.Next)
	}},
	{"snowflake", func(b *testing.B) benchtest.Loop {
		node, err := snowflake.NewNode(1)
		require.NoError(b, err)
		return repeat(func() (snowflake.ID, error) { return node.Generate(), nil })
	}},
	{"INCR+EXPIRE", func(b *testing.B) benchtest.Loop { return benchtest.IncrExpire(b, redistest.Start(b)).Loop }},
	{"seqlease Next", func(b *testing.B) benchtest.Loop { return subject(b).Next }},
	{"seqlease Next by name", func(b *testing.B) benchtest.Loop { return subject(b).NextByName }},
	{"xid String", func(*testing.B) benchtest.Loop { return xidString }},
	{"ulid String", func(*testing.B) benchtest.Loop {
		return repeat(func() (string, error) { return ulid.Make().String(), nil })
	}},
	{"uuid v7 String", func(*testing.B) benchtest.Loop {
		return repeat(func() (string, error) {
			id, err := uuid.NewV7()
			return id.String(), err
		})
	}},
}

func BenchmarkPeers(b *testing.B) {
	for _, g := range generators {
		b.Run(g.name, func(b *testing.B) {
			benchtest.Run(b, g.open(b), benchtest.AtomicAdd(), benchtest.Baseline{Unit: "x-xid", Loop: xidString})
		})
	}
}

func BenchmarkPercentiles(b *testing.B) {
	for _, g := range generators {
		b.Run(g.name, func(b *testing.B) { benchtest.Percentiles(b, g.open(b)) })
	}
}
