package placement

import "time"

const (
	// reviewEvery spaces out moves made for speed, since a moved shard's rows must travel.
	reviewEvery = 500 * time.Millisecond

	// worthMoving is the share of a round's time that a move must promise to leave. Timings are noisy.
	worthMoving = 0.85

	// forgetting makes a worker with no shards look a little faster at each review, until it is tried again.
	forgetting = 0.95
)

// balance shares the shards among the present workers so that the slowest
// finishes soonest, and moves as few as it can.
func (s *Schedule) balance(now time.Duration) {
	reviewing := now >= s.review
	if !s.changed && !reviewing {
		return
	}
	held := s.held()
	if reviewing {
		s.review = now + reviewEvery
		for _, w := range s.workers {
			if held[w] == 0 && len(s.workers) <= len(s.owners) {
				w.cost *= forgetting
			}
		}
	}

	present, costs := s.costs()
	quotas := map[*worker]int{}
	var before, after float64
	for range s.owners {
		var best *worker
		for _, w := range present {
			finish := float64(quotas[w]+1) * costs[w]
			if best == nil || finish < after || finish == after && quotas[w] < held[w] && quotas[best] >= held[best] {
				best, after = w, finish
			}
		}
		quotas[best]++
	}
	for _, w := range present {
		before = max(before, float64(held[w])*costs[w])
	}
	if s.changed || after < worthMoving*before {
		s.move(present, quotas)
	}
	s.changed = false
}

// costs returns the present workers and their seconds per shard. A newcomer is
// taken to be as fast as the fastest, so that it is tried.
func (s *Schedule) costs() (present []*worker, costs map[*worker]float64) {
	fastest := 0.0
	for _, w := range s.workers {
		if !w.absent {
			present = append(present, w)
		}
		if w.cost > 0 && (fastest == 0 || w.cost < fastest) {
			fastest = w.cost
		}
	}
	costs = map[*worker]float64{}
	for _, w := range present {
		costs[w] = max(w.cost, fastest, 1e-9)
	}
	return present, costs
}

// move leaves owners their shards up to their quotas and assigns the rest.
func (s *Schedule) move(present []*worker, quotas map[*worker]int) {
	var loose []int
	for shard, owner := range s.owners {
		if owner != nil && quotas[owner] > 0 {
			quotas[owner]--
		} else {
			s.owners[shard], loose = nil, append(loose, shard)
		}
	}
	for _, w := range present {
		for range quotas[w] {
			s.owners[loose[0]], loose = w, loose[1:]
		}
	}
}
