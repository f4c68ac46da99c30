package coordinator

import (
	"fmt"
	"slices"

	"github.com/lockstep-train/lockstep/internal/apply"
	"github.com/lockstep-train/lockstep/internal/console"
	"github.com/lockstep-train/lockstep/internal/features"
	"github.com/lockstep-train/lockstep/internal/infer"
	"github.com/lockstep-train/lockstep/internal/overlap"
	"github.com/lockstep-train/lockstep/nn"
)

// maxFilters bounds what a model remembers of the models that it continued from.
const maxFilters = 16

// earlier returns the filters of the rows that the starting model trained on, if there is one.
func (j *job) earlier() []*overlap.Filter {
	if j.settings.Start == nil {
		return nil
	}
	return j.settings.Start.Trained
}

// trained returns the filters that the run's model keeps.
func (j *job) trained() []*overlap.Filter {
	filters := append(slices.Clone(j.earlier()), overlap.New(overlap.Coarse, j.shards, j.Plan.Len))
	if len(filters) > maxFilters {
		filters = append([]*overlap.Filter{nil}, filters[len(filters)-maxFilters+1:]...)
	}
	return filters
}

// checkOverlap warns of scored rows that this run, or its starting model, trains on. It also reads --test-data for input errors.
func (j *job) checkOverlap(o *Options, log *console.Console) error {
	warn := func(count *overlap.Counter, format string) {
		if share := count.Share(); share > 0 {
			j.say(log, []features.Note{{Warning: true, Text: fmt.Sprintf(format, fmt.Sprintf("about %.0f%%", 100*share))}})
		}
	}
	if slices.Contains(j.earlier(), nil) {
		j.say(log, []features.Note{{Warning: true, Text: "the starting model does not record all the rows that it trained on. If any of them are among these, the scores flatter it."}})
	}
	if j.settings.Start != nil {
		validation, held := overlap.NewCounter(j.earlier()...), overlap.NewCounter(j.earlier()...)
		for i, shard := range j.shards {
			validation.Add(&nn.Examples{Layout: shard.Layout, Cells: shard.Cells[j.Plan.Len(i)*shard.Width():]})
		}
		var encoder infer.Encoder
		for rows := range slices.Chunk(slices.Collect(j.kept)[:j.rows.Held], nn.MaxBlockRows) {
			held.Add(encoder.Label(j.binding, j.answers, rows))
		}
		warn(held, "the starting model has already trained on %s of the held-out rows, so the scores flatter it. Score it on new rows with --test-data.")
		warn(validation, "the starting model has already trained on %s of the validation rows, so their losses flatter it, and training may stop too soon.")
	}
	if o.TestData == "" {
		return nil
	}
	test := overlap.NewCounter(append(slices.Clone(j.earlier()), overlap.New(overlap.Fine, j.shards, j.Plan.Len))...)
	if err := (apply.File{Path: o.TestData, Reading: o.Reading}).Examples(j.binding.Encoding, test.Add); err != nil {
		return fmt.Errorf("--test-data: %w", err)
	}
	warn(test, "--test-data overlaps the training rows: %s of its rows have the same inputs and target as one of them, so its scores flatter the model.")
	return nil
}
