package features

import "fmt"

// A Note tells the user what was decided or noticed. Its JSON is part of the checkpoint format.
type Note struct {
	Text    string   `json:"text"`              // the whole of it, or what follows "Warning: "
	Columns []string `json:"columns,omitempty"` // those that it is about, if any
	Beside  string   `json:"beside,omitempty"`  // how it reads beside one of their names
	Warning bool     `json:"warning,omitempty"` // the scores may mislead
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
