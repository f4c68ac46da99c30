package worker

import (
	"context"
	"sync"

	"github.com/lockstep-train/lockstep/internal/shard"
	"github.com/lockstep-train/lockstep/internal/wire"
	"github.com/lockstep-train/lockstep/nn"
)

// wander takes each replica of the slices through its own steps.
func (c *Computer) wander(ctx context.Context, sum *nn.Sum, round *wire.Round, early func([]int32)) {
	c.parts = c.run.Divide(c.parts[:0], sum, round)
	clear(sum.Values)
	clear(sum.Peaks)
	replicas := map[int][]slice{} // sums of integers can be taken in any order
	for _, s := range c.slices {
		replicas[s.shard%c.run.Replicas] = append(replicas[s.shard%c.run.Replicas], s)
	}
	var telling sync.Mutex
	told, finished := 0, make([]bool, len(round.Members))
	c.ensemble.Each(round.Members, func(i int, seat *nn.Seat) {
		var blocks []nn.Block
		for _, slices := range replicas {
			seat.Wander(&c.parts[i], round.States[i], round.Rates[i], func(step int) ([]nn.Block, bool) {
				blocks = blocks[:0]
				for _, s := range slices {
					blocks = shard.AppendBlocks(blocks, s.shard, s.examples, s.steps[step-round.Step()])
				}
				return blocks, ctx.Err() == nil
			})
		}
		telling.Lock()
		defer telling.Unlock()
		for finished[i] = true; early != nil && told+1 < len(finished) && finished[told]; told++ {
			early(c.parts[told].Values)
		}
	})
}
