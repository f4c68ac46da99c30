package prepare

import (
	"fmt"
	"slices"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/data/overlap"
	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/internal/predict/apply"
	"github.com/lockstep-train/lockstep/internal/predict/infer"
	"github.com/lockstep-train/lockstep/nn"
)

// maxFilters bounds what a model remembers of the models that it continued from.
const maxFilters = 16

// earlier returns the filters of the rows that the starting model trained on, if there is one.
func (j *Job) earlier() []*overlap.Filter {
	if j.Start == nil {
		return nil
	}
	return j.Start.Trained
}

// Trained returns the filters that the run's model keeps.
func (j *Job) Trained() []*overlap.Filter {
	filters := append(slices.Clone(j.earlier()), overlap.New(overlap.Coarse, j.Shards, j.Plan.Len))
	if len(filters) > maxFilters {
		filters = append([]*overlap.Filter{nil}, filters[len(filters)-maxFilters+1:]...)
	}
	return filters
}

// checkOverlap warns of scored rows that this run, or its starting model, trains on. It also reads --test-data for input errors.
func (j *Job) checkOverlap(o *Options, log phrase.Logger) error {
	warn := func(count *overlap.Counter, format string) {
		if share := count.Share(); share > 0 {
			j.say(log, []features.Note{{Warning: true, Text: fmt.Sprintf(format, fmt.Sprintf("about %.0f%%", 100*share))}})
		}
	}
	if slices.Contains(j.earlier(), nil) {
		j.say(log, []features.Note{{Warning: true, Text: "the starting model does not record all the rows that it trained on. If any of them are among these, the scores flatter it."}})
	}
	if j.Settings.Start != nil {
		validation, held := overlap.NewCounter(j.earlier()...), overlap.NewCounter(j.earlier()...)
		for i, shard := range j.Shards {
			validation.Add(&nn.Examples{Layout: shard.Layout, Cells: shard.Cells[j.Plan.Len(i)*shard.Width():]})
		}
		var encoder infer.Encoder
		for rows := range slices.Chunk(slices.Collect(j.Kept)[:j.Rows.Held], nn.MaxBlockRows) {
			held.Add(encoder.Label(j.Binding, j.Answers, rows))
		}
		warn(held, "the starting model has already trained on %s of the held-out rows, so the scores flatter it. Score it on new rows with --test-data.")
		warn(validation, "the starting model has already trained on %s of the validation rows, so their losses flatter it, and training may stop too soon.")
	}
	if o.TestData == "" {
		return nil
	}
	test := overlap.NewCounter(append(slices.Clone(j.earlier()), overlap.New(overlap.Fine, j.Shards, j.Plan.Len))...)
	if err := (apply.File{Path: o.TestData, Reading: o.Reading}).Examples(j.Binding.Encoding, test.Add); err != nil {
		return fmt.Errorf("--test-data: %w", err)
	}
	warn(test, "--test-data overlaps the training rows: %s of its rows have the same inputs and target as one of them, so its scores flatter the model.")
	return nil
}
