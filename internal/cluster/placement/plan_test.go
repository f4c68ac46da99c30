package placement

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// apply makes some moves, and takes the fits to have stayed in their places for long.
func apply(fits []Fit, moves []Move) {
	for _, m := range moves {
		fits[m.Fit].MoveTo(m.To)
		fits[m.Fit].Timed = time.Hour
	}
}

func TestEveryPlanIsSoundAndSettles(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 1))
		var costs Costs
		var workers []Worker
		costs.NoteLink(Link{1e-4, float64(int(1e7) << r.IntN(8))})
		fits := make([]Fit, 1+r.IntN(10))
		for i := range fits {
			bytes := float64(int(4000) << r.IntN(12))
			fits[i] = Fit{Steps: float64(1 + r.IntN(5000)), Work: bytes * 400, Bytes: bytes, SnapshotBytes: 5 * bytes, Shards: 1 << r.IntN(6)}
		}
		for id := ID(1); id <= 20; id++ {
			if r.IntN(3) > 0 || len(workers) == 0 {
				workers = append(workers, Worker{id, 1 + r.IntN(4), r.IntN(5) > 0})
				costs.Note(&fits[0], Place{Workers: []ID{id}, Threads: 1}, nil, 1, fits[0].Work/(1e10+2e10*r.Float64()), 0)
			} else {
				gone := r.IntN(len(workers))
				workers = slices.Delete(workers, gone, gone+1)
			}
			for turn, moves := 0, costs.Plan(fits, workers); len(moves) > 0; turn, moves = turn+1, costs.Plan(fits, workers) {
				if apply(fits, moves); turn > 10 {
					t.Fatalf("seed %d: the plan goes on changing, with %+v", seed, moves)
				} else if why := unsound(fits, workers); why != "" {
					t.Fatalf("seed %d: %s, in %+v on %+v", seed, why, fits, workers)
				}
			}
		}
	}
}

func unsound(fits []Fit, workers []Worker) string {
	free, waiting := map[ID]int{}, false
	for _, w := range workers {
		free[w.ID] = w.Threads
	}
	for _, f := range fits {
		waiting = waiting || len(f.Workers) == 0
		for _, id := range f.Workers {
			at, threads := slices.IndexFunc(workers, func(w Worker) bool { return w.ID == id }), f.Threads
			if at < 0 {
				return "a fit is on a worker that has gone"
			} else if len(f.Workers) > 1 {
				threads = workers[at].Threads
			}
			if free[id] -= threads; free[id] < 0 || threads < 1 || len(f.Workers) > f.Shards || f.AllReduce && !workers[at].Peers {
				return "a fit has what its worker lacks, or no thread"
			}
		}
	}
	for _, w := range workers {
		if waiting && free[w.ID] > 0 {
			return "a fit waits beside an idle thread"
		}
	}
	return ""
}

func TestWorkersOnOneMachineLendEachOtherItsCores(t *testing.T) {
	costs := Costs{SharedCores: 8}
	costs.NoteLink(Link{1e-5, 1e10})
	fits := []Fit{{Steps: 3000, Work: 1e9, Shards: 16}, {Steps: 1000, Work: 1e9, Shards: 16}}
	for range 3 {
		apply(fits, costs.Plan(fits, []Worker{{1, 2, true}, {2, 2, true}, {3, 2, true}, {4, 2, true}}))
	}
	if a, b := fits[0].Place, fits[1].Place; a.Threads != 6 || b.Threads != 2 || len(a.Workers) != 1 || !a.Moved(b) {
		t.Errorf("got %+v and %+v", a, b)
	}
}

func TestAGroupThatProvesSlowIsGivenUpAndLaterTriedAgain(t *testing.T) {
	var costs Costs
	costs.NoteLink(Link{1e-4, 1e9})
	fits, workers := []Fit{{Steps: 1e4, Work: 2e9, Bytes: 4e6, SnapshotBytes: 2e7, Shards: 16}}, []Worker{{1, 1, true}, {2, 1, true}}
	place := func() Place {
		apply(fits, costs.Plan(fits, workers))
		return fits[0].Place
	}
	place()
	for _, allReduce := range []bool{true, false} {
		if p := place(); len(p.Workers) != 2 || p.AllReduce != allReduce {
			t.Fatalf("got %+v, want a group with all-reduce %t", p, allReduce)
		}
		costs.Note(&fits[0], fits[0].Place, workers, 1, 1, 1e9)
	}
	if p := place(); len(p.Workers) != 1 {
		t.Errorf("got %+v after both groups were slow", p)
	}
	if costs.Expire(workers, 60e9); len(place().Workers) != 2 {
		t.Error("no group is tried a minute later")
	}
}
