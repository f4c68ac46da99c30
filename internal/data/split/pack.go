package split

import "errors"

// sidesPerByte is how a checkpoint stores a split: two bits for each row, the first row's lowest.
const sidesPerByte = 4

// Pack returns the sides as a checkpoint stores them.
func (s *Split) Pack() []byte {
	packed := make([]byte, (len(s.Sides)+sidesPerByte-1)/sidesPerByte)
	for row, side := range s.Sides {
		packed[row/sidesPerByte] |= byte(side) << (row % sidesPerByte * 2)
	}
	return packed
}

// Unpack undoes Pack, for the same table.
func Unpack(t Table, packed []byte) (*Split, error) {
	if len(packed) != (t.Rows+sidesPerByte-1)/sidesPerByte {
		return nil, errors.New("the stored split is of another table")
	}
	t.Keys = func(int, []uint64) {}
	return t.assign(func(row int, _ uint64) Side { return Side(packed[row/sidesPerByte] >> (row % sidesPerByte * 2) & 3) })
}
