package table

import (
	"slices"
	"strings"

	"github.com/lockstep-train/lockstep/internal/fault"
)

// suggestions is how many names are offered for one that is not in the header.
const suggestions = 3

// Header returns the column names in file order, without row indexes and
// unnamed empty columns.
func (r *Reader) Header() []string { return slices.Clone(r.header) }

// Find returns the header's spelling of name: the same, or else the only one
// that differs just in letter case. Its error names the nearest columns.
func (r *Reader) Find(name string) (string, error) {
	name = normalize(name)
	matches := r.positions[name]
	if matches == nil {
		for i, candidate := range r.names {
			if r.positions[candidate] != nil && strings.EqualFold(candidate, name) {
				matches = append(matches, i)
			}
		}
	}
	switch len(matches) {
	case 0:
		return "", fault.Inputf("%s has no column %s; %s", r.src.name, quoted(name), r.nearest(name))
	case 1:
		return r.names[matches[0]], nil
	}
	a, b := matches[0], matches[1]
	return "", fault.Inputf("%s, line %d: the name %s fits both column %d (%s) and column %d (%s); rename one of them",
		r.src.name, r.line, quoted(name), a+1, quoted(r.names[a]), b+1, quoted(r.names[b]))
}

func (r *Reader) nearest(name string) string {
	if len(r.header) == 1 {
		return "its only column is " + quoted(r.header[0]) + "; separate columns with commas, semicolons or tabs"
	}
	distances := map[string]int{}
	for _, candidate := range r.header {
		distances[candidate] = editDistance(strings.ToLower(name), strings.ToLower(candidate))
	}
	names := r.Header()
	slices.SortStableFunc(names, func(a, b string) int { return distances[a] - distances[b] })
	names = names[:min(suggestions, len(names))]
	for i := range names {
		names[i] = quoted(names[i])
	}
	return "the nearest names are " + strings.Join(names, ", ")
}

// editDistance is Levenshtein's, over bytes.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
