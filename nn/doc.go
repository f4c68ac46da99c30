// Package nn is Lockstep's backpropagation core: dense networks whose training
// gives the same bits however the rows are divided among threads and machines.
// It has no I/O, clock or network.
//
// A [Network] lays all parameters out in one flat slice. An [Engine] takes
// weights and some [Block]s of rows to a [Sum]. Each block's gradient is rounded
// to integers before it is added, so sums from any number of engines can be
// added in any order. An [Optimizer] applies a step's complete sum to the
// [State], or adjusts the rounding and asks for the step again.
//
// The example is a whole training loop.
package nn

// ArithmeticVersion changes whenever the same inputs would give other bits.
// Workers and checkpoints of another version cannot take part in a run.
const ArithmeticVersion = 1
