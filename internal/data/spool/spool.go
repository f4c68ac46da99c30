// Package spool holds arrays that may be larger than memory.
//
// Arrays live on the heap until the process's budget is spent, and after that in
// temporary files, which are mapped for reading, so that the system can drop
// their pages at will. They are written with ordinary calls, where a full disk
// is an error and not a signal.
package spool

import (
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"unsafe"

	"github.com/edsrzf/mmap-go"
)

// Budget is the bytes of arrays that may yet go on the heap. Only tests change it.
var Budget atomic.Int64

// This leaves room within a gibibyte for a reader's buffers and for garbage.
func init() { Budget.Store(192 << 20) }

// An Element has no pointers, so it can live outside the heap.
type Element interface {
	~uint8 | ~int32 | ~uint64 | ~float32 | ~float64
}

// An Array is written, and then read through Slice. The zero value is empty.
type Array[T Element] struct {
	heap   []T // with room beyond the length
	file   *os.File
	length int
	mapped mmap.MMap
}

// Bytes views values as they lie in memory.
func Bytes[T Element](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), size[T](len(values)))
}

func size[T Element](n int) int64 { return int64(n) * int64(unsafe.Sizeof(T(0))) }

// New returns an array of n zeros, for WriteAt.
func New[T Element](n int) (*Array[T], error) {
	a := &Array[T]{}
	err := a.Reserve(n)
	a.length = n
	return a, err
}

// Len returns the number of values.
func (a *Array[T]) Len() int { return a.length }

// Append adds values to the end.
func (a *Array[T]) Append(values []T) error {
	at, end := a.length, a.length+len(values)
	if end > len(a.heap) {
		if err := a.Reserve(2 * end); err != nil {
			return err
		}
	}
	a.length = end
	return a.WriteAt(values, at)
}

// Reserve makes room for n values in all: it moves them to a heap array of that size, or to a file if the budget forbids.
func (a *Array[T]) Reserve(n int) (err error) {
	if a.file != nil || n <= a.length {
		return nil
	}
	old := a.heap[:a.length]
	if Budget.Add(size[T](len(a.heap)-n)) >= 0 {
		a.heap = append(make([]T, 0, n), old...)[:n]
		return nil
	}
	Budget.Add(size[T](n))
	a.heap = nil
	if a.file, err = CreateTemp(); err != nil {
		return explain(err)
	}
	return a.WriteAt(old, 0)
}

func explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("spooling rows to %s: %w; set %s to a directory with room", os.TempDir(), err, TempVariable)
}

// WriteAt sets the values from an index on. Goroutines may write separate parts at once.
func (a *Array[T]) WriteAt(values []T, index int) error {
	if a.file == nil {
		copy(a.heap[index:][:len(values)], values)
		return nil
	}
	_, err := a.file.WriteAt(Bytes(values), size[T](index))
	return explain(err)
}

// Slice ends the writing and returns the values, which must not be changed. They are valid until Close.
func (a *Array[T]) Slice() ([]T, error) {
	if a.file == nil {
		return a.heap[:a.length:a.length], nil
	}
	if a.mapped == nil { // Windows cannot resize a file that is mapped
		err := a.file.Truncate(size[T](a.length))
		if err == nil {
			a.mapped, err = mmap.Map(a.file, mmap.RDONLY, 0)
		}
		if err != nil {
			return nil, explain(err)
		}
	}
	return unsafe.Slice((*T)(unsafe.Pointer(&a.mapped[0])), a.length), nil
}

// Close frees the array. One that is needed until the process ends need not be closed.
func (a *Array[T]) Close() (err error) {
	Budget.Add(size[T](cap(a.heap)))
	if a.mapped != nil {
		err = a.mapped.Unmap()
	}
	if a.file != nil {
		err = errors.Join(err, a.file.Close())
	}
	*a = Array[T]{}
	return err
}
