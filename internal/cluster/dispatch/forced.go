package dispatch

import (
	"context"
	"time"

	"github.com/lockstep-train/lockstep/internal/cluster/exchange"
	"github.com/lockstep-train/lockstep/internal/cluster/placement"
	"github.com/lockstep-train/lockstep/internal/training/fit"
)

// forced has one group of all the workers. The fits take their steps side by side, so that they share each round trip.
type forced struct {
	exchange.Shared
	*exchange.Job
	allReduce bool
	longest   time.Duration
}

func newForced(o Options, allReduce bool) *forced {
	return &forced{Shared: exchange.NewShared(o.Job, o.CPU, o.Cluster, nil, allReduce), Job: o.Job, allReduce: allReduce}
}

func (x *forced) Train(ctx context.Context, fits []*fit.Fit, validation *fit.Validation, observe fit.Observer) error {
	began := time.Now()
	return fit.Train(ctx, fits, x.Shared, validation, func(reports []fit.Report) error {
		now := time.Now()
		x.longest, began = max(x.longest, now.Sub(began)), now
		return observe(reports)
	})
}

func (x *forced) Place(int) placement.Place {
	place := placement.Place{AllReduce: x.allReduce}
	for _, load := range x.Schedule.Loads() {
		if load.Shards > 0 {
			place.Workers = append(place.Workers, load.Worker)
		}
	}
	return place
}

func (x *forced) LongestStep() time.Duration { return x.longest }
