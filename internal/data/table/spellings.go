package table

import (
	"encoding/binary"
	"math/bits"

	"github.com/cespare/xxhash/v2"
)

// spellings gives the codes of the cells seen so far in one piece. It is a hash
// table of its own because a Go map takes several times as long as the rest of
// a cell's reading, and because a short cell can be its own key.
type spellings struct {
	slots, spare []spelling // a power of two
	used         int
}

type spelling struct {
	key       uint64 // 0 in a free slot
	row, code int32
}

const (
	firstSlots = 256
	slotsEach  = 4 // so sparse that a look-up seldom needs, and mispredicts, a second probe
	hashedKey  = 1 << 63
)

func spellingKey(raw string) uint64 {
	if len(raw) >= 8 {
		return xxhash.Sum64String(raw) | hashedKey
	}
	var word [8]byte
	copy(word[:], raw)
	return shortKey(binary.LittleEndian.Uint64(word[:]), uint(len(raw)))
}

func (s *spellings) reset() {
	s.slots, s.used = resized(s.slots, firstSlots), 0
	clear(s.slots)
}

func startSlot(key uint64, slots int) int {
	i, _ := bits.Mul64(key*fibonacci, uint64(slots))
	return int(i)
}

// lookUp fills codes from a row on, and returns the first row with a new spelling.
func (s *spellings) lookUp(c *cells, codes []int32, row int) int {
	text, bounds, stride, slots := c.text, c.bounds, c.stride, s.slots
	for at := row * stride; row < len(codes); row, at = row+1, at+stride {
		start, end := int(bounds[at])+1, int(bounds[at+1])
		var key uint64
		if end-start < 8 && start+8 <= len(text) {
			key = shortKey(load(text, start), uint(end-start))
		} else {
			key = spellingKey(text[start:end])
		}
		i := startSlot(key, len(slots))
		for slots[i].key != key || key >= hashedKey && c.raw(int(slots[i].row)) != text[start:end] {
			if slots[i].key == 0 {
				return row
			}
			i = (i + 1) & (len(slots) - 1)
		}
		codes[row] = slots[i].code
	}
	return row
}

func (s *spellings) add(raw string, row int, code int32) {
	if s.used++; s.used*slotsEach > len(s.slots) {
		s.slots, s.spare = resized(s.spare, 4*len(s.slots)), s.slots
		clear(s.slots)
		for _, old := range s.spare {
			if old.key != 0 {
				s.place(old)
			}
		}
	}
	s.place(spelling{spellingKey(raw), int32(row), code})
}

func (s *spellings) place(entry spelling) {
	i := startSlot(entry.key, len(s.slots))
	for s.slots[i].key != 0 {
		i = (i + 1) & (len(s.slots) - 1)
	}
	s.slots[i] = entry
}
