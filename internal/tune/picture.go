package tune

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/seqlease/seqlease/internal/sizing"
)

// The picture is four panels, each with a plot inside its margins.
const (
	panelWidth, panelHeight = 450, 290
	plotLeft, plotRight     = 60, 425
	plotTop, plotBottom     = 40, 240

	fixedColor, adaptiveColor = "#1f5fa8", "#d96a0b"
)

// A panel draws one figure against the lease size.
type panel struct {
	title   string
	value   func(outcome) float64
	percent bool    // its axis runs from 0 to 100, and is not logarithmic
	goal    float64 // drawn as a line, unless 0
}

// WriteSVG draws what a larger lease buys and what it costs.
func (t *Tuning) WriteSVG(out io.Writer) error {
	w := t.workload
	panels := []panel{
		{title: "Callers that waited, % (measured)", percent: true, value: func(o outcome) float64 { return 100 * o.waitedShare() }},
		{title: "Redis calls a second (computed if rare)", value: func(o outcome) float64 { calls, _ := w.callsPerSecond(o); return calls }},
		{title: "Seconds of outage covered (computed)", goal: w.Outage.Seconds(), value: func(o outcome) float64 { return w.secondsCovered(o.size) }},
		{title: "Numbers lost to one crash (computed)", value: func(o outcome) float64 { return sizing.MostStock * o.size }},
	}
	var svg bytes.Buffer
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="12">
<rect width="100%%" height="100%%" fill="white"/>
`, 2*panelWidth, 2*panelHeight+30)
	for i, p := range panels {
		fmt.Fprintf(&svg, "<g transform='translate(%d %d)' text-anchor='middle'>\n", i%2*panelWidth, i/2*panelHeight)
		t.draw(&svg, p)
		svg.WriteString("</g>\n")
	}
	fmt.Fprintf(&svg, "<text x='%d' y='%d'><tspan fill='%s'>● fixed size</tspan><tspan dx='24' fill='%s'>▲ adaptive default</tspan>"+
		"<tspan dx='24'>- - outage to cover</tspan></text>\n</svg>\n", plotLeft, 2*panelHeight+15, fixedColor, adaptiveColor)
	_, err := svg.WriteTo(out)
	return err
}

func (t *Tuning) draw(svg *bytes.Buffer, p panel) {
	var sizes, values []float64
	for _, o := range append(slices.Clone(t.fixed), t.adaptive) {
		sizes, values = append(sizes, o.size), append(values, p.value(o))
	}
	if p.goal > 0 {
		values = append(values, p.goal)
	}
	x := decades(sizes, plotLeft, plotRight)
	y := axis{ticks: []float64{0, 25, 50, 75, 100}, place: func(v float64) float64 { return plotBottom + v/100*(plotTop-plotBottom) }}
	if !p.percent {
		y = decades(values, plotBottom, plotTop)
	}

	const middle = (plotLeft + plotRight) / 2
	fmt.Fprintf(svg, "<text x='%d' y='%d' font-size='14'>%s</text><text x='%[1]d' y='%[4]d'>lease size</text>\n", middle, plotTop-14, p.title, plotBottom+36)
	for _, tick := range x.ticks {
		fmt.Fprintf(svg, "<path d='M%.0f %dV%d' stroke='#e4e4e4'/><text x='%.0[1]f' y='%[4]d'>%s</text>\n",
			x.place(tick), plotTop, plotBottom, plotBottom+18, abbreviated(tick))
	}
	for _, tick := range y.ticks {
		fmt.Fprintf(svg, "<path d='M%d %.0fH%d' stroke='#e4e4e4'/><text x='%[1]d' y='%.0[2]f' dx='-8' dy='4' text-anchor='end'>%[4]s</text>\n",
			plotLeft, y.place(tick), plotRight, abbreviated(tick))
	}
	if p.goal > 0 {
		fmt.Fprintf(svg, "<path d='M%d %.0fH%d' stroke='black' stroke-dasharray='5 4'/>\n", plotLeft, y.place(p.goal), plotRight)
	}
	line := ""
	for _, o := range t.fixed {
		line += fmt.Sprintf(" %.0f,%.0f", x.place(o.size), y.place(p.value(o)))
		fmt.Fprintf(svg, "<circle cx='%.0f' cy='%.0f' r='3.5' fill='%s'/>\n", x.place(o.size), y.place(p.value(o)), fixedColor)
	}
	fmt.Fprintf(svg, "<polyline points='%s' fill='none' stroke='%s'/>\n", line, fixedColor)
	fmt.Fprintf(svg, "<path d='M%.0f %.0fm0 -7l6 11h-12z' fill='%s'/>\n", x.place(t.adaptive.size), y.place(p.value(t.adaptive)), adaptiveColor)
}

// An axis places a value in a panel.
type axis struct {
	ticks []float64
	place func(float64) float64
}

// decades returns a logarithmic axis between the powers of ten that enclose values.
func decades(values []float64, from, to float64) axis {
	low := math.Floor(math.Log10(slices.Min(values)))
	high := max(math.Ceil(math.Log10(slices.Max(values))), low+1)
	a := axis{place: func(v float64) float64 { return from + (math.Log10(v)-low)/(high-low)*(to-from) }}
	for exponent := low; exponent <= high; exponent++ {
		a.ticks = append(a.ticks, math.Pow(10, exponent))
	}
	return a
}

func abbreviated(v float64) string {
	switch {
	case v >= 1e9:
		return rounded(v/1e9) + "G"
	case v >= 1e6:
		return rounded(v/1e6) + "M"
	case v >= 1e3:
		return rounded(v/1e3) + "k"
	}
	return rounded(v)
}
