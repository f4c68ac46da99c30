package table

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/lockstep-train/lockstep/internal/inputerr"
)

// suggestions is how many names are offered for one that is not in the header.
const suggestions = 3

// pandas gives this name to an unnamed index that it has read back.
var indexName = regexp.MustCompile(`^Unnamed: 0(\.\d+)*$`)

// isIndex reports whether column i is a row index that pandas or R wrote.
func isIndex(i int, name string) bool { return i == 0 && name == "" || indexName.MatchString(name) }

// nameIndex returns the name to read a row index under, or "" to leave it out.
// Its kind is Number only if it holds nothing but whole numbers.
func nameIndex(file string, i int, kind Kind, o *Options) string {
	if kind == Time {
		return numberedName(i)
	}
	if kind != Number {
		o.notef("%s has a row index with no name, which is left out; give it a name to use it as a column", file)
	}
	return ""
}

// numberedName names column i, which has no name of its own.
func numberedName(i int) string { return fmt.Sprint("column", i+1) }

// nameColumns takes a name for each position in a row, or "" to leave it out.
// Repeats of a name get .1, .2 and so on, as in pandas.
func (f *file) nameColumns(names []string, o *Options) {
	f.positions = map[string]int{}
	for i, name := range slices.Backward(names) {
		if name != "" {
			f.positions[name] = i
		}
	}
	repeats := map[string]int{}
	var renamed []string
	for i, name := range names {
		if name == "" {
			continue
		}
		if f.positions[name] != i {
			original := name
			for taken := true; taken; _, taken = f.positions[name] {
				repeats[original]++
				name = fmt.Sprint(original, ".", repeats[original])
			}
			f.positions[name], renamed = i, append(renamed, fmt.Sprintf("column %d is read as %s", i+1, quoted(name)))
		}
		f.names = append(f.names, name)
	}
	if len(renamed) > suggestions {
		renamed = append(renamed[:suggestions], "and so on")
	}
	if renamed != nil {
		o.notef("%s repeats column names, so %s", f.name, strings.Join(renamed, ", "))
	}
}

// named returns a file of no rows, in which to find columns among some names.
func named(what string, names []string) *file {
	f, normal := &file{origin: origin{name: what}}, make([]string, len(names))
	for i, name := range names {
		normal[i] = normalize(name)
	}
	f.nameColumns(normal, new(Options))
	return f
}

// means reports whether a name would find this one of the file's columns.
func (f *file) means(name, column string) bool {
	return strings.EqualFold(name, column) && slices.Equal(f.matching(name), []string{column})
}

// matching returns the column with a name, or else those that differ from it just in letter case.
func (f *file) matching(name string) (matches []string) {
	name = normalize(name)
	if _, ok := f.positions[name]; ok {
		return []string{name}
	}
	for _, candidate := range f.names {
		if strings.EqualFold(candidate, name) {
			matches = append(matches, candidate)
		}
	}
	return matches
}

// find returns the position of the one column that matches a name.
func (f *file) find(name string) (int, error) {
	matches := f.matching(name)
	switch name = normalize(name); len(matches) {
	case 0:
		return 0, inputerr.Errorf("%s has no column %s; %s", f.name, quoted(name), f.nearest(name))
	case 1:
		return f.positions[matches[0]], nil
	}
	a, b := matches[0], matches[1]
	return 0, inputerr.Errorf("%s: the name %s fits both column %d (%s) and column %d (%s); give it in the letter case of one",
		f.name, quoted(name), f.positions[a]+1, quoted(a), f.positions[b]+1, quoted(b))
}

func (f *file) nearest(name string) string {
	if len(f.names) == 1 {
		return "its only column is " + quoted(f.names[0]) + "; if it has more, pass the --separator between them"
	}
	distances := map[string]int{}
	for _, candidate := range f.names {
		distances[candidate] = editDistance(strings.ToLower(name), strings.ToLower(candidate))
	}
	names := slices.Clone(f.names)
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
