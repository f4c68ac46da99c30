package features

// Cells returns, for each column that Wants lists, the places in a row of the cells that come from it.
func (b *Binding) Cells() (cells [][]int) {
	for i := range b.Numbers {
		if b.startsColumn(i) {
			cells = append(cells, nil)
		}
		cells[len(cells)-1] = append(cells[len(cells)-1], i)
	}
	for _, p := range b.positions {
		cells = append(cells, []int{p.cell})
	}
	return cells
}
