package progress

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/internal/training/fit"
)

// reportEvery leaves room for a late tick within the promise of a line each second.
const reportEvery = 250 * time.Millisecond

// A Recorder reports to the log, the board and progress.jsonl by the clock, so that it goes on during a
// long step. The step loop only queues lines, under a lock that is never held for I/O or by the board's readers.
type Recorder struct {
	log     phrase.Logger
	board   *Board
	file    *os.File
	wake    chan struct{}
	done    chan struct{}
	ticking sync.WaitGroup

	began     time.Time
	firstStep int

	mu       sync.Mutex
	line     Line // the latest
	queue    []Line
	err      error
	networks map[int]*network

	rows, steps int      // of all networks, since began
	loss        lossMean // of all networks, since the last tick
	pace        Pace     // the last tick's
}

// A network is what the next line about one will say.
type network struct {
	step       int
	loss       lossMean // since its last line
	last       *float64 // the loss of that line
	validation float64
}

// A lossMean is over the rows of some steps.
type lossMean struct{ sum, rows float64 }

func (m *lossMean) add(r fit.Report) {
	m.sum, m.rows = m.sum+r.Loss*float64(r.Rows), m.rows+float64(r.Rows)
}

// take returns the mean and starts anew, or returns last if there have been no rows.
func (m *lossMean) take(last *float64) *float64 {
	if m.rows > 0 {
		last, *m = new(m.sum/m.rows), lossMean{}
	}
	return last
}

// Record starts a recorder that appends to a file, and closes it in the end.
func Record(file *os.File, log phrase.Logger, board *Board, step, steps, workers int) *Recorder {
	p := &Recorder{
		log: log, board: board, file: file, wake: make(chan struct{}, 1), done: make(chan struct{}),
		line: Line{Step: step, Steps: steps, Workers: workers}, began: time.Now(), firstStep: step, networks: map[int]*network{},
	}
	p.ticking.Go(func() {
		ticker := time.NewTicker(reportEvery)
		defer ticker.Stop()
		for {
			select {
			case <-p.wake:
				p.flush(false)
			case <-ticker.C:
				p.show(p.flush(true), false)
			case <-p.done:
				p.show(p.flush(true), true)
				return
			}
		}
	})
	return p
}

// Advance notes how far the run is, and some steps and validations, and returns any error that the file has given.
// searched is the steps of the search, and weighted whether that has ended.
func (p *Recorder) Advance(step, steps int, reports []fit.Report, searched int, weighted bool) error {
	p.board.Reach(step)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.line.Step, p.line.Steps = step, steps
	for _, r := range reports {
		if weighted && r.Rows == 0 { // the ensemble's loss, which then stands for every network's
			clear(p.networks)
			p.queue = append(p.queue, Line{Step: step, Steps: steps, Workers: p.line.Workers, Validation: r.Validation, Weighted: true})
			p.pace.ValidationLoss = r.Validation
			continue
		}
		n := p.networks[r.Member]
		if n == nil {
			n = &network{}
			p.networks[r.Member] = n
		}
		n.loss.add(r)
		p.loss.add(r)
		n.step, n.validation, p.rows, p.steps = searched+r.Step, cmp.Or(r.Validation, n.validation), p.rows+r.Rows, p.steps+r.Steps
		if r.Rows == 0 || spanEnd(n.step) < spanEnd(n.step+r.Steps) {
			p.record(r.Member, r.Rows == 0)
		}
		if r.Steps > 0 && p.steps == r.Steps {
			p.signal()
		}
	}
	return p.err
}

// SetWorkers records a change in the number of workers at once.
func (p *Recorder) SetWorkers(workers int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if workers != p.line.Workers {
		p.line.Workers = workers
		p.queue = append(p.queue, p.line)
		p.signal()
	}
}

// Hurry has any queued lines written without waiting for the clock.
func (p *Recorder) Hurry() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.queue) > 0 {
		p.signal()
	}
}

func (p *Recorder) signal() {
	select {
	case p.wake <- struct{}{}:
	default:
	}
}

// record queues a line about a member. The caller holds the lock.
func (p *Recorder) record(member int, validated bool) {
	n := p.networks[member]
	n.last = n.loss.take(n.last)
	p.line.Network, p.line.NetworkStep, p.line.Loss, p.line.Validation = member+1, n.step, n.last, n.validation
	p.queue = append(p.queue, p.line)
	p.queue[len(p.queue)-1].Validated = validated
}

// measure queues a line for each network that has moved on, or else one for the present, and works out the pace.
func (p *Recorder) measure() {
	queued, best := len(p.queue), 0.0
	for member, n := range p.networks {
		if n.loss.rows > 0 {
			p.record(member, false)
		}
		if n.validation > 0 {
			best = min(n.validation, cmp.Or(best, n.validation))
		}
	}
	if len(p.queue) == queued {
		p.queue = append(p.queue, p.line)
	}
	p.pace.Loss, p.pace.ValidationLoss = *p.loss.take(&p.pace.Loss), cmp.Or(best, p.pace.ValidationLoss)
	if taken, elapsed := float64(max(p.line.Step-p.firstStep, 1)), time.Since(p.began).Seconds(); p.steps > 0 {
		p.pace.RowsPerSecond = taken * float64(p.rows) / float64(p.steps) / max(elapsed, 1e-9)
		p.pace.SecondsLeft = elapsed / taken * float64(p.line.Steps-p.line.Step)
	}
}

// flush writes and posts the queued lines, with those for the present if asked, and returns the pace.
func (p *Recorder) flush(present bool) Pace {
	p.mu.Lock()
	if present || p.pace.RowsPerSecond == 0 {
		p.measure()
	}
	pace, lines := p.pace, p.queue
	pace.Step, pace.Steps, p.queue = p.line.Step, p.line.Steps, nil
	p.mu.Unlock()

	err := p.write(lines)
	p.board.Post(pace, lines...)

	p.mu.Lock()
	defer p.mu.Unlock()
	p.err = err
	return pace
}

// write returns the file's first error ever after, and adds nothing to a line that it cut short.
func (p *Recorder) write(lines []Line) error {
	if len(lines) == 0 || p.err != nil { // only this goroutine sets it
		return p.err
	}
	lines[len(lines)-1].Events = p.board.takeEvents()
	w := bufio.NewWriter(p.file)
	encoder := json.NewEncoder(w)
	for _, line := range lines {
		if err := encoder.Encode(line); err != nil {
			return err
		}
	}
	return w.Flush()
}

func (p *Recorder) show(pace Pace, final bool) {
	status, figures := fmt.Sprintf("step %d/%d", pace.Step, pace.Steps), []any{"step", pace.Step, "steps", pace.Steps}
	if pace.RowsPerSecond > 0 {
		if status += fmt.Sprintf("  loss %.4g", pace.Loss); pace.ValidationLoss > 0 {
			status += fmt.Sprintf("  validation %.4g", pace.ValidationLoss)
			figures = append(figures, "validation_loss", pace.ValidationLoss)
		}
		if status += fmt.Sprintf("  %.0f rows/s", pace.RowsPerSecond); !final {
			status += fmt.Sprintf("  %v left", time.Duration(min(pace.SecondsLeft+0.5, 1e9))*time.Second)
		}
		figures = append(figures, "loss", pace.Loss, "rows_per_second", pace.RowsPerSecond, "seconds_left", pace.SecondsLeft)
	}
	if fits := p.board.fits(); len(fits) > 1 && !final {
		counts := map[FitState]int{}
		for _, f := range fits {
			counts[f.State]++
		}
		status += fmt.Sprintf("  networks: %d done, %d running, %d waiting", counts[Ended], counts[Running], counts[Queued])
	}
	p.log.Progress(float64(pace.Step)/float64(max(pace.Steps, 1)), status, final, figures...)
}

// Stop writes the last line.
func (p *Recorder) Stop() error {
	close(p.done)
	p.ticking.Wait()
	return errors.Join(p.err, p.file.Close())
}
