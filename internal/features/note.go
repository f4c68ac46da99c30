package features

import "fmt"

// A Note tells the user what was decided or noticed.
type Note struct {
	Text    string   // the whole of it, or what follows "Warning: "
	Columns []string // those that it is about, if any
	Beside  string   // how it reads beside one of their names
	Warning bool     // the scores may mislead
}

// String is the note as a log has it.
func (n Note) String() string {
	if n.Warning {
		return "Warning: " + n.Text
	}
	return n.Text
}

// Remark is a note on one column, whose predicate starts with a verb.
func Remark(column, predicate string, args ...any) Note {
	predicate = fmt.Sprintf(predicate, args...)
	return Note{Text: fmt.Sprintf("Column %q %s.", column, predicate), Columns: []string{column}, Beside: "it " + predicate + "."}
}

func leftOut(column, reason string) Note {
	n := Remark(column, "is left out: %s", reason)
	n.Beside = reason + "."
	return n
}
