package recipe

import (
	"math"

	"github.com/lockstep-train/lockstep/internal/data/shard"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/nn"
)

func (s *Settings) completeReplicas(t Table) {
	if s.SyncEvery == 1 {
		return
	}
	choose(s, "replicas", &s.Replicas, min(2, shard.NewPlan(t.Rows, t.Validation, s.Batch, 0).Shards))
	rate, momentum := 1.0, 0.0
	if s.mayExtrapolate() { // either way, a lasting move counts 3⅓ times
		rate, momentum = float64(settling+s.settled())/settling, float64(7*settling-3*s.settled())/(10*settling)
	}
	choose(s, "outer-lr", &s.OuterRate, rate)
	choose(s, "outer-momentum", &s.OuterMomentum, momentum)
}

// mayExtrapolate reports whether replicas should take short steps, so that they stay close, and the outer step make up for
// it. Under AdamW they need that, since each gains ground only by the root of its share of the batch.
// The outer step then overshoots where the loss is steep, which only an average of the weights can afford.
func (s *Settings) mayExtrapolate() bool {
	return s.Replicas > 1 && s.Rule.Method == nn.AdamW && s.Rule.Averaged
}

// extrapolates is false too where the flags ask for plain averaging.
func (s *Settings) extrapolates() bool {
	return s.mayExtrapolate() && (s.OuterRate > 1 || s.OuterMomentum > 0)
}

// settling is the steps after which a replica no longer swings about a steep slope. One that stops sooner may
// have crossed it, and extrapolating such a move diverges, so short rounds gain by the outer momentum instead.
const settling = 100

func (s *Settings) settled() int { return min(s.SyncEvery, settling) }

// localShare is the share of the rate that a replica takes at a step. AdamW's steps do not shrink with a
// noisier gradient, so the rate follows the root of the replica's share of the batch. And each
// averaging empties the moments, after which its first steps would throw every weight by the full rate.
func (s *Settings) localShare(step int) float64 {
	const warmup = 10 // steps, the memory of the first moment
	if s.Replicas == 0 || s.Rule.Method != nn.AdamW {
		return 1
	}
	warm, shorter := min(warmup, s.SyncEvery), float64(s.Replicas)
	if s.extrapolates() {
		shorter *= float64(settling+s.settled()) / settling
	}
	return min(float64(step%s.SyncEvery+1)/float64(warm), 1) / math.Sqrt(shorter)
}

// StepRule is the rule of each step on rows. A replica's decay is cut as its gains are, to keep the two in balance.
func (s *Settings) StepRule() nn.Rule {
	rule := s.Rule
	if s.extrapolates() {
		rule.WeightDecay /= math.Sqrt(float64(s.Replicas))
	}
	return rule
}

// CheckReplicas reports options for local steps that do not suit each other or the plan.
func (s *Settings) CheckReplicas(plan shard.Plan) error {
	for _, flag := range []string{"replicas", "outer-lr", "outer-momentum"} {
		if s.SyncEvery == 1 && s.isGiven(flag) {
			return inputerr.Errorf("--%s needs --sync-every above 1", flag)
		}
	}
	if s.Replicas > plan.Shards {
		return inputerr.Errorf("--replicas %d is more than the %d shards of a batch of %d rows: give a --batch of %d rows for each replica", s.Replicas, plan.Shards, plan.Batch, shard.SliceRows)
	}
	return nil
}
