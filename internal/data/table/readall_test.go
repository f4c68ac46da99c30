package table

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/lockstep-train/lockstep/internal/data/spool"
)

func numbered(format string, n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, format, i)
	}
	return b.String()
}

func TestColumnThatStartsEmpty(t *testing.T) {
	top, nans := "a,b\n"+strings.Repeat("x,None\n", 1200), strings.Repeat("NaN ", 1200)
	checkReads(t, top+"x,2.5\n", "b=["+nans+"2.5]", Want{"b", Auto})
	checkReads(t, top+"x,2024-01-31\n", "b=["+nans+"2024-01-31]", Want{"b", Auto})
	checkReads(t, top+"x,7\nx,y\nx,z\n", `b=["None" "7" "y" "z"][`+strings.Repeat("0 ", 1200)+"1 2 3]", Want{"b", Auto})
}

func TestFirstValuesSettleTheKind(t *testing.T) {
	words := numbered("w%d,x\n", 1000)
	checkRefuses(t, "a,b\n"+counted(firstValues)+words, `line 1002, column "a": "w0" is not a number`)
	for _, size := range chunkSizes {
		if c := must(read("a,b\n"+counted(firstValues-1)+words, size)).Columns[0]; len(c.Values) != 1999 {
			t.Errorf("chunks of %d: a %s with %d values", size, c.Kind, len(c.Values))
		}
	}
}

func TestCategoriesOverflow(t *testing.T) {
	text := "a\n" + numbered("k%d\n", MaxValues+2) + "k1\nNA\n"
	c := must(read(text, chunkBytes)).Columns[0]
	if got := c.Codes[MaxValues-1:]; !c.Overflowed || len(c.Values) != MaxValues || !slices.Equal(got, []int32{MaxValues - 1, Other, Other, 1, Missing}) {
		t.Errorf("%d values, overflowed %v, last codes %v", len(c.Values), c.Overflowed, got)
	}
	long := must(read("a\n"+numbered("%d"+strings.Repeat("y", 1<<16)+"\n", 200), chunkBytes)).Columns[0]
	if !long.Overflowed || long.Codes[199] != Other {
		t.Errorf("kept %d long values", len(long.Values))
	}
	// The values that are kept are not enough to outnumber these words tenfold.
	_, err := read("a\n"+numbered("w%d\n", 20_000)+numbered("%d.5\n", 300_000), chunkBytes)
	checkInputError(t, err, `line 2, column "a": "w0" is not a number`)
}

func TestKeys(t *testing.T) {
	keys := must(read("a\n3\nx\n 3.0\nNA\n", 7, Want{"a", Key})).Columns[0].Numbers
	if keys[0] != keys[2] || keys[0] == keys[1] || keys[1] >= 1<<53 || !math.IsNaN(keys[3]) {
		t.Errorf("keys %v", keys)
	}
	keys = must(read("a\nsite8\nSite8\nｓite8.\nsite9\n", chunkBytes, Want{"a", Key})).Columns[0].Numbers
	if keys[0] != keys[1] || keys[0] != keys[2] || keys[0] == keys[3] {
		t.Errorf("keys of lookalikes %v", keys)
	}
}

// The rows get shorter, so that there are more than the top foretells.
func TestSpooledColumns(t *testing.T) {
	const top, rows = 22_000, 32_000
	text := "d,c" + numbered(",n%d", 98) + "\n" +
		numbered("01/02/2024,k"+strings.Repeat(" ", 200)+",%d"+strings.Repeat(",", 97)+"\n\n", top) +
		numbered("02/13/2024,j,%d"+strings.Repeat(",", 97)+"\n", rows-top)
	defer spool.Budget.Store(spool.Budget.Load())
	for _, budget := range []int64{0, 192 << 20} {
		spool.Budget.Store(budget)
		got := must(read(text, chunkBytes))
		d, c, n := got.Columns[0].Numbers, got.Columns[1].Codes, got.Columns[2].Numbers
		if len(d) != rows || len(c) != rows || len(n) != rows {
			t.Fatalf("columns of %d, %d and %d rows", len(d), len(c), len(n))
		}
		for row := range rows {
			if below := row / top; n[row] != float64(row%top) || c[row] != int32(below) || d[row] != d[below*top] {
				t.Fatalf("row %d has %v, %v, %v", row, d[row], c[row], n[row])
			}
		}
		if day, where := showTime(d[0]), got.Where(rows-1); day != "2024-01-02" || where != "t.csv, line 54001" {
			t.Errorf("first day %s, last row at %s", day, where)
		}
		var odd []int32
		for row := int32(1); row < rows; row += 2 {
			odd = append(odd, row)
		}
		must(0, got.Keep(odd))
		for i, row := range odd {
			if c, n := got.Columns[1].Codes[i], got.Columns[2].Numbers[i]; got.Rows != len(odd) || c != row/top || n != float64(row%top) {
				t.Fatalf("row %d is kept as %v, %v", row, c, n)
			}
		}
		if must(0, got.Close()); spool.Budget.Load() != budget {
			t.Errorf("a budget of %d became %d", budget, spool.Budget.Load())
		}
	}
}

func TestMedianOfALongColumn(t *testing.T) {
	c := &Column{Numbers: make([]float64, 2*medianSample)}
	for i := range c.Numbers {
		c.Numbers[i] = float64(i)
	}
	if _, got := summarizeNumbers(c); !strings.HasPrefix(got, "min 0, median 199999 (of one value in 2), mean 200000, max 399999") {
		t.Error(got)
	}
}
