package table

import (
	"slices"
	"strconv"
)

// titleRows counts the rows above the header, which is the first row to fill
// more than half of the columns in use.
func titleRows(rows []sampleRow) int {
	width, _ := usualWidth(rows)
	used := map[int]bool{}
	filled := make([]int, len(rows))
	for r, row := range rows {
		for i, cell := range row.cells[:min(width, len(row.cells))] {
			if cell != "" {
				used[i] = true
				filled[r]++
			}
		}
		if len(row.cells) == 2 && row.cells[0] == "" { // one name beside an unnamed index
			filled[r]++
		}
	}
	return max(0, slices.IndexFunc(filled, func(n int) bool { return 2*n > len(used) }))
}

// dataInHeader returns a column whose name shows the supposed header to be a row
// of data, or -1. One word above a column of numbers or dates proves a real header.
func dataInHeader(names []string, columns []sampleColumn) int {
	var numbered, recurring []int
	for i, name := range names {
		switch column := columns[i]; {
		case isMissingNumber(name), column.words.has(name):
		case column.kind != Category && !meantAs(column.kind, name):
			return -1
		case column.kind != Category:
			numbered = append(numbered, i)
		case slices.Contains(column.cells, name):
			recurring = append(recurring, i)
		}
	}
	switch {
	case len(numbered) > 0 && !countsUp(names, numbered):
		return numbered[0]
	case 2*len(recurring) >= len(names):
		return recurring[0]
	}
	return -1
}

// countsUp reports whether the names at some positions are 0, 1, 2, ..., as
// pandas calls an array's columns, or successive years.
func countsUp(names []string, positions []int) bool {
	const firstYear, lastYear, shortestRun = 1900, 2100, 3
	first, _ := strconv.Atoi(names[positions[0]])
	for step, i := range positions {
		if names[i] != strconv.Itoa(first+step) {
			return false
		}
	}
	return len(positions) >= shortestRun && (first == 0 || firstYear <= first && first <= lastYear)
}
