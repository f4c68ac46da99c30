package table

import "math"

// recent remembers the numbers of cells under eight bytes, each in the one slot
// that its spelling hashes to. A few digits have few spellings, so they recur,
// and a look-up costs a fraction of a parse. It also spares a branch for missing
// cells, which come at random.
type recent [1 << recentBits]remembered

const recentBits = 12 // 64 KiB, which leaves a core's cache to the block

type remembered struct {
	key   uint64 // a shortKey, joined with the decimal mark's since all columns share the slots
	value float64
}

// key puts the mark in the bits above any shortKey.
func (m decimalMark) key() uint64 { return uint64(m.char) << 57 }

func (r *recent) slot(key uint64) *remembered { return &r[key*fibonacci>>(64-recentBits)] }

func (r *recent) addMissing(text string, mark decimalMark) {
	if len(text) < 8 {
		key := spellingKey(text) | mark.key()
		*r.slot(key) = remembered{key, math.NaN()}
	}
}
