// Package placement decides where work runs, with no clock or I/O: callers report events, passing the time, and then ask.
// No decision here reaches the model's bytes, so each may follow measured speeds.
//
// [Costs.Plan] places fits on workers and threads, and forms groups of workers that split a fit's batches.
//
// Within a group, a [Schedule] decides which worker computes which shards. Any worker gets the same integers from
// a shard, so work can be moved or repeated freely. The one rule is that a worker's sum counts whole or not at all: it counts
// if none of its shards has been counted in this attempt at the round. Where a run has replicas, they are what is here called shards.
package placement
