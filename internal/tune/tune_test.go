package tune_test

import (
	"bytes"
	"context"
	"encoding/xml"
	"fmt"
	"log"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/tune"
	"github.com/seqlease/seqlease/rules"
)

// tune runs in fake time, where a lease takes exactly its round trip.
func tuned(t *testing.T, spec rules.Spec, outage time.Duration) (text, svg string) {
	synctest.Test(t, func(t *testing.T) {
		rule, err := rules.Compile("r", spec, rules.Defaults{})
		require.NoError(t, err)
		tuning, err := tune.Tune(t.Context(), tune.Workload{
			Rate: 2000, Processes: 2, RTT: 20 * time.Millisecond, Outage: outage, Trial: 2 * time.Second, Rule: rule,
		})
		require.NoError(t, err)
		var table, picture bytes.Buffer
		require.NoError(t, tuning.WriteText(&table))
		require.NoError(t, tuning.WriteSVG(&picture))
		text, svg = regexp.MustCompile(" +").ReplaceAllString(table.String(), " "), picture.String()
	})
	return text, svg
}

func TestTunerMeasuresWaitsAndCalls(t *testing.T) {
	text, svg := tuned(t, rules.Spec{Pattern: "{date:yyMMdd}{serial:10}"}, 15*time.Second)
	assert.Regexp(t, `size 10 100 m (9\d|100)% m`, text, "a lease that lasts 10 ms cannot hide a 20 ms round trip")
	assert.Contains(t, text, "size 100 20 m 0% m 0s m 90ms c 190 c")
	assert.Contains(t, text, "size 17000 0.12 c 0% m 0s m 15s c 32300 c")
	assert.Contains(t, text, "This is the default.")
	assert.NotContains(t, text, "Warning")
	assert.Contains(t, svg, "adaptive default")
	assert.NotRegexp(t, "NaN|Inf|%!", svg)
	assert.NoError(t, xml.Unmarshal([]byte(svg), new(struct{})))
}

func TestTunerAdvice(t *testing.T) {
	text, _ := tuned(t, rules.Spec{Pattern: "{date:yyMMdd}{serial:10}"}, 2*time.Minute)
	assert.Contains(t, text, "lease: {min: 10, max: 16777216, horizon: 2m0s}")

	text, _ = tuned(t, rules.Spec{Pattern: "{date:yyMMdd}{serial:7}"}, 15*time.Second)
	assert.Contains(t, text, "lease: {size: 17000}")
	assert.Contains(t, text, "too narrow for this rate")
	assert.Contains(t, text, "use {serial:9}")

	text, _ = tuned(t, rules.Spec{Pattern: "{date:yyMMdd}{serial:4}"}, 15*time.Second)
	assert.Contains(t, text, "will not cover the outage")

	text, _ = tuned(t, rules.Spec{Pattern: "{date:yyMMdd}{serial:4}", Overflow: rules.OverflowWiden}, 15*time.Second)
	assert.Contains(t, text, "lease: {size: 17000}")
}

func TestTunerWarnsOfCapacityUnderEveryReset(t *testing.T) {
	for reset, digits := range map[rules.Reset]string{
		rules.Hourly: "7", rules.Daily: "9", rules.Weekly: "10", rules.Monthly: "10", rules.Quarterly: "11", rules.Yearly: "11", rules.Never: "12",
	} {
		text, _ := tuned(t, rules.Spec{Pattern: "{isoyear}{isoweek}{date:yyMMddHH}{serial:6}", Reset: reset}, time.Second)
		assert.Contains(t, text, "use {serial:"+digits+"}", reset)
	}
}

func ExampleTune() {
	tuning, err := tune.Tune(context.Background(), tune.Workload{
		Rate: 1000, Processes: 2, RTT: time.Millisecond, Outage: 15 * time.Second,
		Trial: 20 * time.Millisecond, // use a few seconds
	})
	if err != nil {
		log.Fatal(err)
	}
	var report strings.Builder
	if err := tuning.WriteText(&report); err != nil {
		log.Fatal(err)
	}
	fmt.Println(regexp.MustCompile(`lease: .*`).FindString(report.String()))
	// Output: lease: {min: 10, max: 16777216, horizon: 30s}
}
