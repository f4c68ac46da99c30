// Package parallel runs a loop's turns on all cores.
package parallel

import (
	"runtime"

	"golang.org/x/sync/errgroup"
)

// Try calls do for 0 to n-1, and returns an error if any call did.
func Try(n int, do func(i int) error) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range n {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

// For is Try for work that cannot fail.
func For(n int, do func(i int)) {
	_ = Try(n, func(i int) error {
		do(i)
		return nil
	})
}
