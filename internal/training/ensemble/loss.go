package ensemble

import (
	"math"
	"slices"

	"github.com/lockstep-train/lockstep/internal/exact"
	"github.com/lockstep-train/lockstep/internal/parallel"
	"github.com/lockstep-train/lockstep/internal/training/fit"
	"github.com/lockstep-train/lockstep/nn"
)

// Its results reach the model, so this file sums in row order and keeps to package exact.

// Rows are the answers of the validation rows. Logits are laid out in their order, row by row.
type Rows struct {
	output           nn.Activation
	width            int
	targets, weights []float32

	total     float64   // of the weights
	effective float64   // the count of equal rows that would tell as much
	doubts    []float64 // by class: the share of a row's answer that is given to the other classes
	pivot     []float64 // the logits of a constant guess, about which a temperature turns
}

// NewRows takes the targets and weights as nn.Examples has them, for networks with an output activation and width.
func NewRows(output nn.Activation, width int, targets, weights []float32) *Rows {
	r := &Rows{output: output, width: width, targets: targets, weights: weights, pivot: make([]float64, width)}
	squares, sums := 0.0, make([]float64, max(width, 2))
	for row, w := range weights {
		if r.total, squares = r.total+float64(w), squares+float64(float64(w)*float64(w)); output != nn.Linear {
			sums[int(targets[row])] += float64(w)
		}
	}
	if r.effective = r.total * r.total / squares; output == nn.Linear {
		return r
	}
	for class, sum := range sums {
		rows := float64(sum / r.total * r.effective)
		r.doubts = append(r.doubts, surprises/float64(len(sums))/(rows+surprises))
		odds := (rows + 0.5) / (r.effective + 1) // half a row keeps it off 0 and 1
		if output == nn.Sigmoid {
			odds /= 1 - odds
		}
		r.pivot[min(class, width-1)] = exact.Log(odds) // a single output is the second class's
	}
	return r
}

// surprises is the wrong answers that are spread over the rows. A few rows that are all
// answered rightly would otherwise reward a sureness that they cannot vouch for.
const surprises = 2

// want sets what each output should be for a row.
func (r *Rows) want(wanted []float64, row int) {
	target := float64(r.targets[row])
	if r.output == nn.Linear {
		wanted[0] = target
		return
	}
	doubt := r.doubts[int(target)]
	if r.width == 1 {
		wanted[0] = math.Abs(target - doubt)
		return
	}
	each := doubt / float64(r.width-1)
	for i := range wanted {
		wanted[i] = each
	}
	wanted[int(target)] = 1 - doubt
}

// measure returns a row's loss for logits z, and replaces them with its gradient.
func (r *Rows) measure(z, wanted []float64) (loss float64) {
	switch r.output {
	case nn.Softmax:
		top, total := math.Inf(-1), 0.0
		for _, x := range z {
			if x > top {
				top = x
			}
		}
		for i, x := range z {
			z[i] = exact.Exp(x - top)
			total, loss = total+z[i], loss+float64(wanted[i]*(top-x))
		}
		for i := range z {
			z[i] = z[i]/total - wanted[i]
		}
		return loss + exact.Log(total)
	case nn.Sigmoid:
		for i, x := range z {
			loss += max(x, 0) - float64(wanted[i]*x) + exact.Log(1+exact.Exp(-math.Abs(x)))
			z[i] = 1/(1+exact.Exp(-x)) - wanted[i]
		}
		return loss
	default:
		z[0] -= wanted[0]
		return float64(z[0] * z[0] / 2)
	}
}

// Validation returns the early stopping that goes by these rows.
func (r *Rows) Validation(pretrained bool) *fit.Validation {
	return &fit.Validation{Loss: r.Loss, Outputs: r.width, Pretrained: pretrained}
}

// Loss is one network's mean loss, for classes at the best of a few temperatures.
// A network often goes on ranking better after it has grown overconfident, and Fit calibrates that away.
func (r *Rows) Loss(logits []float32) float64 {
	at := func(sharpness float64) float64 {
		return r.evaluate([][]float32{logits}, []float64{sharpness}, make([]float64, r.width), nil)
	}
	best := at(1)
	if r.output == nn.Linear {
		return best
	}
	for _, factor := range []float64{0.8, 1.25} { // the loss is convex, so it falls in one direction at most
		sharpness := 1.0
		for range 4 {
			loss := at(sharpness * factor)
			if !(loss < best) {
				break
			}
			best, sharpness = loss, sharpness*factor
		}
		if sharpness != 1 {
			break
		}
	}
	return best
}

// evaluate returns the mean loss of pivot + shift + Σ weight·(logits - pivot). Unless
// gradient is nil, it sets that to the loss's slope in each weight and then each shift.
func (r *Rows) evaluate(logits [][]float32, weights, shift, gradient []float64) (loss float64) {
	const tileValues, batchTiles = 1 << 13, 32 // a tile stays in a core's cache, and is worth handing to one
	base, size := r.bias(weights, shift), 1+len(weights)+r.width
	tileRows := max(tileValues/size, 1)
	tiles := make([]tile, min(batchTiles, exact.CeilDiv(len(r.weights), tileRows)))
	clear(gradient)
	for first := 0; first < len(r.weights); first += len(tiles) * tileRows {
		batch := tiles[:min(len(tiles), exact.CeilDiv(len(r.weights)-first, tileRows))]
		parallel.For(len(batch), func(i int) {
			from := first + i*tileRows
			batch[i].fill(r, from, min(from+tileRows, len(r.weights)), logits, weights, base, gradient != nil)
		})
		for i := range batch {
			loss = batch[i].addTo(loss, gradient, len(weights))
		}
	}
	return loss
}

// A tile has the terms of some rows' loss and slopes.
type tile struct {
	shares, losses []float64 // by row: its share of the weights, and its loss times that
	z              []float64 // by row, the slopes in the outputs
	slopes         []float64 // by member and then row
}

func resize(s []float64, n int) []float64 { return slices.Grow(s[:0], n)[:n] }

func (t *tile) fill(r *Rows, from, to int, logits [][]float32, weights, base []float64, slopes bool) {
	rows, width := to-from, r.width
	t.shares, t.losses, t.z = resize(t.shares, rows), resize(t.losses, rows), resize(t.z, rows*width)
	z, wanted := t.z, make([]float64, width)
	for row := range rows {
		copy(z[row*width:], base)
	}
	for m, weight := range weights {
		for i, x := range logits[m][from*width:][:len(z)] {
			z[i] += float64(weight * float64(x))
		}
	}
	for row := range rows {
		r.want(wanted, from+row)
		t.shares[row] = float64(r.weights[from+row]) / r.total
		t.losses[row] = t.shares[row] * r.measure(z[row*width:][:width], wanted)
	}
	if !slopes {
		return
	}
	t.slopes = resize(t.slopes, len(weights)*rows)
	for m := range weights {
		x, slopes := logits[m][from*width:][:len(z)], t.slopes[m*rows:][:rows]
		clear(slopes)
		for output, pivot := range r.pivot {
			for row, i := 0, output; i < len(z); row, i = row+1, i+width {
				slopes[row] += float64(z[i] * (float64(x[i]) - pivot))
			}
		}
	}
}

// addTo adds the tile's rows in order, so that no sum depends on how the rows were cut into tiles.
func (t *tile) addTo(loss float64, gradient []float64, members int) float64 {
	for _, term := range t.losses {
		loss += term
	}
	if gradient == nil {
		return loss
	}
	rows, width := len(t.shares), len(gradient)-members
	for row, share := range t.shares {
		for m := range members {
			gradient[m] += float64(share * t.slopes[m*rows+row])
		}
		for i, slope := range t.z[row*width:][:width] {
			gradient[members+i] += float64(share * slope)
		}
	}
	return loss
}

// bias is the constant part of what evaluate sums.
func (r *Rows) bias(weights, shift []float64) []float64 {
	rest, bias := 1.0, make([]float64, r.width)
	for _, weight := range weights {
		rest -= weight
	}
	for i, pivot := range r.pivot {
		bias[i] = shift[i] + float64(rest*pivot)
	}
	return bias
}
