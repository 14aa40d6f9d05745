package skipfaults

import "testing"

// A row stages one fault for the kinds of crew in the setup.
type row struct {
	name  string
	stage func(*testing.T, setup)
}

var singleServerRows = []row{
	{"dropped replies", lostReplies(dropReplies)},
	{"late replies", lostReplies(delayReplies)},
	{"SCRIPT FLUSH", scriptFlush},
	{"DEL, new process first", deletedCounter},
	{"stale snapshot", staleSnapshot},
	{"crash with appendfsync always", crashWithAppendFsyncAlways},
	{"crash with appendfsync always, durable", crashOfADurableRedis},
	{"backup and first replica", backupAndFirstReplica},

	{"restart empty, survivor first", survivorLeasesFirst(restartEmpty)},
	{"FLUSHALL, survivor first", survivorLeasesFirst(flushAll)},
	{"DEL, survivor first", survivorLeasesFirst(deleteCounters)},
	{"eviction, survivor first", survivorLeasesFirst(evictCounters)},

	{"restart empty, HighWater", onlyHighWaterRemembers(restartEmpty)},
	{"FLUSHALL, HighWater", onlyHighWaterRemembers(flushAll)},
	{"DEL, HighWater", onlyHighWaterRemembers(deleteCounters)},
	{"eviction, HighWater", onlyHighWaterRemembers(evictCounters)},

	{"restart empty, no survivor", nobodyRemembers(restartEmpty)},
	{"FLUSHALL, no survivor", nobodyRemembers(flushAll)},
	{"eviction, no survivor", nobodyRemembers(evictCounters)},
	{"FLUSHALL, ten processes hold narrow stock", flushUnderNarrowStock},
	{"full memory with noeviction", fullMemory},

	{"second loss, same snapshot twice", snapshotRestoredTwice()},
	{"second loss, same snapshot twice, HighWater", snapshotRestoredTwiceWithHighWater},
	{"second loss, narrower rule", snapshotRestoredTwice(withNarrowSkip)},
	{"second loss, two primaries", twoPrimariesEachSkip},
}

func TestFaultTable(t *testing.T) {
	kinds := kindsOfCrew(t)
	for _, r := range append(slowRows, singleServerRows...) {
		t.Run(r.name, func(t *testing.T) {
			t.Parallel()
			r.stage(t, setup{kinds: kinds})
		})
	}
}
