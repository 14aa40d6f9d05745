package tune

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"strconv"
	"text/tabwriter"
	"time"

	"github.com/seqlease/seqlease/internal/sizing"
)

// WriteText writes the table, any warnings, and the config line that the tuner recommends.
func (t *Tuning) WriteText(out io.Writer) error {
	w := t.workload
	var text bytes.Buffer
	distance := fmt.Sprintf("%s away", w.RTT)
	if w.Leaser != nil {
		distance = "a real server"
	}
	fmt.Fprintf(&text, "\n%s: %d numbers a second over %d processes; Redis is %s.\n\n", w.Rule.Spec().Pattern, w.Rate, w.Processes, distance)

	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "lease\tRedis calls/s\tcallers waited\tp99.99\toutage covered\tlost to a crash\tof capacity\t")
	for _, o := range t.fixed {
		t.writeRow(table, label(int64(o.size)), o)
	}
	t.writeRow(table, fmt.Sprintf("adaptive, at %.0f", t.adaptive.size), t.adaptive)
	if err := table.Flush(); err != nil {
		return err
	}
	fmt.Fprintf(&text, "\nm: measured in a trial of %s. c: computed from the lease size; the adaptive size is measured.\n", w.Trial)
	fmt.Fprintln(&text, "Outage covered is the least stock. Lost to a crash is the most stock of one process.")

	for _, warning := range t.warnings() {
		fmt.Fprintln(&text, "\nWarning:", warning)
	}
	line, why := t.advice()
	fmt.Fprintf(&text, "\nRecommended, at the top of the config file or in the rule:\n\n  %s\n\n%s\n", line, why)
	_, err := text.WriteTo(out)
	return err
}

func (t *Tuning) writeRow(table io.Writer, name string, o outcome) {
	w := t.workload
	calls, measured := w.callsPerSecond(o)
	mark := "c"
	if measured {
		mark = "m"
	}
	lost := min(math.Ceil(sizing.MostStock*o.size), w.capacity())
	fmt.Fprintf(table, "%s\t%s %s\t%s m\t%s m\t%s c\t%.0f c\t%s c\t\n", name, rounded(calls), mark, percent(o.waitedShare()),
		seconds(o.p9999.Seconds()), seconds(w.secondsCovered(min(o.size, w.capacity()))), lost, percent(lost/w.capacity()))
}

// twoDigits rounds x to two significant digits.
func twoDigits(x float64) float64 {
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'e', 1, 64), 64)
	return x
}

func rounded(x float64) string     { return strconv.FormatFloat(twoDigits(x), 'f', -1, 64) }
func percent(share float64) string { return rounded(100*share) + "%" }

func seconds(s float64) string {
	switch {
	case s >= 2*day.Seconds():
		return rounded(s/day.Seconds()) + " days"
	case s >= 2*time.Hour.Seconds():
		return rounded(s/time.Hour.Seconds()) + " hours"
	case s >= 1:
		return rounded(s) + "s"
	}
	return time.Duration(twoDigits(s * 1e9)).String()
}
