package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// trafficBatch has several shards for each of the most workers, so that all of them compute.
const trafficBatch = 8192

// A flow is one step of the medium shape on some hosts.
type flow struct {
	exchange            string
	workers             int
	seconds             float64
	coordinator, worker float64 // the bytes that it sends, and that the busiest does
}

// traffic measures what each host sends, and projects the time of a step to more hosts and faster links.
func (b *bench) traffic() error {
	return b.amongHosts(33, func() error {
		s := shapes[1]
		s.batch = trafficBatch
		if err := s.table().write(b.path("dense.csv"), speedRows, rand.New(rand.NewPCG(1, 1))); err != nil {
			return err
		}
		var flows []flow
		printHeader("`--exchange`", "Workers", "The coordinator sends, kB", "A worker sends, kB", "Step, ms")
		for _, exchange := range []string{"coordinator", "peers"} {
			for workers := 2; workers <= 32; workers *= 2 {
				f := flow{exchange: exchange, workers: workers}
				if err := b.measure(&f, s); err != nil {
					return err
				}
				flows = append(flows, f)
				printRow(exchange, fmt.Sprint(workers), fmt.Sprintf("%.0f", f.coordinator/1e3), fmt.Sprintf("%.0f", f.worker/1e3), brief(1e3*f.seconds))
			}
		}
		return project(flows)
	})
}

// measure takes the difference between a long run and a short one, which leaves out the rows and the first weights.
func (b *bench) measure(f *flow, s shape) error {
	const short, long = 2, 14
	steps, bytes := float64((long-short)*speedRows/s.batch), make([]float64, 1+f.workers)
	count := func(sign float64) error {
		for host := range bytes {
			total, err := sent(1 + host)
			if err != nil {
				return err
			}
			bytes[host] += sign * total / steps
		}
		return nil
	}
	for _, c := range []struct{ epochs, sign float64 }{{short, -1}, {long, 1}} {
		before := count(-c.sign)
		m, err := b.trainOnHosts(f.workers, append(s.options(b.path("dense.csv")), "--exchange", f.exchange, "--epochs", fmt.Sprint(c.epochs))...)
		if err = errors.Join(before, err, count(c.sign)); err != nil {
			return err
		}
		f.seconds += c.sign * m.Seconds / steps
	}
	f.coordinator, f.worker = bytes[0], slices.Max(bytes[1:])
	return atLeast(fmt.Sprint("with ", f.workers, " workers, the idlest one's share of the busiest's bytes"), slices.Min(bytes[1:])/f.worker, 0.5)
}

// load returns the bytes that the busiest link carries each way, and the streams that its host serves.
func (f flow) load() (bytes, streams float64) {
	if f.exchange == "coordinator" {
		return f.coordinator, float64(f.workers)
	}
	return f.worker, float64(f.workers - 1)
}

// project fits a step's seconds to the arithmetic, the time on the busiest link, and a cost for each stream.
// Here all hosts share the cores, so every worker's streams count. In the projection each has a core to itself.
func project(flows []flow) error {
	const workers, rowsEach = 256, 64
	cores := float64(runtime.NumCPU())
	terms, seconds := mat.NewDense(len(flows), 3, nil), mat.NewVecDense(len(flows), nil)
	for i, f := range flows {
		bytes, streams := f.load()
		if f.exchange == "peers" {
			streams *= float64(f.workers)
		}
		row := []float64{trafficBatch / cores, 8 * bytes / 1e9, streams / cores}
		floats.Scale(1/f.seconds, row) // so that it is relative errors that are least
		terms.SetRow(i, row)
		seconds.SetVec(i, 1)
	}
	var fit, fitted mat.VecDense
	if err := fit.SolveVec(terms, seconds); err != nil {
		return err
	}
	fitted.MulVec(terms, &fit)
	perRow, perLink, perStream := fit.AtVec(0), fit.AtVec(1), fit.AtVec(2)
	fmt.Printf("\nA step is %.3g µs a row, plus %.3g times the busiest link's time, plus %.3g µs a stream: from %.2f to %.2f of each step measured.\n",
		1e6*perRow, perLink, 1e6*perStream, mat.Min(&fitted), mat.Max(&fitted))

	printHeader(fmt.Sprintf("Projected step on %d workers of %d rows, ms", workers, rowsEach), "1 Gbit/s", "10 Gbit/s", "25 Gbit/s")
	for half := range slices.Chunk(flows, len(flows)/2) {
		// Bytes go on growing with the workers as they did over the last doubling.
		a, z := half[len(half)-2], half[len(half)-1]
		onwards := func(from, to float64) float64 {
			return to + (to-from)*float64(workers-z.workers)/float64(z.workers-a.workers)
		}
		f := flow{z.exchange, workers, 0, onwards(a.coordinator, z.coordinator), onwards(a.worker, z.worker)}
		bytes, streams := f.load()
		cells := []string{"`--exchange " + f.exchange + "`"}
		for _, rate := range []float64{1e9, 10e9, 25e9} {
			cells = append(cells, fmt.Sprintf("%.0f", 1e3*(perRow*rowsEach+perLink*8*bytes/rate+perStream*streams)))
		}
		printRow(cells...)
	}
	return nil
}
