package spool

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestArraysReadTheSameFromHeapAndFile(t *testing.T) {
	defer Budget.Store(Budget.Load())
	dir := t.TempDir()
	t.Setenv(TempVariable, dir)
	for _, budget := range []int64{0, 40, 1000} {
		Budget.Store(budget)
		var grown Array[float64]
		fixed, err := New[int32](4)
		err = errors.Join(err, grown.Append([]float64{1, 2}), grown.Append(nil), grown.Append([]float64{3, 4, 5}), fixed.WriteAt([]int32{7, 8}, 1))
		x, errX := grown.Slice()
		y, errY := fixed.Slice()
		if err := errors.Join(err, errX, errY); err != nil || !slices.Equal(x, []float64{1, 2, 3, 4, 5}) || !slices.Equal(y, []int32{0, 7, 8, 0}) {
			t.Errorf("budget %d: got %v and %v (%v)", budget, x, y, err)
		}
		if again, err := grown.Slice(); err != nil || !slices.Equal(again, x) {
			t.Errorf("budget %d: the second time, got %v (%v)", budget, again, err)
		}
		if spilled := grown.file != nil; spilled != (budget < 1000) {
			t.Errorf("budget %d: spilled is %v", budget, spilled)
		}
		err = errors.Join(grown.Close(), fixed.Close())
		if left, _ := os.ReadDir(dir); err != nil || len(left) > 0 || Budget.Load() != budget {
			t.Errorf("budget %d: closing left %v and a budget of %d (%v)", budget, left, Budget.Load(), err)
		}
	}

	Budget.Store(0)
	t.Setenv(TempVariable, dir+"/absent")
	if _, err := New[uint8](1); err == nil || !strings.Contains(err.Error(), "set "+TempVariable) {
		t.Errorf("got %v", err)
	}
}
