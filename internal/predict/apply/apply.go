// Package apply runs a model over a table, to predict or to score, in constant memory.
package apply

import (
	"cmp"
	"fmt"
	"io"
	"iter"
	"slices"
	"time"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/data/s3"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/internal/predict/infer"
)

// Batches are tables that start with a model's columns, and may have others after them.
type Batches = iter.Seq2[*table.Table, error]

// A Count is of the rows that a model was given.
type Count struct {
	Rows   int
	Unseen []int // for each category, the rows with a label that the model does not know
}

// feed runs a pipeline over batches. It uses the rows before a bad one, and then returns that row's error.
func feed(line *infer.Pipeline, batches Batches) (Count, error) {
	count := Count{Unseen: make([]int, len(line.Pool.Categories))}
	for t, err := range batches {
		if err != nil {
			return count, cmp.Or(line.Flush(), err)
		}
		batch := line.Pool.Batch(t)
		batch.Binding.CountUnseen(count.Unseen)
		count.Rows += t.Rows
		if err := line.Add(batch); err != nil {
			return count, err
		}
	}
	return count, line.Flush()
}

// A File is a table to run a model over.
type File struct {
	Path    string
	Reading table.Options
	Weight  string // the column that weighs its rows in a score, if not the model's own
	Log     phrase.Logger
}

// Announcing makes a reader tell the console its notes, and its progress if it takes a while. Call done when it has ended.
// It is how every command reads, so it also lets the reader take s3:// addresses.
func Announcing(o table.Options, log phrase.Logger) (announcing table.Options, done func()) {
	due := time.Now().Add(time.Second)
	o.Remote = new(s3.Tables)
	o.Note = func(sentence string) { log.Printf("%s", sentence) }
	o.Progress = func(read, total int64) {
		if now := time.Now(); now.After(due) {
			due = now.Add(200 * time.Millisecond)
			share := 0.0
			if total > 0 {
				share = min(float64(read)/float64(total), 1)
			}
			log.Progress(share, fmt.Sprintf("read %d MB", read/1e6), false)
		}
	}
	return o, func() { log.Progress(1, "", false) }
}

// read passes the file's batches to use, and then reports the unknown labels that it counted.
func (f File) read(encoding *features.Encoding, extra func(*table.Reader) []table.Want, use func(Batches) (Count, error)) error {
	reading, done := Announcing(f.Reading, f.Log)
	defer done()
	reading.Conventions = encoding.Conventions
	reader, err := table.Open(f.Path, reading)
	if err != nil {
		return err
	}
	defer func() { _ = reader.Close() }() // it was only read

	count, err := use(reader.Batches(slices.Concat(encoding.Wants(), extra(reader))))
	if err != nil {
		return err
	}
	for i, rows := range count.Unseen {
		if rows > 0 {
			f.Log.Printf("Column %q has a value that the model does not know in %s, which it treats as unknown.", encoding.Categories[i].Name, phrase.Count(rows, "row"))
		}
	}
	return nil
}

// Predict writes a line for each row: the columns named in keep, then the prediction.
func (f File) Predict(pool *infer.Pool, out io.Writer, keep []string) error {
	target := &pool.Target
	wants, err := Kept(target, keep)
	if err != nil {
		return err
	}
	return f.read(pool.Encoding, func(*table.Reader) []table.Want { return wants }, func(batches Batches) (Count, error) {
		return Write(out, CSV(target, keep), pool, batches)
	})
}
