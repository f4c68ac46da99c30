package report

import (
	"fmt"
	"html/template"
	"image/color"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// A chart is drawn at the width of a phone, and the page enlarges it. The template has the same size.
const chartWidth, chartHeight = 340, 235

// The colours stay apart for the colour-blind, and in grey.
var (
	blue     = color.NRGBA{0x1f, 0x62, 0xb8, 0xff}
	orange   = color.NRGBA{0xd9, 0x6b, 0x0b, 0xff}
	green    = color.NRGBA{0x1b, 0x87, 0x5a, 0xff}
	red      = color.NRGBA{0xc2, 0x2f, 0x2f, 0xff}
	purple   = color.NRGBA{0x9a, 0x7b, 0xd1, 0xff}
	grey     = color.NRGBA{0x84, 0x8d, 0x99, 0xff}
	paleBlue = color.NRGBA{0x1f, 0x62, 0xb8, 0x59}
	darkGrey = color.NRGBA{0x55, 0x5f, 0x6d, 0xff}
	paleGrey = color.NRGBA{0xe4, 0xe8, 0xed, 0xff}
)

type chart struct {
	Title, Caption string
	X, Y           axis
	Series         []series // the last is on top
}

// A shape is how a series is drawn, and the class of its key in the legend.
type shape string

const (
	solid          shape = "solid"
	faint          shape = "faint"
	dashed         shape = "dashed"
	dots           shape = "dots"
	smallDots      shape = "small-dots"
	area           shape = "area"            // the inside of the points
	dottedVertical shape = "dotted-vertical" // a line at each point's X
	solidVertical  shape = "solid-vertical"
)

func (s shape) vertical() bool { return s == dottedVertical || s == solidVertical }

var lineStyles = map[shape]draw.LineStyle{
	solid: {Width: 2}, faint: {Width: 1}, dashed: {Width: 1.2, Dashes: []vg.Length{4, 4}},
	dots: {Width: 6}, smallDots: {Width: 3.2}, dottedVertical: {Width: 1.2, Dashes: []vg.Length{1, 3}}, solidVertical: {Width: 1},
}

type series struct {
	Name   string // none keeps it from the legend
	Shape  shape
	Color  color.NRGBA
	Points plotter.XYs
}

// CSSColor is the colour as CSS spells it.
func (s series) CSSColor() string {
	return fmt.Sprintf("#%02x%02x%02x%02x", s.Color.R, s.Color.G, s.Color.B, s.Color.A)
}

func straight(name string, x0, y0, x1, y1 float64) series {
	return series{name, dashed, grey, plotter.XYs{{X: x0, Y: y0}, {X: x1, Y: y1}}}
}

// Legend lists the series that have a name and something to show, the uppermost first.
func (c chart) Legend() []series {
	named := slices.DeleteFunc(slices.Clone(c.Series), func(s series) bool { return s.Name == "" || len(s.Points) == 0 })
	slices.Reverse(named)
	return named
}

// Drawing returns the inside of an svg element of the chart's size. Its only text is the axes'.
func (c chart) Drawing() (template.HTML, error) {
	p, grid := plot.New(), plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color, grid.Horizontal.Width = nil, paleGrey, 0.8
	p.BackgroundColor = nil
	p.Add(grid)
	for _, s := range c.Series {
		s.Points = slices.DeleteFunc(slices.Clone(s.Points), func(p plotter.XY) bool {
			return plotter.CheckFloats(p.X, p.Y) != nil || c.Y.Log && p.Y <= 0 && !s.Shape.vertical()
		})
		p.Add(s)
	}
	c.X.configure(&p.X)
	c.Y.configure(&p.Y)
	for _, a := range []*plot.Axis{&p.X, &p.Y} {
		face := font.Font{Typeface: "Liberation", Variant: "Sans", Size: 11} // for its widths, which are near enough to the page's
		a.Label.TextStyle.Font, a.Label.TextStyle.Color, a.Label.Padding = face, darkGrey, 5
		a.Tick.Label.Font, a.Tick.Label.Color, a.Tick.Color = face, darkGrey, grey
		a.Tick.Length, a.Padding, a.Color = 4, 0, grey
	}
	p.Y.Width, p.Y.Tick.Width, p.Y.Padding = 0, 0, 4

	canvas := vgsvg.New(chartWidth, chartHeight)
	p.Draw(draw.Crop(draw.New(canvas), 2, -6, 2, -4))
	var file strings.Builder
	_, err := canvas.WriteTo(&file)
	text := file.String()
	return template.HTML(text[strings.Index(text, "<g"):strings.LastIndex(text, "</svg>")]), err
}

// DataRange makes a series a plot.DataRanger.
func (s series) DataRange() (xmin, xmax, ymin, ymax float64) {
	xmin, xmax, ymin, ymax = plotter.XYRange(s.Points)
	if s.Shape.vertical() {
		return xmin, xmax, math.Inf(1), math.Inf(-1)
	}
	return xmin, xmax, ymin, ymax
}

// Plot makes a series a plot.Plotter. The style sheet gives lines round ends, so one of no length is a dot, in a tenth of a circle's bytes.
func (s series) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	var points []vg.Point
	for _, point := range s.Points {
		if s.Shape.vertical() {
			point.Y = p.Y.Min
		}
		points = append(points, vg.Point{X: x(point.X), Y: y(point.Y)})
	}
	line := lineStyles[s.Shape]
	line.Color = s.Color
	switch {
	case s.Shape == area:
		c.FillPolygon(s.Color, points)
	case s.Shape.vertical():
		for _, foot := range points {
			c.StrokeLine2(line, foot.X, foot.Y, foot.X, c.Max.Y)
		}
	case s.Shape == dots || s.Shape == smallDots || len(points) == 1:
		line.Width, line.Dashes = max(line.Width, lineStyles[smallDots].Width), nil
		c.SetLineStyle(line)
		for some := range slices.Chunk(points, 25) { // dots darken each other only if their paths differ
			var path vg.Path
			for _, point := range some {
				path.Move(point)
				path.Close()
			}
			c.Stroke(path)
		}
	default:
		c.StrokeLines(line, points)
	}
}

// simplify follows a curve in the unit square, less the points that are within a pixel of the one before or add nothing to a straight stretch.
func simplify(xs, ys []float64) (points plotter.XYs) {
	const pixel = 1.0 / chartWidth
	for i, x := range xs {
		n, p := len(points), plotter.XY{X: x, Y: ys[i]}
		switch {
		case n > 1 && (points[n-2].X == p.X && points[n-1].X == p.X || points[n-2].Y == p.Y && points[n-1].Y == p.Y):
			points[n-1] = p
		case n == 0 || i == len(xs)-1 || math.Abs(p.X-points[n-1].X)+math.Abs(p.Y-points[n-1].Y) > pixel:
			points = append(points, p)
		}
	}
	return points
}
