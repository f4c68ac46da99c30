package table

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomTable(random *rand.Rand) *Table {
	t := &Table{Rows: 1 + random.IntN(60)}
	for i := range 2 + random.IntN(5) {
		c := &Column{Name: fmt.Sprint("col ", i), Kind: pick(random, Number, Category)}
		for row := range t.Rows {
			// A full first column keeps rows from being blank, and a first row with
			// quarters settles each column's kind and decimal mark.
			missing := i > 0 && row > 0 && random.IntN(6) == 0
			number := pick(random, random.NormFloat64(), float64(random.IntN(99999))/1000, random.Float64()*1e30)
			label := pick(random, "a", "b,c", "d;e", "f\tg", `"h"`, `i"`, "j\nk", "l\r\nm", "Ünï 語")
			switch {
			case c.Kind == Number && row == 0:
				c.Numbers = append(c.Numbers, -7.25)
			case c.Kind == Number && missing:
				c.Numbers = append(c.Numbers, math.NaN())
			case c.Kind == Number:
				c.Numbers = append(c.Numbers, number)
			case missing:
				c.Codes = append(c.Codes, -1)
			default:
				if !slices.Contains(c.Values, label) {
					c.Values = append(c.Values, label)
				}
				c.Codes = append(c.Codes, int32(slices.Index(c.Values, label)))
			}
		}
		t.Columns = append(t.Columns, c)
	}
	return t
}

// write saves a table in a random dialect, and returns the line of each row too.
func write(random *rand.Rand, t *Table) (text string, lines []int) {
	separator, end := pick(random, ",", ";", "\t"), pick(random, "\n", "\r\n", "\r")
	mark, pad, quoteAll := pick(random, ".", ","), pick(random, "", " "), pick(random, false, true)
	text = pick(random, "", "\ufeff")
	for row := -1; row < t.Rows; row++ {
		var cells []string
		for _, c := range t.Columns {
			cell := pick(random, "", "NA", "n/a", "?")
			switch {
			case row < 0:
				cell = c.Name
			case c.Kind == Number && !math.IsNaN(c.Numbers[row]):
				cell = strings.Replace(strconv.FormatFloat(c.Numbers[row], 'g', -1, 64), ".", mark, 1)
			case c.Kind == Category && c.Codes[row] >= 0:
				cell = c.Values[c.Codes[row]]
			}
			if quoteAll || strings.ContainsAny(cell, separator+"\"\r\n") {
				cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
			}
			cells = append(cells, pad+cell+pad)
		}
		lines = append(lines, 1+strings.Count(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n"))
		text += strings.Join(cells, separator) + end + pick(random, "", "", "", end)
	}
	return text, lines[1:]
}

func TestRoundTrip(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		want := randomTable(random)
		text, wantLines := write(random, want)
		got, err := read(text, 1+random.IntN(400))
		if err != nil {
			t.Fatalf("seed %d: %v\n%q", seed, err, text)
		}
		if show(got) != show(want) || !slices.Equal(lines(got), wantLines) {
			t.Fatalf("seed %d: %q\n got %s %v\nwant %s %v", seed, text, show(got), lines(got), show(want), wantLines)
		}
	}
}

// FuzzRead checks that any bytes give a sound table or an input error, and the
// same one wherever the chunks are cut.
func FuzzRead(f *testing.F) {
	for _, text := range []string{clean, "a;b\r\n1,5; \"x\r\n\"\"y\" \r\n2;5'1\"\r", "T\n,a,b,\n0,1,None,\n1,x,2,\n", "sep=|\na|b\n$1|1e999"} {
		f.Add(text, uint8(3))
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		outcome := func(chunkSize int) string {
			got, err := read(text, chunkSize)
			if err != nil {
				checkInputError(t, err, "t.csv")
				return err.Error()
			}
			for _, c := range got.Columns {
				if len(c.Numbers)+len(c.Codes) != got.Rows || slices.ContainsFunc(c.Numbers, func(x float64) bool { return math.IsInf(x, 0) }) {
					t.Fatalf("unsound column: %+v", c)
				}
			}
			return fmt.Sprint(show(got), lines(got))
		}
		if whole, cut := outcome(chunkBytes), outcome(1+int(size)); whole != cut {
			t.Fatalf("in one chunk: %s\nin several: %s", whole, cut)
		}
	})
}

func BenchmarkReadAll(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	text.WriteString("day,place,wind,wet,a,b,c,d,e,f,g,h,i,j,k,l\n")
	for row := range 400_000 {
		fmt.Fprintf(&text, "day %d,place %d,%s,%s", row%3000, row/3000, pick(random, "N", "SW", "ENE", "NA"), pick(random, "Yes", "No"))
		for range 6 {
			fmt.Fprintf(&text, ",%.1f,%s", 15+10*random.NormFloat64(), pick(random, "NA", "7", "44", "71", "100"))
		}
		text.WriteByte('\n')
	}
	b.SetBytes(int64(text.Len()))
	b.ReportAllocs()
	for b.Loop() {
		must(read(text.String(), chunkBytes))
	}
}
