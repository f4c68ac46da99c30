package apply

import (
	"encoding/json"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/predict/infer"
)

// A Format spells predictions. It is safe for concurrent use.
type Format struct {
	head, between, tail string // around the rows
	appendRow           func(text []byte, leading []string, prediction []float64) []byte
}

// Append adds the row that has an index in the whole output, with what comes before it, which for row 0 is the header.
func (f *Format) Append(text []byte, row int, leading []string, prediction []float64) []byte {
	before := f.between
	if row == 0 {
		before = f.head
	}
	return f.appendRow(append(text, before...), leading, prediction)
}

// Write predicts each row of batches, whose columns after the model's are the leading
// ones of the format. It writes as it reads, and nothing unless the first rows are good.
func Write(out io.Writer, format *Format, pool *infer.Pool, batches Batches) (Count, error) {
	count, err := feed(&infer.Pipeline{Pool: pool, Prepare: func(p *infer.Part) {
		columns := p.Table.Columns[len(pool.Wants):]
		leading := make([]string, len(columns))
		for row, prediction := range p.All {
			for i, column := range columns {
				leading[i] = column.Texts[row]
			}
			p.Text = format.Append(p.Text, p.Table.Start+row, leading, prediction)
		}
	}, Use: func(p *infer.Part) error {
		_, err := out.Write(p.Text)
		return err
	}}, batches)
	last := format.tail
	if count.Rows == 0 {
		last = format.head + last
	}
	if err == nil && last != "" {
		_, err = io.WriteString(out, last)
	}
	return count, err
}

// appendProbability writes the digits that a float32 output has.
func appendProbability(text []byte, p float64) []byte {
	return strconv.AppendFloat(text, p, 'g', -1, 32)
}

// appendValue writes the decimals that a float32 output can tell apart, however large the target's mean.
func appendValue(text []byte, target *features.Target, x float64) []byte {
	_, exponent := math.Frexp(target.Scale)
	return strconv.AppendFloat(text, x, 'f', max(0, (24-exponent)*3/10+1), 64)
}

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
		text = appendCells(text, leading)
		if target.Classes == nil {
			return append(appendValue(text, target, prediction[0]), '\n')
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
	cell = escapeFormula(cell)
	if first, _ := utf8.DecodeRuneInString(cell); !unicode.IsSpace(first) && cell != `\.` && !strings.ContainsAny(cell, ",\"\r\n") {
		return append(text, cell...)
	}
	return append(append(append(text, '"'), strings.ReplaceAll(cell, `"`, `""`)...), '"')
}

// escapeFormula puts an apostrophe before text that a spreadsheet would run as a formula.
func escapeFormula(cell string) string {
	if len(cell) < 2 || !strings.ContainsRune("=+-@\t\r", rune(cell[0])) {
		return cell
	}
	if _, isNumber := table.ParseNumber(strings.Replace(cell, ",", ".", 1)); isNumber {
		return cell
	}
	return "'" + cell
}

// JSON is {"predictions": [{"prediction": ..., "probabilities": {class: p}}]}, with the digits of CSV.
// A class is a string even if it is spelt as a number, so that it is a key of the probabilities.
func JSON(target *features.Target) *Format {
	classes := make([][]byte, len(target.Classes))
	for i, class := range target.Classes {
		classes[i], _ = json.Marshal(class) // a string cannot fail
	}
	return &Format{`{"predictions":[`, ",", "]}\n", func(text []byte, _ []string, prediction []float64) []byte {
		text = append(text, `{"prediction":`...)
		if target.Classes == nil {
			return append(appendValue(text, target, prediction[0]), '}')
		}
		text = append(append(text, classes[target.Decide(prediction)]...), `,"probabilities":{`...)
		for i, p := range prediction {
			text = append(appendProbability(append(append(text, classes[i]...), ':'), p), ',')
		}
		return append(text[:len(text)-1], "}}"...)
	}}
}
