package exact

import (
	"math"
	"math/bits"
	"slices"
	"sync"
)

// A ranked is an item's place, with its key as an integer that orders as the key does.
type ranked struct {
	key   uint64
	place int
}

var rankings = sync.Pool{New: func() any { return new([]ranked) }}

// SortBy returns the items in ascending order of their keys, NaN first, and equal ones as they came.
// It is a radix sort: a wide table sorts thousands of samples, and comparing takes five times as long.
func SortBy[T any](items []T, key func(T) float64) []T {
	room := rankings.Get().(*[]ranked)
	defer rankings.Put(room)
	*room = slices.Grow((*room)[:0], 2*len(items))[:2*len(items)]
	from := (*room)[:len(items)]
	for i, item := range items {
		from[i] = ranked{0, i}
		if x := key(item); x == x {
			pattern := math.Float64bits(x + 0) // the sum makes -0 into 0
			from[i].key = pattern ^ (uint64(int64(pattern)>>63) | 1<<63)
		}
	}
	radixSort(from, (*room)[len(items):])
	sorted := make([]T, len(items))
	for i, r := range from {
		sorted[i] = items[r.place]
	}
	return sorted
}

// radixSort distributes x into buckets by the highest bits in which its keys differ, and then sorts each bucket.
func radixSort(x, spare []ranked) {
	const few, mostBits = 24, 11
	if len(x) <= few {
		for i := 1; i < len(x); i++ {
			r, j := x[i], i
			for ; j > 0 && x[j-1].key > r.key; j-- {
				x[j] = x[j-1]
			}
			x[j] = r
		}
		return
	}
	least, most := x[0].key, x[0].key
	for _, r := range x {
		least, most = min(least, r.key), max(most, r.key)
	}
	if least == most {
		return
	}
	shift := max(bits.Len64(most-least)-min(bits.Len(uint(len(x))), mostBits), 0)
	var room [1<<mostBits + 1]int32
	ends := room[:(most-least)>>shift+2]
	for _, r := range x {
		ends[(r.key-least)>>shift+1]++
	}
	for i := 1; i < len(ends); i++ {
		ends[i] += ends[i-1]
	}
	for _, r := range x {
		bucket := (r.key - least) >> shift
		spare[ends[bucket]] = r
		ends[bucket]++
	}
	copy(x, spare)
	start := int32(0)
	for _, end := range ends[:len(ends)-1] {
		if end-start > 1 {
			radixSort(x[start:end], spare)
		}
		start = end
	}
}

// Sort is SortBy for the numbers themselves.
func Sort(x []float64) []float64 { return SortBy(x, func(x float64) float64 { return x }) }

// Ranks gives each value its place among them, from 0, and equal values the mean of their places.
func Ranks(values []float64) []float64 {
	sorted, ranks := Sort(values), make([]float64, len(values))
	for i, x := range values {
		first, _ := slices.BinarySearch(sorted, x)
		end, _ := slices.BinarySearch(sorted, math.Nextafter(x, math.Inf(1)))
		ranks[i] = float64(first+end-1) / 2
	}
	return ranks
}
