package tune

import (
	"image/color"
	"io"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/seqlease/seqlease/internal/sizing"
)

var (
	fixedColor    = color.RGBA{R: 0x1f, G: 0x5f, B: 0xa8, A: 0xff}
	adaptiveColor = color.RGBA{R: 0xd9, G: 0x6a, B: 0x0b, A: 0xff}
)

// A panel draws one figure against the lease size.
type panel struct {
	title  string
	value  func(outcome) float64
	linear bool    // from 0 to 100, not logarithmic
	goal   float64 // drawn as a line, unless 0
}

// WriteSVG draws what a larger lease buys and what it costs.
func (t *Tuning) WriteSVG(out io.Writer) error {
	w := t.workload
	panels := []panel{
		{title: "Callers that waited, % (measured)", linear: true, value: func(o outcome) float64 { return 100 * o.waitedShare() }},
		{title: "Redis calls a second (computed if rare)", value: func(o outcome) float64 { calls, _ := w.callsPerSecond(o); return calls }},
		{title: "Seconds of outage covered (computed)", goal: w.Outage.Seconds(), value: func(o outcome) float64 { return w.secondsCovered(o.size) }},
		{title: "Numbers lost to one crash (computed)", value: func(o outcome) float64 { return sizing.MostStock * o.size }},
	}
	plots := make([]*plot.Plot, len(panels))
	for i, p := range panels {
		var err error
		if plots[i], err = t.plot(p); err != nil {
			return err
		}
	}
	image := vgsvg.New(24*vg.Centimeter, 16*vg.Centimeter)
	page, pad := draw.New(image), 5*vg.Millimeter
	page.SetColor(color.White)
	page.Fill(page.Path())
	tiles := draw.Tiles{Rows: 2, Cols: 2, PadX: 2 * pad, PadY: pad, PadTop: pad, PadBottom: pad, PadLeft: pad, PadRight: pad}
	for i, canvas := range slices.Concat(plot.Align([][]*plot.Plot{plots[:2], plots[2:]}, tiles, page)...) {
		plots[i].Draw(canvas)
	}
	_, err := image.WriteTo(out)
	return err
}

func (t *Tuning) plot(panel panel) (*plot.Plot, error) {
	var points plotter.XYs
	for _, o := range t.fixed {
		points = append(points, plotter.XY{X: o.size, Y: panel.value(o)})
	}
	line, dots, err := plotter.NewLinePoints(points)
	if err != nil {
		return nil, err
	}
	adaptive, err := plotter.NewScatter(plotter.XYs{{X: t.adaptive.size, Y: panel.value(t.adaptive)}})
	if err != nil {
		return nil, err
	}
	line.Color, dots.Color, dots.Shape = fixedColor, fixedColor, draw.CircleGlyph{}
	adaptive.Color, adaptive.Shape, adaptive.Radius = adaptiveColor, draw.PyramidGlyph{}, 5

	p, grid := plot.New(), plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{Y: 0xe4}, color.Gray{Y: 0xe4}
	p.Title.Text, p.X.Label.Text = panel.title, "lease size"
	p.Title.Padding, p.Legend.Left, p.Legend.XOffs, p.Legend.Padding = 6, true, 4*vg.Centimeter, 2
	p.Y.Tick.Color = color.Transparent // a wider fallback font would run into the marks
	p.Add(grid, line, dots, adaptive)
	if panel.goal > 0 {
		goal := plotter.NewFunction(func(float64) float64 { return panel.goal })
		goal.Dashes = []vg.Length{4, 3}
		p.Add(goal)
		p.Legend.Add("outage to cover", goal)
	}
	useDecades(&p.X)
	if panel.linear {
		p.Y.Min, p.Y.Max, p.Legend.Top = 0, 100, true
		p.Legend.Add("fixed size", line, dots)
		p.Legend.Add("adaptive default", adaptive)
	} else {
		useDecades(&p.Y)
	}
	return p, nil
}

func decadeLabel(exponent int) string {
	if exponent < 3 {
		return rounded(math.Pow10(exponent))
	}
	thousands := min(exponent/3, 3)
	return rounded(math.Pow10(exponent-3*thousands)) + "kMG"[thousands-1:thousands]
}

// useDecades makes an axis logarithmic, from one power of ten to another.
func useDecades(axis *plot.Axis) {
	low := int(math.Floor(math.Log10(axis.Min)))
	high := max(int(math.Ceil(math.Log10(axis.Max))), low+1)
	var ticks plot.ConstantTicks
	for exponent := low; exponent <= high; exponent++ {
		ticks = append(ticks, plot.Tick{Value: math.Pow10(exponent), Label: decadeLabel(exponent)})
	}
	axis.Min, axis.Max, axis.Scale, axis.Tick.Marker = math.Pow10(low), math.Pow10(high), plot.LogScale{}, ticks
}
