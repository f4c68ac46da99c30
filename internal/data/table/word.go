package table

import (
	"encoding/binary"
	"math/bits"
	"strings"
	"unsafe"
)

// The hot loops take eight bytes at a time, as one word with the first byte
// lowest: a branch on each byte is mispredicted in nearly every cell.

const (
	ones = 0x0101010101010101
	// A product with this has well-spread top bits, for hash tables.
	fibonacci = 0x9e3779b97f4a7c15
)

// load does not check that text has eight bytes from at on: its callers have.
func load(text string, at int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(text)), at))[:])
}

// matches returns a bit for each byte of word that equals that byte of pattern.
func matches(word, pattern uint64) uint64 {
	const low, gather = ones * 0x7f, 0x0002040810204081
	word ^= pattern
	return ^((word&low + low) | word | low) * gather >> 56
}

// indexFrom returns the index of the first b from i on, or the length of the
// text. It is quick when b is near, as the quotes around a cell are.
func indexFrom(text string, i int, b byte) int {
	if i+8 <= len(text) {
		if found := matches(load(text, i), ones*uint64(b)); found != 0 {
			return i + bits.TrailingZeros64(found)
		}
	}
	if n := strings.IndexByte(text[i:], b); n >= 0 {
		return i + n
	}
	return len(text)
}

// shortKey identifies the text in the first size bytes of word, for a size under 8.
func shortKey(word uint64, size uint) uint64 {
	end := uint64(1) << (8 * size & 63)
	return word&(end-1) | end
}
