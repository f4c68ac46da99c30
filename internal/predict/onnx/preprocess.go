package onnx

import (
	"math"
	"slices"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/model"
	"github.com/lockstep-train/lockstep/nn"
)

// prepared is what all of a model's networks take from a row.
type prepared struct {
	given   []string // matrices that, side by side, are the inputs that no embedding makes
	fields  string   // numbers × rows × the clipped number and its piecewise-linear encoding, if any network embeds them
	scaled  string   // the numbers before their clip
	lookups []lookup
}

// A lookup is an embedded category: each row's value from 1 up to count, or 0 for none.
type lookup struct {
	value string
	count int
}

// preprocess takes each column, by name, as a matrix of one column.
func (g *graph) preprocess(m *model.Model, columns map[string]string) (p prepared) {
	e := m.Encoding
	if _, layout := e.Shape(); layout.Numbers > 0 {
		scaled, missing := g.scale(e.Numbers, columns)
		clipped := g.clip(scaled, layout.Clip)
		p.scaled, p.given = scaled, append(p.given, clipped)
		if layout.Dense() > layout.Numbers {
			p.given = append(p.given, g.expand(&layout, scaled, missing))
		}
		if slices.ContainsFunc(m.Networks, func(n nn.Trained) bool { return len(n.Embedding.Bins) > 0 }) {
			p.fields = g.fields(&layout, scaled, clipped)
		}
	}
	for _, c := range e.Categories {
		missing, _ := e.Conventions.MissingValues(table.Want{Name: c.Name, Kind: table.Category})
		value, count := g.category(&c, columns[c.Name], missing)
		if c.Embedded {
			p.lookups = append(p.lookups, lookup{g.cast(value, int64s), count})
			continue
		}
		each := make([]float32, count)
		for i := range each {
			each[i] = float32(i + 1)
		}
		p.given = append(p.given, g.cast(g.do("Equal", value, vector(g, each...)), float32s))
	}
	return p
}

// scale fills and scales in float64, so that large numbers keep their differences, and returns float32.
func (g *graph) scale(numbers []features.Number, columns map[string]string) (scaled, missing string) {
	var cells, parts []string
	var fills, centers, inverses []float64
	for _, n := range numbers {
		cells, parts = append(cells, columns[n.Name]), append(parts, g.part(n.Part, columns[n.Name]))
		fills, centers, inverses = append(fills, n.Fill), append(centers, n.Center), append(inverses, 1/n.Scale)
	}
	missing = g.do("IsNaN", g.concat(cells...))
	x := g.do("Where", missing, vector(g, fills...), g.concat(parts...))
	x = g.do("Mul", g.do("Sub", x, vector(g, centers...)), vector(g, inverses...))
	return g.cast(g.do("Clip", x, g.double(-features.Largest), g.double(features.Largest)), float32s), missing
}

func (g *graph) clip(x string, bound float32) string {
	if bound <= 0 {
		return x
	}
	bent := g.do("Mul", g.do("Mul", x, x), g.single(1/(bound*bound)))
	return g.do("Div", x, g.do("Sqrt", g.do("Add", bent, g.single(1))))
}

// bins are those of a piecewise-linear encoding. Each rises by 1 from its low edge to its high one, and is 0 at its origin.
type bins struct{ low, high, origin, width []float32 }

func (b *bins) add(low, high, origin float32) {
	b.low, b.high, b.origin = append(b.low, low), append(b.high, high), append(b.origin, min(max(origin, low), high))
	b.width = append(b.width, max(high-low, 0x1p-126)) // edges may be equal in float32
}

func (g *graph) piecewiseLinear(x string, b *bins, shape ...int) string {
	x = g.do("Min", g.do("Max", x, tensor(g, b.low, shape...)), tensor(g, b.high, shape...))
	return g.do("Div", g.do("Sub", x, tensor(g, b.origin, shape...)), tensor(g, b.width, shape...))
}

// expand gives each number's missing flag and, unless they are embedded, its piecewise-linear encoding.
func (g *graph) expand(l *nn.Layout, scaled, missing string) string {
	var b bins
	var sources, order []int64 // order is of every number's flag, followed by the bins
	for _, x := range l.Expansions {
		if x.Flag {
			order = append(order, int64(x.Number))
		}
		for i := 1; i < len(x.Edges) && !l.Embedded; i++ {
			order, sources = append(order, int64(l.Numbers+len(sources))), append(sources, int64(x.Number))
			b.add(x.Edges[i-1], x.Edges[i], -math.MaxFloat32)
		}
	}
	all := g.cast(missing, float32s)
	if sources != nil {
		all = g.concat(all, g.piecewiseLinear(g.gather(scaled, sources, len(sources)), &b, len(sources)))
	}
	return g.gather(all, order, len(order))
}

// fields gives what an embedding of numbers multiplies. Numbers with fewer bins are padded with empty ones.
func (g *graph) fields(l *nn.Layout, scaled, clipped string) string {
	var b bins
	var sources []int64
	most := slices.Max(l.Bins())
	for _, x := range l.Expansions {
		if len(x.Edges) < 2 {
			continue
		}
		sources = append(sources, int64(x.Number))
		for i, last := 0, len(x.Edges)-1; i < most; i++ {
			b.add(x.Edges[min(i, last)], x.Edges[min(i+1, last)], x.Fill)
		}
	}
	// Transposing the finished fields would let onnxruntime 1.24 fuse that with their product, in a kernel that crashes on no rows.
	byNumber := func(x string) string {
		return g.do("Unsqueeze", g.do("Gather", g.do("Transpose", x), vector(g, sources...)), vector[int64](g, 2))
	}
	return g.concat(byNumber(clipped), g.piecewiseLinear(byNumber(scaled), &b, len(sources), 1, most))
}
