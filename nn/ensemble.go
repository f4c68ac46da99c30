package nn

// A Member is one of the networks that train side by side on the same rows.
type Member struct {
	*Network
	Objective Objective
	Rule      Rule
}

// An Ensemble divides a CPU among members, and keeps an engine and an optimizer for each that needs one.
// Its methods are for one goroutine at a time.
type Ensemble struct {
	members  []Member
	cpu      *CPU
	trainers []Trainer
}

// A Trainer is a member with its share of the CPU.
type Trainer struct {
	Member
	cpu       *CPU
	engine    *Engine
	optimizer *Optimizer

	// These are for LocalSteps.
	localState *State
	localSum   *Sum
}

// NewEnsemble returns an ensemble of members that have passed [Objective.Check].
func NewEnsemble(members []Member, cpu *CPU) *Ensemble {
	return &Ensemble{members, cpu, make([]Trainer, len(members))}
}

// Each calls job for some of the members at once, with the member's place in that list.
func (e *Ensemble) Each(members []int, job func(i int, t *Trainer)) {
	e.cpu.divide(len(members), func(i int, share *CPU) {
		t := &e.trainers[members[i]]
		if t.cpu == nil || t.cpu.Threads() != share.Threads() {
			*t = Trainer{Member: e.members[members[i]]}
		}
		t.cpu = share
		job(i, t)
	})
}

// Engine returns the member's engine. The CPU must have passed [CPU.Check] for its precision.
func (t *Trainer) Engine() *Engine {
	if t.engine == nil {
		t.engine, _ = NewEngine(t.Network, t.Objective, t.cpu) // both have been checked
	}
	t.engine.cpu = t.cpu
	return t.engine
}

// Optimizer returns the member's optimizer.
func (t *Trainer) Optimizer() *Optimizer {
	if t.optimizer == nil {
		t.optimizer = NewOptimizer(t.Network, t.Rule, t.cpu)
	}
	t.optimizer.cpu = t.cpu
	return t.optimizer
}
