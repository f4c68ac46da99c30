package kernel

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// adviseHugePages covers every huge page that the range touches. Neither call changes any content, or matters if it fails.
func adviseHugePages(start unsafe.Pointer, size uintptr) {
	const huge = 2 << 20
	from, to := uintptr(start)&^(huge-1), (uintptr(start)+size+huge-1)&^(huge-1)
	for _, advice := range []uintptr{unix.MADV_HUGEPAGE, unix.MADV_COLLAPSE} { // for pages to come, and for those in use
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, from, to-from, advice)
	}
}
