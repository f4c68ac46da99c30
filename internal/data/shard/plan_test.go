package shard

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestShardCountFollowsTheBatch(t *testing.T) {
	for batch, want := range map[int]int{1: 1, 64: 1, 65: 2, 255: 4, 256: 8, 512: 8, 1024: 16, 0: 256} {
		if got := NewPlan(1_000_000, 0, batch, 0).Shards; got != want {
			t.Errorf("batch %d: %d shards, want %d", batch, got, want)
		}
	}
}

func TestEachEpochUsesEachRowOnceInANewOrder(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	plans := []Plan{NewPlan(3, 0, 512, 1), NewPlan(513, 0, 512, 1), NewPlan(262_200, 0, 0, 1), NewPlan(70_001, 0, 100, 1)}
	for range 100 {
		plans = append(plans, NewPlan(1+r.IntN(3000), 0, r.IntN(700), r.Uint64()))
	}
	for _, p := range plans {
		assigned, cursors := make([][]int32, p.Shards), make([]*Cursor, p.Shards)
		for row := range p.Rows {
			shard := (p.Assign(row/p.Shards) + row) % p.Shards
			assigned[shard], cursors[shard] = append(assigned[shard], int32(row)), p.Cursor(shard)
		}
		var epochs [2][]int32
		for step := range 2 * p.StepsPerEpoch() {
			epoch, rows, blocks := step/p.StepsPerEpoch(), 0, 0
			for shard := range p.Shards {
				for _, b := range AppendBlocks(nil, shard, nil, cursors[shard].Slice(step)) {
					rows, blocks = rows+len(b.Rows), blocks+1
					for _, row := range b.Rows {
						epochs[epoch] = append(epochs[epoch], assigned[shard][row])
					}
				}
			}
			if r, b := p.Size(step); r != rows || b != blocks {
				t.Fatalf("%+v step %d: Size says %d rows in %d blocks, the slices hold %d in %d", p, step, r, b, rows, blocks)
			}
		}
		if p.Batch < p.Rows && p.Rows > 20 && slices.Equal(epochs[0], epochs[1]) {
			t.Errorf("%+v: two epochs have the same order", p)
		}
		for _, rows := range epochs {
			if slices.Sort(rows); len(rows) != p.Rows || len(slices.Compact(rows)) != p.Rows {
				t.Fatalf("%+v: an epoch does not use each row once", p)
			}
		}
	}
}

func TestCursorCanJump(t *testing.T) {
	p := NewPlan(400_000, 0, 300, 7)
	c := p.Cursor(3)
	for _, step := range []int{0, 900, 3, 1400, 1400, 0} {
		if !slices.Equal(c.Slice(step), p.Cursor(3).Slice(step)) {
			t.Errorf("step %d depends on the steps before", step)
		}
	}
}

func TestValidationRowsEndTheShardsAndJoinTheWholePlan(t *testing.T) {
	for _, p := range []Plan{NewPlan(1003, 3, 256, 1), NewPlan(1003, 117, 256, 1), NewPlan(70, 9, 0, 1)} {
		whole, seen := p.Whole(), 0
		for shard := range p.Shards {
			rows, before := p.Validating(shard)
			if before != seen || p.Len(shard)+len(rows) != whole.Len(shard) || len(rows) > 0 && int(rows[0]) != p.Len(shard) {
				t.Errorf("%+v: shard %d validates on %v, after %d rows", p, shard, rows, before)
			}
			seen += len(rows)
		}
		if seen != p.Validation || whole.Seen(whole.StepsPerEpoch()) != p.Rows+seen || (p.StepsPerEpoch() == 1) != (whole.StepsPerEpoch() == 1) {
			t.Errorf("%+v has %d validation rows, and the whole plan is %+v", p, seen, whole)
		}
	}
}
