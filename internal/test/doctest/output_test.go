package doctest

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

// anyDigit stands, in what a command printed, for a digit that another day would change.
const anyDigit = "\uE000"

var (
	// changing matches what no two runs share: a timestamp, a time of day, a measured duration and a port.
	changing = regexp.MustCompile(`(\d{4}[-/]\d\d[-/]\d\d[T ])?\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)?` +
		`|\b\d+(\.\d+)?[nµm]s\b|\b\d+\.\d+s\b|127\.0\.0\.1:\d+`)
	digit = regexp.MustCompile(`\d`)
)

func tidy(line string) string {
	line = changing.ReplaceAllString(strings.ReplaceAll(line, "…", "..."), "~")
	return strings.Join(strings.Fields(line), " ")
}

// withoutToday frees the digits of today's date. The days around it count too, for the sake of time zones.
func withoutToday(line string, now time.Time) string {
	for _, layout := range []string{"2006-01-02", "20060102", "060102", "2006-01", "200601", "2006", "0601"} {
		for _, days := range []int{0, 1, -1} {
			date := now.AddDate(0, 0, days).Format(layout)
			line = strings.ReplaceAll(line, date, digit.ReplaceAllString(date, anyDigit))
		}
	}
	return line
}

// firstMissing returns the first shown line that the output lacks, or "".
func firstMissing(shown []string, output string, now time.Time) string {
	rest := strings.Split(output, "\n")
	for _, line := range shown {
		if tidy(line) == "" || tidy(line) == "..." {
			continue
		}
		expression := digit.ReplaceAllString(regexp.QuoteMeta(tidy(line)), "[${0}"+anyDigit+"]")
		pattern := regexp.MustCompile("^" + strings.ReplaceAll(expression, `\.\.\.`, ".*") + "$")
		at := slices.IndexFunc(rest, func(printed string) bool { return pattern.MatchString(withoutToday(tidy(printed), now)) })
		if at < 0 {
			return line
		}
		rest = rest[at+1:]
	}
	return ""
}

func TestShownOutputMustBePrinted(t *testing.T) {
	t.Parallel()
	now := time.Date(2031, 7, 9, 12, 0, 0, 0, time.UTC)
	const output = "KEY   VALUE\nSO20310709000124  124\nINV-20240331-7\nat 2031-07-09T12:00:00Z in 12ms, every 30s\nstate ok\n"
	for shown, printed := range map[string]bool{
		"KEY VALUE\nSO20150520000124 124":                 true,
		"SO20150520000125 124":                            false,
		"SO20150520000124 9":                              false,
		"INV-20240401-7":                                  false,
		"at 2015-05-20T08:30:00+08:00 in 1.5s, every 30s": true,
		"at 2015-05-20T08:30:00Z in 3ms, every 10s":       false,
		"SO... 124\n...\nstate ok":                        true,
		"state ok\nKEY VALUE":                             false,
		"state":                                           false,
	} {
		assert.Equal(t, printed, firstMissing(strings.Split(shown, "\n"), output, now) == "", shown)
	}
}
