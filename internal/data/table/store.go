package table

import (
	"github.com/lockstep-train/lockstep/internal/data/spool"
)

// store is a spooled array that saves up small additions, since a wide table
// would otherwise make a system call for every few cells.
type store[T spool.Element] struct {
	spool.Array[T]
	waiting []T
	batch   int
}

// storeBatch shares a fixed number of waiting values among a table's columns.
func storeBatch(columns int) int { return min(1024, (2<<20)/columns) }

// reserve makes room for a number of values in a store that is in use. Growing by
// doubling instead would copy them, and touch fresh memory, several times over.
func (s *store[T]) reserve(n int) error {
	if s.Len() == 0 {
		return nil
	}
	return s.Reserve(n)
}

func (s *store[T]) add(values []T) error {
	if len(s.waiting) == 0 && len(values) >= s.batch {
		return s.Append(values)
	}
	if s.waiting = append(s.waiting, values...); len(s.waiting) < s.batch {
		return nil
	}
	return s.flush()
}

func (s *store[T]) flush() error {
	values := s.waiting
	s.waiting = s.waiting[:0]
	return s.Append(values)
}

func (s *store[T]) slice() ([]T, error) {
	if err := s.flush(); err != nil {
		return nil, err
	}
	return s.Slice()
}

// Close leaves the store empty.
func (s *store[T]) Close() error {
	s.waiting = nil
	return s.Array.Close()
}
