// Package parallel runs a loop's turns on all cores.
package parallel

import (
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Try calls do for 0 to n-1, unless a call fails, and returns the first error.
func Try(n int, do func(i int) error) error {
	if n == 1 {
		return do(0)
	}
	var group errgroup.Group
	var next atomic.Int64
	for range min(n, runtime.GOMAXPROCS(0)) {
		group.Go(func() error {
			for i := int(next.Add(1)); i <= n; i = int(next.Add(1)) {
				if err := do(i - 1); err != nil {
					next.Store(int64(n))
					return err
				}
			}
			return nil
		})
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
