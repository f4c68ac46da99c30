package allreduce

import (
	"encoding/binary"
	"errors"
	"math/bits"
)

// Sums leave headroom for the largest value of a tensor, and most are far below it, so
// they travel in runs of 16, each with a byte that says how many bits its values need.
const run = 16

// slack lets every value be read or written as 8 bytes.
const slack = 8

// packedSize is the most that pack makes of some values.
func packedSize(values int) int { return values/run + 4*values + slack }

// pairWidth is the widest at which two values, after part of a byte, fit in 8 bytes.
const pairWidth = 28

// pack writes values, which are whole runs, to the start of room, and returns that part.
func pack(room []byte, values []int32) []byte {
	at := 0
	for ; len(values) > 0; values = values[run:] {
		v, out := (*[run]int32)(values), (*[1 + 4*run + slack]byte)(room[at:])
		var doubled int32 // a value needs the bits up to the last in which it differs from its double
		for i := 0; i < run; i += 4 {
			doubled |= (v[i] ^ v[i]<<1) | (v[i+1] ^ v[i+1]<<1) | (v[i+2] ^ v[i+2]<<1) | (v[i+3] ^ v[i+3]<<1)
		}
		width := uint(bits.Len32(uint32(doubled)))
		if width > pairWidth {
			width = 32
		}
		out[0], at = byte(width), at+1+int(width)*run/8
		mask, held := uint64(1)<<width-1, uint64(0)
		for i, bit := 0, uint(0); i < run; i, bit = i+2, bit+2*width {
			held |= (uint64(v[i])&mask | (uint64(v[i+1])&mask)<<(width&63)) << (bit % 8)
			binary.LittleEndian.PutUint64(out[1+bit/8&63:], held)
			held >>= (bit%8 + 2*width) &^ 7
		}
	}
	clear(room[at:][:slack])
	return room[:at+slack]
}

var errPacked = errors.New("was sent a chunk that is not well packed")

// addPacked adds what pack wrote to as many values.
func addPacked(values []int32, packed []byte) error {
	for ; len(values) > 0; values = values[run:] {
		if len(packed) == 0 || packed[0] > pairWidth && packed[0] != 32 || len(packed) < 1+int(packed[0])*run/8+slack {
			return errPacked
		}
		width, sums := uint(packed[0]), (*[run]int32)(values)
		if packed = packed[1:]; width == 0 {
			continue
		}
		spare := (32 - width) & 31
		for i, bit := 0, uint(0); i < run; i, bit = i+2, bit+2*width {
			pair := binary.LittleEndian.Uint64(packed[bit/8:bit/8+8]) >> (bit % 8)
			sums[i] += int32(pair) << spare >> spare
			sums[i+1] += int32(pair>>(width&63)) << spare >> spare
		}
		packed = packed[width*run/8:]
	}
	if len(packed) != slack {
		return errPacked
	}
	return nil
}
