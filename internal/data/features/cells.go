package features

// Cells returns, for each column that Wants lists, the places in a row of the cells that come from it.
func (b *Binding) Cells() (cells [][]int) {
	for i := range b.Numbers {
		if b.startsColumn(i) {
			cells = append(cells, nil)
		}
		cells[len(cells)-1] = append(cells[len(cells)-1], i)
	}
	for _, s := range b.seats {
		cells = append(cells, []int{s.cell})
	}
	return cells
}
