// Package shard says which rows each step trains on. Everything here is a pure
// function of the seed, the row count and the batch, never of the cluster.
//
// The seed assigns the training rows to shards. Position p of an epoch belongs
// to shard p mod Shards, a step takes the next Batch positions, and a shard's
// part of a step is its slice. Each shard reshuffles its rows each epoch.
// Validation rows take the positions that follow, so they end each shard.
package shard

import (
	"slices"

	"github.com/lockstep-train/lockstep/internal/exact"
	"github.com/lockstep-train/lockstep/internal/random"
	"github.com/lockstep-train/lockstep/nn"
)

const (
	// SliceRows is long enough to pay for rounding a slice's gradient.
	SliceRows = 64

	// MaxShards bounds the bits that summing over shards takes from a gradient's precision.
	MaxShards = 256
)

// A Plan divides a run's rows among shards and steps.
type Plan struct {
	Rows, Batch, Shards int
	Seed                uint64
	Validation          int // rows, beside Rows
}

// NewPlan chooses the number of shards. A batch of 0, or one larger than rows, takes them all.
func NewPlan(rows, validation, batch int, seed uint64) Plan {
	if batch == 0 || batch > rows {
		batch = rows
	}
	shards := min(exact.CeilDiv(batch, SliceRows), MaxShards)
	if batch >= 256 {
		shards = max(shards, 8)
	}
	return Plan{rows, batch, shards, seed, validation}
}

// StepsPerEpoch counts a last, shorter step too.
func (p Plan) StepsPerEpoch() int { return exact.CeilDiv(p.Rows, p.Batch) }

// Seen counts the rows of the first steps.
func (p Plan) Seen(steps int) int {
	return steps/p.StepsPerEpoch()*p.Rows + steps%p.StepsPerEpoch()*p.Batch
}

// before counts a shard's positions below position.
func (p Plan) before(position, shard int) int { return exact.CeilDiv(position-shard, p.Shards) }

// Len returns the number of training rows in a shard.
func (p Plan) Len(shard int) int { return p.before(p.Rows, shard) }

// Whole returns the plan that trains on the validation rows too.
func (p Plan) Whole() Plan {
	if p.Batch == p.Rows {
		p.Batch += p.Validation
	}
	p.Rows, p.Validation = p.Rows+p.Validation, 0
	return p
}

// Validating returns the indexes of a shard's validation rows, and counts those of the shards before it.
func (p Plan) Validating(shard int) (rows []int32, before int) {
	whole := p.Whole()
	for earlier := range shard {
		before += whole.Len(earlier) - p.Len(earlier)
	}
	for row := p.Len(shard); row < whole.Len(shard); row++ {
		rows = append(rows, int32(row))
	}
	return rows, before
}

// Assign places a stripe of training rows, those from stripe·Shards on, one in each
// shard at index stripe. It returns the shard of the first, and the rest follow in
// a circle. So shards fill in the file's order, and each gets rows from all of it.
func (p Plan) Assign(stripe int) (first int) {
	if (stripe+1)*p.Shards > p.Rows { // the last few rows go to the longer shards
		return 0
	}
	stream := random.New(p.Seed, random.Shard, uint64(stripe))
	return stream.Below(p.Shards)
}

// slice returns the range of a shard's order that a step takes. It may be empty.
func (p Plan) slice(step, shard int) (from, to int) {
	first := step % p.StepsPerEpoch() * p.Batch
	return p.before(first, shard), p.before(min(first+p.Batch, p.Rows), shard)
}

// Size counts a step's rows and blocks over all shards.
func (p Plan) Size(step int) (rows, blocks int) {
	rows = min(p.Batch, p.Rows-step%p.StepsPerEpoch()*p.Batch)
	short, longer := rows/p.Shards, rows%p.Shards // slices differ by at most one row
	return rows, longer*exact.CeilDiv(short+1, nn.MaxBlockRows) + (p.Shards-longer)*exact.CeilDiv(short, nn.MaxBlockRows)
}

// AppendBlocks cuts a shard's slice into blocks.
func AppendBlocks(blocks []nn.Block, shard int, examples *nn.Examples, slice []int32) []nn.Block {
	key := uint64(shard) << 32
	for rows := range slices.Chunk(slice, nn.MaxBlockRows) {
		blocks = append(blocks, nn.Block{Examples: examples, Rows: rows, Key: key})
		key++
	}
	return blocks
}
