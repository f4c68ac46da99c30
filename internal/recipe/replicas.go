package recipe

import (
	"github.com/lockstep-train/lockstep/internal/fault"
	"github.com/lockstep-train/lockstep/internal/shard"
)

func (s *Settings) completeReplicas(t Table) {
	if s.SyncEvery == 1 {
		return
	}
	choose(s, "replicas", &s.Replicas, min(2, shard.NewPlan(t.Rows, t.Validation, s.Batch, 0).Shards))
	choose(s, "outer-lr", &s.OuterRate, 1)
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
