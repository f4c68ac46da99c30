package worker

import (
	"fmt"
	"math"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/dustin/go-humanize"
	"github.com/prometheus/procfs"
)

// CheckMemory reports that this process needs more bytes than it may take, since Go would end it with no useful word.
// others are the bytes of processes that it starts.
func CheckMemory(own, others int) error {
	machine := uint64(math.MaxInt64)
	for _, provider := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup} {
		if limit, err := provider(); err == nil {
			machine = min(machine, limit)
		}
	}
	need, limit := uint64(own+others), machine
	if need <= limit {
		need, limit = uint64(own), processLimit()
	}
	if need <= limit {
		return nil
	}
	return fmt.Errorf("about %s of memory, and there is room here for %s", humanize.IBytes(need), humanize.IBytes(limit))
}

// processLimit is what ulimit -v and -d leave, on Linux.
func processLimit() uint64 {
	self, err := procfs.Self()
	if err != nil {
		return math.MaxUint64
	}
	limits, err := self.Limits()
	if err != nil {
		return math.MaxUint64
	}
	stat, _ := self.Stat() // Go reserves addresses that it has yet to use
	return min(limits.AddressSpace-min(uint64(stat.VirtualMemory()), limits.AddressSpace), limits.DataSize)
}
