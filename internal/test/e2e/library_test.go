//go:build unix

package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/test/harness"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/rules"
)

func startWorkers(t *testing.T, count int, configPath string) (workers []*worker) {
	for range count {
		workers = append(workers, startWorker(t, configPath))
	}
	return workers
}

func TestFourProcessesWithFiftyCallersEach(t *testing.T) {
	workers := startWorkers(t, 4, writeConfig(t, redistest.Start(t), "rules: {r: {pattern: 'N{serial:9}', lease: {size: 7}}}"))
	for _, w := range workers {
		w.ask(50, 100)
	}
	var tally harness.Tally
	for _, w := range workers {
		for _, numbers := range w.answers() {
			require.True(t, slices.IsSorted(numbers), "a caller's serials rise")
			for _, number := range numbers {
				tally.AddText(number)
			}
		}
	}
	assert.Equal(t, harness.Totals{Issued: 4 * 50 * 100}, tally.Totals())
}

func TestRestartLeavesNoGapAndACrashASmallOne(t *testing.T) {
	path := writeConfig(t, redistest.Start(t), "rules: {r: {pattern: '{serial:9}'}}")
	first := startWorker(t, path)
	require.Equal(t, "000000027", first.last(27))
	first.close()

	second := startWorker(t, path)
	require.Equal(t, "000000028", second.last(1))
	require.Equal(t, "000000054", second.last(26))
	second.kill()

	serial, err := strconv.Atoi(startWorker(t, path).last(1))
	require.NoError(t, err)
	assert.Greater(t, serial, 54)
	assert.LessOrEqual(t, serial-55, 4*27)
}

func TestOrderedProcessesTakeTurns(t *testing.T) {
	workers := startWorkers(t, 2, writeConfig(t, redistest.Start(t), "rules: {r: {pattern: '{serial:1}', ordered: true}}"))
	for turn := range 4 {
		assert.Equal(t, strconv.Itoa(turn+1), workers[turn%2].last(1))
	}
}

func TestQuietProcessStoppedAcrossABoundaryPrintsTheNewPeriod(t *testing.T) {
	t.Parallel()
	var w *worker
	var boundary time.Time
	var last string
	// A machine that is too slow to stop the worker before the boundary starts over with a later one.
	for lead := 5 * time.Second; !time.Now().Before(boundary); lead *= 2 {
		server := redistest.Start(t)
		boundary = time.Now().UTC().Truncate(time.Second).Add(lead)
		w = startWorker(t, writeConfig(t, server,
			fmt.Sprintf("rules: {r: {pattern: '{date:yyyyMMdd}-{serial:4}', day_start: %q, lease: {size: 1000}}}", boundary.Format(time.TimeOnly))))
		last = w.last(3)
		require.NoError(t, w.cmd.Process.Signal(syscall.SIGSTOP))
	}
	require.Equal(t, boundary.AddDate(0, 0, -1).Format("20060102")+"-0003", last)

	redistest.Await(t, "the period ends", func() bool { return time.Now().After(boundary) })
	w.ask(1, 1) // the call is the first thing that it does
	require.NoError(t, w.cmd.Process.Signal(syscall.SIGCONT))
	assert.Equal(t, boundary.Format("20060102")+"-0001", w.answers()[0][0])
}

func TestRuleIsEditedWhileProcessesDraw(t *testing.T) {
	path := writeConfig(t, redistest.Start(t), "rules_refresh: 20ms")
	cfg, err := config.Load(path)
	require.NoError(t, err)
	system, err := cfg.Assemble(t.Context())
	require.NoError(t, err)
	defer system.Close(t.Context())
	s := system.Store
	_, err = s.Create(t.Context(), "r", rules.Spec{Pattern: "Z{serial:9}"})
	require.NoError(t, err)

	workers, tally := startWorkers(t, 3, path), &harness.Tally{}
	for _, spec := range []rules.Spec{
		{Pattern: "A{serial:9}", Lease: rules.Lease{Size: 7}},
		{Pattern: "B{date:yyMMdd}{serial:9}"},
		{Pattern: "A{serial:9}", Start: 1_000_000, Ordered: true},
		{Pattern: "C{serial:9}", Key: "seqlease:n:A", Lease: rules.Lease{Size: 5000}},
		{Pattern: "A{serial:9}", Overflow: rules.OverflowWiden},
	} {
		edited := false
		redistest.Await(t, "every process follows the edit", func() bool {
			for _, w := range workers {
				w.ask(4, 300)
			}
			if !edited {
				_, err := s.Put(t.Context(), "r", spec)
				require.NoError(t, err)
			}
			edited = true
			followed := true
			for _, w := range workers {
				for _, number := range slices.Concat(w.answers()...) {
					tally.AddText(number)
					followed = followed && number[0] == spec.Pattern[0]
				}
			}
			return followed
		})
	}
	assert.Zero(t, tally.Totals().Duplicates)
}
