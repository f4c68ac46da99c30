package main

import (
	"path/filepath"
	"time"

	"github.com/prometheus/procfs"
)

// watchMemory follows the processes of the programs in a directory, and stop returns each program's peak of anonymous memory, in MiB.
func watchMemory(dir string) (stop func() map[string]float64) {
	peaks, done := map[string]float64{}, make(chan struct{})
	go func() {
		for {
			select {
			case done <- struct{}{}:
				return
			case <-time.After(200 * time.Millisecond):
			}
			all, _ := procfs.AllProcs() // a process may end at any time, and then counts for nothing
			for _, p := range all {
				if program, _ := p.Executable(); filepath.Dir(program) == dir {
					status, _ := p.NewStatus()
					peaks[filepath.Base(program)] = max(peaks[filepath.Base(program)], float64(status.RssAnon)/(1<<20))
				}
			}
		}
	}()
	return func() map[string]float64 {
		<-done
		return peaks
	}
}
