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
	replica   replica
}

// NewEnsemble returns an ensemble, or the error of [Objective.Check].
func NewEnsemble(members []Member, cpu *CPU) (*Ensemble, error) {
	for _, m := range members {
		if err := m.Objective.Check(m.Network); err != nil {
			return nil, err
		}
	}
	return &Ensemble{members, cpu, make([]Trainer, len(members))}, nil
}

// Each calls job for some of the members at once, with the member's place in that list.
func (e *Ensemble) Each(members []int, job func(i int, s *Trainer)) {
	e.cpu.divide(len(members), func(i int, share *CPU) {
		s := &e.trainers[members[i]]
		if s.cpu == nil || s.cpu.Threads() != share.Threads() {
			*s = Trainer{Member: e.members[members[i]]}
		}
		s.cpu = share
		job(i, s)
	})
}

// Engine returns the member's engine. The CPU must have passed [CPU.Check] for its precision.
func (s *Trainer) Engine() *Engine {
	if s.engine == nil {
		s.engine, _ = NewEngine(s.Network, s.Objective, s.cpu) // NewEnsemble has checked
	}
	s.engine.cpu = s.cpu
	return s.engine
}

// Optimizer returns the member's optimizer.
func (s *Trainer) Optimizer() *Optimizer {
	if s.optimizer == nil {
		s.optimizer = NewOptimizer(s.Network, s.Rule, s.cpu)
	}
	s.optimizer.cpu = s.cpu
	return s.optimizer
}
