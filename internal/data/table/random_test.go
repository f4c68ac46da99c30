package table

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
)

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func randomTable(random *rand.Rand) *Table {
	t := &Table{Rows: 1 + random.IntN(60)}
	for i := range 2 + random.IntN(5) {
		c := &Column{Name: numberedName(i), Kind: pick(random, Number, Category, Time)}
		for row := range t.Rows {
			// A full first column keeps rows from being blank, and a first row with
			// quarters settles each column's kind and decimal mark.
			missing := i > 0 && row > 0 && row < t.Rows-1 && random.IntN(6) == 0
			number := pick(random, random.NormFloat64(), float64(random.IntN(99999))/1000, float64(random.IntN(1e7))/4, -float64(1+random.IntN(1e5)), random.Float64()*1e30)
			label := pick(random, "a", "b,c", "d;e", "f\tg", `"h"`, `i"`, "j\nk", "l\r\nm", "Ünï 語", "n|o", "a longer label")
			switch {
			case c.Kind == Number && row == 0:
				c.Numbers = append(c.Numbers, -7.25)
			case c.Kind == Time && !missing: // only the last row is sure to show the order of day and month
				day := time.Date(1970+random.IntN(90), time.Month(1+random.IntN(12)), 1+random.IntN(13), 0, 0, random.IntN(secondsPerDay), 0, time.UTC)
				if row == t.Rows-1 {
					day = day.AddDate(0, 0, 13)
				}
				c.Numbers = append(c.Numbers, float64(day.Unix()))
			case c.Kind != Category && missing:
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

// grouped puts a separator between the thousands of a plain number.
func grouped(number, separator string) string {
	start := len(number) - len(strings.TrimPrefix(number, "-"))
	for i := start + leadingDigits(number[start:]) - 3; i > start; i -= 3 {
		number = number[:i] + separator + number[i:]
	}
	return number
}

// write saves a table in a random dialect, and returns the line of each row too.
func write(random *rand.Rand, t *Table) (text string, o Options, lines []int) {
	separator, end := pick(random, ",", ";", "\t", "|"), pick(random, "\n", "\r\n", "\r")
	mark, pad, quoteAll := pick(random, ".", ","), pick(random, "", " "), pick(random, false, true)
	thousands, minus := pick(random, "", "", " ", "'", strings.Trim(",.", mark)), pick(random, "-", "−")
	layout := pick(random, time.RFC3339, time.DateTime, "2006/1/2 15:04:05", "02/01/2006 15:04:05", "1/2/06 3:04:05 PM",
		"02.01.2006, 15:04:05", "2 Jan 2006 15:04:05", "January 2, 2006 3:04:05pm", "02-Jan-06 15:04:05", time.RFC1123Z)
	text = pick(random, "", "\ufeff")
	first := -1
	if random.IntN(4) == 0 {
		first, o = 0, Options{Header: "no", Separator: separator}
	}
	for row := first; row < t.Rows; row++ {
		var cells []string
		for _, c := range t.Columns {
			cell := pick(random, "", "NA", "n/a", "?")
			switch {
			case row < 0:
				cell = c.Name
			case c.Kind == Number && !math.IsNaN(c.Numbers[row]):
				cell = strings.Replace(string(appendFloat(nil, c.Numbers[row], 64)), ".", mark, 1)
				if cell = grouped(cell, thousands); cell[0] == '-' {
					cell = minus + cell[1:]
				}
			case c.Kind == Time && !math.IsNaN(c.Numbers[row]):
				cell = time.Unix(int64(c.Numbers[row]), 0).UTC().Format(layout)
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
	if random.IntN(6) == 0 {
		text, o.Encoding = utf16(text, unicode.BigEndian, unicode.IgnoreBOM), "utf-16be"
	}
	return text, o, lines[-first:]
}

func TestRoundTrip(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		want := randomTable(random)
		text, o, wantLines := write(random, want)
		got, err := readWith(o, text, 1+random.IntN(400))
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
	for _, text := range []string{clean, "a;b\r\n1,5; \"x\r\n\"\"y\" \r\n2;5'1\"\r", "T\n,a,b,\n0,1,None,\n1,x,2,\n", "sep=|\na|b\n$1|1e999",
		"d,n\n1/2/24 1:05 PM,\"1,234.5\"\n2/13/24,1 000\n13/2/24,\n"} {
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
		must(0, must(read(text.String(), chunkBytes)).Close())
	}
}
