package team

import "testing"

func TestEachTaskRunsOnce(t *testing.T) {
	for _, threads := range []int{1, 2, 5} {
		team := New(threads)
		byThread, want := make([]int, threads), 0
		for round := range 300 {
			runs := make([]int, round%9)
			team.Run(len(runs), func(thread, task int) {
				runs[task]++
				byThread[thread]++
			})
			for task, n := range runs {
				if want++; n != 1 {
					t.Fatalf("%d threads: task %d of %d ran %d times", threads, task, len(runs), n)
				}
			}
		}
		team.Close()
		for _, n := range byThread {
			want -= n
		}
		if want != 0 {
			t.Errorf("%d threads: two calls shared a thread number", threads)
		}
	}
}
