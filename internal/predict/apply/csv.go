package apply

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/inputerr"
)

// header names the columns of a prediction.
func header(target *features.Target) []string {
	names := []string{"prediction"}
	for _, class := range target.Classes {
		names = append(names, "probability_"+class)
	}
	return names
}

// Kept asks for the columns to copy in front of a prediction.
func Kept(target *features.Target, keep []string) (wants []table.Want, err error) {
	for _, name := range keep {
		if slices.Contains(header(target), name) {
			return nil, inputerr.Errorf("--keep %q would give the output two columns of that name", name)
		}
		wants = append(wants, table.Want{Name: name, Kind: table.Text})
	}
	return wants, nil
}

// CSV is a header and a line for each row, with some leading columns before the prediction.
func CSV(target *features.Target, leading []string) *Format {
	head := appendCells(appendCells(nil, leading), header(target))
	head[len(head)-1] = '\n'
	classes := make([][]byte, len(target.Classes))
	for i, class := range target.Classes {
		classes[i] = appendCell(nil, class)
	}
	return &Format{head: string(head), appendRow: func(text []byte, leading []string, prediction []float64) []byte {
		if text = appendCells(text, leading); target.Classes == nil {
			return append(appendAmount(text, target, prediction[0]), '\n')
		}
		text = append(text, classes[target.Decide(prediction)]...)
		for _, p := range prediction {
			text = appendProbability(append(text, ','), p)
		}
		return append(text, '\n')
	}}
}

// appendCells puts a comma after each.
func appendCells(text []byte, cells []string) []byte {
	for _, cell := range cells {
		text = append(appendCell(text, cell), ',')
	}
	return text
}

// appendCell quotes what encoding/csv would, which cannot append and is several times slower.
func appendCell(text []byte, cell string) []byte {
	cell = inert(cell)
	if first, _ := utf8.DecodeRuneInString(cell); !unicode.IsSpace(first) && cell != `\.` && !strings.ContainsAny(cell, ",\"\r\n") {
		return append(text, cell...)
	}
	return append(append(append(text, '"'), strings.ReplaceAll(cell, `"`, `""`)...), '"')
}

// inert puts an apostrophe before text that a spreadsheet would run as a formula.
func inert(cell string) string {
	if len(cell) < 2 || !strings.ContainsRune("=+-@\t\r", rune(cell[0])) {
		return cell
	}
	if _, isNumber := table.ParseNumber(strings.Replace(cell, ",", ".", 1)); isNumber {
		return cell
	}
	return "'" + cell
}
