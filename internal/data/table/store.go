package table

import (
	"errors"

	"github.com/lockstep-train/lockstep/internal/data/spool"
)

// store is a spooled array that saves up small additions, since a wide table
// would otherwise make a system call for every few cells.
type store[T spool.Element] struct {
	spool.Array[T]
	length, reserved int // of what is written, and of Array where that is more
	waiting          []T
	batch            int
}

// storeBatch shares a fixed number of waiting values among a table's columns.
func storeBatch(columns int) int { return min(1024, (2<<20)/columns) }

// reserve makes room for a number of values. Growing by doubling instead would
// copy them, and touch fresh memory, several times over.
func (s *store[T]) reserve(n int) error {
	if s.length == 0 || n <= s.length {
		return nil
	}
	written, err := s.Slice()
	if err != nil {
		return err
	}
	larger, err := spool.New[T](n)
	if err != nil {
		return err
	}
	err = errors.Join(larger.WriteAt(written[:s.length], 0), s.Array.Close())
	s.Array, s.reserved = *larger, n
	return err
}

func (s *store[T]) add(values []T) error {
	if len(s.waiting) == 0 && len(values) >= s.batch {
		return s.write(values)
	}
	if s.waiting = append(s.waiting, values...); len(s.waiting) < s.batch {
		return nil
	}
	return s.flush()
}

func (s *store[T]) flush() error {
	values := s.waiting
	s.waiting = s.waiting[:0]
	return s.write(values)
}

func (s *store[T]) write(values []T) error {
	at, fitting := s.length, max(0, min(len(values), s.reserved-s.length))
	s.length += len(values)
	if err := s.WriteAt(values[:fitting], at); err != nil {
		return err
	}
	return s.Append(values[fitting:])
}

func (s *store[T]) slice() ([]T, error) {
	if err := s.flush(); err != nil {
		return nil, err
	}
	values, err := s.Slice()
	if err != nil {
		return nil, err
	}
	return values[:s.length:s.length], nil
}

// Close leaves the store empty.
func (s *store[T]) Close() error {
	s.length, s.reserved, s.waiting = 0, 0, nil
	return s.Array.Close()
}
