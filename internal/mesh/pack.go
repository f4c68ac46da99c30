package mesh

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

// pack writes values, which are whole runs, to the start of room, and returns that part.
func pack(room []byte, values []int32) []byte {
	at := 0
	for ; len(values) > 0; values = values[run:] {
		var magnitudes, set int32
		for _, v := range (*[run]int32)(values) {
			magnitudes, set = magnitudes|(v^v>>31), set|v
		}
		width := uint(0)
		if set != 0 {
			width = uint(bits.Len32(uint32(magnitudes))) + 1
		}
		room[at] = byte(width)
		at++
		mask, held, count := uint64(1)<<width-1, uint64(0), uint(0)
		for _, v := range (*[run]int32)(values) {
			held, count = held|(uint64(v)&mask)<<(count&63), count+width
			binary.LittleEndian.PutUint64(room[at:], held)
			at, held, count = at+int(count/8), held>>(count&56), count%8
		}
	}
	clear(room[at:][:slack])
	return room[:at+slack]
}

var errPacked = errors.New("was sent a chunk that is not well packed")

// addPacked adds what pack wrote to as many values.
func addPacked(values []int32, packed []byte) error {
	for ; len(values) > 0; values = values[run:] {
		if len(packed) == 0 || packed[0] > 32 || len(packed) < 1+int(packed[0])*run/8+slack {
			return errPacked
		}
		width, sums := uint(packed[0]), (*[run]int32)(values)
		if packed = packed[1:]; width == 0 {
			continue
		}
		for i, bit := 0, uint(0); i < run; i, bit = i+1, bit+width {
			word := binary.LittleEndian.Uint64(packed[bit/8:])
			sums[i] += int32(int64(word<<((64-width-bit%8)&63)) >> ((64 - width) & 63))
		}
		packed = packed[width*run/8:]
	}
	if len(packed) != slack {
		return errPacked
	}
	return nil
}
