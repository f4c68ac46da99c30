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

const (
	// reportEvery leaves room for a late tick within the promise of a line each second.
	reportEvery = 250 * time.Millisecond

	// A curve needs points however short the run. So a line is also due after a
	// share of the most steps, or sooner, since a run may stop far short of those, of the steps so far.
	linesOverAll, linesSoFar = 200, 16
)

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
	line     Line
	queue    []Line
	err      error
	due      int     // the step of the next line, if nothing brings one sooner
	rows     int     // since began
	lossRows int     // since the last line
	lossSum  float64 // likewise
}

// Record starts a recorder that appends to a file, and closes it in the end.
func Record(file *os.File, log phrase.Logger, board *Board, step, steps, workers int) *Recorder {
	p := &Recorder{
		log: log, board: board, file: file, wake: make(chan struct{}, 1), done: make(chan struct{}),
		line: Line{Step: step, Steps: steps, Workers: workers}, began: time.Now(), firstStep: step, due: step + 1,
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

// Advance notes a step or a validation, and returns any error that the file has given. weighted is whether the search has ended.
func (p *Recorder) Advance(step, steps int, r fit.Report, weighted bool) error {
	p.board.Reach(step)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.line.Step, p.line.Steps, p.line.Validation = step, steps, cmp.Or(r.Validation, p.line.Validation)
	p.rows, p.lossRows, p.lossSum = p.rows+r.Rows, p.lossRows+r.Rows, p.lossSum+r.Loss*float64(r.Rows)
	if r.Validation > 0 {
		p.line.Validated, p.line.Weighted = !weighted, weighted
		p.record()
	} else if r.Rows > 0 && step >= p.due {
		if p.record(); step == p.firstStep+1 {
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
		p.record()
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

// record queues a line. The caller holds the lock.
func (p *Recorder) record() {
	if p.lossRows > 0 {
		p.line.Loss, p.lossRows, p.lossSum = new(p.lossSum/float64(p.lossRows)), 0, 0
	}
	p.queue = append(p.queue, p.line)
	p.line.Validated, p.line.Weighted = false, false
	p.due = p.line.Step + max(1, min(p.line.Steps/linesOverAll, p.line.Step/linesSoFar))
}

// flush writes and posts the queued lines, with one for the present if asked, and returns the pace.
func (p *Recorder) flush(present bool) Pace {
	p.mu.Lock()
	if present {
		p.record()
	}
	line, lines, rows, elapsed := p.line, p.queue, p.rows, time.Since(p.began).Seconds()
	p.queue = nil
	p.mu.Unlock()

	pace := Pace{Step: line.Step, Steps: line.Steps, ValidationLoss: line.Validation}
	if line.Loss != nil {
		pace.Loss, pace.RowsPerSecond = *line.Loss, float64(rows)/max(elapsed, 1e-9)
		pace.SecondsLeft = elapsed / float64(max(line.Step-p.firstStep, 1)) * float64(line.Steps-line.Step)
	}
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
	p.log.Progress(float64(pace.Step)/float64(max(pace.Steps, 1)), status, final, figures...)
}

// Stop writes the last line.
func (p *Recorder) Stop() error {
	close(p.done)
	p.ticking.Wait()
	return errors.Join(p.err, p.file.Close())
}
