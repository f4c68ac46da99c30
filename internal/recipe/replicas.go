package recipe

import (
	"math"

	"github.com/lockstep-train/lockstep/internal/fault"
	"github.com/lockstep-train/lockstep/internal/shard"
	"github.com/lockstep-train/lockstep/nn"
)

func (s *Settings) completeReplicas(t Table) {
	if s.SyncEvery == 1 {
		return
	}
	choose(s, "replicas", &s.Replicas, min(2, shard.NewPlan(t.Rows, t.Validation, s.Batch, 0).Shards))
	choose(s, "outer-lr", &s.OuterRate, 1)
	if s.Rule.Averaged { // a replica's mean weights are only half way to its last
		choose(s, "outer-momentum", &s.OuterMomentum, 0.6)
	}
}

// localShare is the share of the rate that a replica takes at a step. AdamW's steps do not shrink with a
// noisier gradient, so the rate follows the root of the replica's share of the batch. And each
// averaging empties the moments, after which its first steps would throw every weight by the full rate.
func (s *Settings) localShare(step int) float64 {
	const refill = 10 // steps, the memory of the first moment
	if s.Replicas == 0 || s.Rule.Method != nn.AdamW {
		return 1
	}
	warm := min(refill, (s.SyncEvery+3)/4)
	return min(float64(step%s.SyncEvery+1)/float64(warm), 1) / math.Sqrt(float64(s.Replicas))
}

// CheckReplicas reports options for local steps that do not suit each other or the plan.
func (s *Settings) CheckReplicas(plan shard.Plan) error {
	for _, flag := range []string{"replicas", "outer-lr", "outer-momentum"} {
		if s.SyncEvery == 1 && s.isGiven(flag) {
			return fault.Inputf("--%s needs --sync-every above 1", flag)
		}
	}
	if s.Replicas > plan.Shards {
		return fault.Inputf("--replicas %d is more than the %d shards of a batch of %d rows: give a --batch of %d rows for each replica", s.Replicas, plan.Shards, plan.Batch, shard.SliceRows)
	}
	return nil
}
