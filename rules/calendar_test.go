package rules_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/rules"
)

func TestPeriodsTileTimeAcrossDaylightSaving(t *testing.T) {
	const daily, hourly = "{date:yyyyMMdd}{serial:1}", "{date:yyyyMMddHH}{serial:1}"
	for name, c := range map[string]struct {
		spec rules.Spec
		at   string
		want time.Duration
	}{
		"no midnight":             {rules.Spec{Pattern: daily, Zone: "America/Sao_Paulo"}, "2018-11-04T12:00:00Z", 23 * time.Hour},
		"midnight twice":          {rules.Spec{Pattern: daily, Zone: "America/Havana"}, "2025-11-02T12:00:00Z", 25 * time.Hour},
		"hour twice":              {rules.Spec{Pattern: hourly, Reset: rules.Hourly, Zone: "America/New_York"}, "2025-11-02T06:30:00Z", 2 * time.Hour},
		"half-hour shift":         {rules.Spec{Pattern: hourly, Reset: rules.Hourly, Zone: "Australia/Lord_Howe"}, "2025-04-05T14:30:00Z", 90 * time.Minute},
		"day start happens twice": {rules.Spec{Pattern: daily, Zone: "Europe/Berlin", DayStart: "02:30"}, "2025-10-26T01:10:00Z", 25 * time.Hour},
		"day start is skipped":    {rules.Spec{Pattern: daily, Zone: "Europe/Berlin", DayStart: "02:30"}, "2025-03-30T12:00:00Z", 23*time.Hour + 30*time.Minute},
		"skipped day":             {rules.Spec{Pattern: daily, Zone: "Pacific/Apia"}, "2011-12-30T09:00:00Z", 24 * time.Hour},
		"end of a leap year":      {rules.Spec{Pattern: daily, Zone: "Europe/Berlin"}, "2040-12-31T12:00:00Z", 24 * time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			counter := stamp(t, c.spec, c.at).Counter()
			assert.Equal(t, c.want, counter.End.Sub(counter.Start))

			rule, seen := compile(t, c.spec), map[string]bool{}
			var previous rules.Counter
			for at := counter.Start.Add(-30 * time.Hour); at.Before(counter.End.Add(30 * time.Hour)); at = at.Add(10 * time.Minute) {
				s, err := rule.Stamp(at)
				require.NoError(t, err)
				now := s.Counter()
				require.True(t, covers(s, at) && !covers(s, now.End), at)
				require.True(t, !at.Before(now.Start) && at.Before(now.End), at)
				if now.Key != previous.Key {
					require.False(t, seen[now.Key], "%s comes back", now.Key)
					require.True(t, previous.Key == "" || previous.End.Equal(now.Start), "gap or overlap at %s", at)
				}
				seen[now.Key], previous = true, now
			}
		})
	}
}

func TestHostsInAnyZoneAgreeOnExpiry(t *testing.T) {
	const pattern = "A{date:yyyyMMdd}{serial:4}"
	east := stamp(t, rules.Spec{Pattern: pattern, Zone: "Pacific/Kiritimati"}, "2026-06-01T00:00:00Z").Counter()
	west := stamp(t, rules.Spec{Pattern: pattern, Zone: "Etc/GMT+12", DayStart: "23:59"}, "2026-06-03T00:00:00Z").Counter()
	require.Equal(t, east.Key, west.Key)
	assert.Equal(t, east.ExpireAt, west.ExpireAt)
	assert.GreaterOrEqual(t, east.ExpireAt.Sub(west.End), 7*24*time.Hour)
}

func TestStampWithSecondsCoversOneSecond(t *testing.T) {
	s := stamp(t, rules.Spec{Pattern: "{date:yyyyMMddHHmmss}{serial:4}"}, "2026-06-01T10:00:00.4Z")
	assert.True(t, covers(s, moment(t, "2026-06-01T10:00:00.999Z")))
	assert.False(t, covers(s, moment(t, "2026-06-01T10:00:01Z")))
	assert.False(t, covers(s, moment(t, "2026-06-01T09:59:59.9Z")))
}

func TestParseTime(t *testing.T) {
	rule := compile(t, rules.Spec{Pattern: "{date:yyyyMMdd}{serial:4}", Zone: "Asia/Tokyo", DayStart: "04:00"})
	for text, want := range map[string]string{
		"2026-03-31":                "2026-03-31T04:00:00+09:00",
		"2026-03-31 02:30":          "2026-03-31T02:30:00+09:00",
		"2026-03-31T02:30:05":       "2026-03-31T02:30:05+09:00",
		"2026-03-31T02:30:05Z":      "2026-03-31T02:30:05Z",
		"2026-03-31t02:30:05z":      "2026-03-31T02:30:05Z",
		"2026-03-31 02:30:05+02:00": "2026-03-31T02:30:05+02:00",
	} {
		got, err := rule.ParseTime(text)
		require.NoError(t, err)
		assert.Equal(t, want, got.Format(time.RFC3339))
	}
	_, err := rule.ParseTime("01/02/2026")
	assert.ErrorIs(t, err, rules.ErrInvalidTime)
	for _, at := range []time.Time{{}, time.Unix(1<<63-62135596801, 0), time.Unix(1<<35, 0)} {
		_, err = rule.Stamp(at)
		assert.ErrorIs(t, err, rules.ErrInvalidTime)
	}
}

func covers(s *rules.Stamp, t time.Time) bool { return s.CoversUnix(t.Unix()) }
