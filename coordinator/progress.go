package coordinator

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"github.com/lockstep-train/lockstep/internal/console"
	"github.com/lockstep-train/lockstep/internal/course"
	"github.com/lockstep-train/lockstep/internal/rundir"
)

// reportEvery leaves room for a late tick within the promise of a line each second.
const reportEvery = 250 * time.Millisecond

// progress reports to the console and progress.jsonl by the clock, so that it goes on during a long step.
type progress struct {
	log     *console.Console
	file    *os.File
	done    chan struct{}
	ticking sync.WaitGroup

	mu   sync.Mutex
	line progressLine
	err  error

	began     time.Time
	firstStep int
	rows      int     // since began
	lossRows  int     // since the last line
	lossSum   float64 // likewise
}

type progressLine struct {
	Step    int      `json:"step"`
	Steps   int      `json:"steps"`
	Workers int      `json:"workers"`
	Loss    *float64 `json:"loss"` // the mean since the line before; nil until a step has ended

	Validation float64 `json:"validation_loss,omitempty"` // the latest
}

func startProgress(dir *rundir.Dir, log *console.Console, step, steps int) (*progress, error) {
	file, err := dir.AppendLines(rundir.Progress)
	if err != nil {
		return nil, err
	}
	p := &progress{log: log, file: file, done: make(chan struct{}), line: progressLine{Step: step, Steps: steps, Workers: -1}, began: time.Now(), firstStep: step}
	p.ticking.Go(func() {
		ticker := time.NewTicker(reportEvery)
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				p.show(false)
			case <-p.done:
				p.show(true)
				return
			}
		}
	})
	return p, nil
}

// advance notes a round, and returns any error that the file has given.
func (p *progress) advance(step, steps int, r course.Report) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.line.Step, p.line.Steps, p.line.Validation = step, steps, cmp.Or(r.Validation, p.line.Validation)
	p.rows, p.lossRows, p.lossSum = p.rows+r.Rows, p.lossRows+r.Rows, p.lossSum+r.Loss*float64(r.Rows)
	if r.Rows > 0 && step == p.firstStep+1 {
		p.record()
	}
	return p.err
}

// staffed records a change in the number of workers at once.
func (p *progress) staffed(workers int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	before := p.line.Workers
	if p.line.Workers = workers; before != workers && before >= 0 {
		p.record()
	}
}

// record writes a line. The caller holds the lock.
func (p *progress) record() {
	if p.lossRows > 0 {
		p.line.Loss, p.lossRows, p.lossSum = new(p.lossSum/float64(p.lossRows)), 0, 0
	}
	if p.err == nil && p.line.Workers >= 0 {
		p.err = json.NewEncoder(p.file).Encode(p.line)
	}
}

func (p *progress) show(final bool) {
	p.mu.Lock()
	p.record()
	line, rows, elapsed := p.line, p.rows, time.Since(p.began)
	p.mu.Unlock()

	status := fmt.Sprintf("step %d/%d", line.Step, line.Steps)
	if line.Loss != nil {
		if status += fmt.Sprintf("  loss %.4g", *line.Loss); line.Validation > 0 {
			status += fmt.Sprintf("  validation %.4g", line.Validation)
		}
		status += fmt.Sprintf("  %.0f rows/s", float64(rows)/elapsed.Seconds())
		if left := elapsed.Seconds() / float64(line.Step-p.firstStep) * float64(line.Steps-line.Step); !final {
			status += fmt.Sprintf("  %v left", time.Duration(min(left+0.5, 1e9))*time.Second)
		}
	}
	p.log.Progress(float64(line.Step)/float64(line.Steps), status, final)
}

func (p *progress) stop() error {
	close(p.done)
	p.ticking.Wait()
	return errors.Join(p.err, p.file.Close())
}
