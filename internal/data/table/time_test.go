package table

import (
	"fmt"
	"strings"
	"testing"
)

func TestTimeForms(t *testing.T) {
	for want, cells := range map[string][]string{
		"2024-02-01": {"2024-02-01", "2024/2/1", "2024.02.01", "1 Feb 2024", "Feb 1, 2024", "01-Feb-24", "1st February 2024",
			"Thursday, February 1, 2024", "Feb. 1 2024", "2024-FEB-01", "2024-02-01 12:00 AM"},
		"2024-02-13": {"13/2/2024", "2/13/24", "13.02.24", "13-02-2024", "13. 2. 2024"},
		"1969-12-31": {"31/12/69"},
		"2024-02-29T13:05:00": {"2024-02-29T13:05", "2024-02-29 13:05:00Z", "2024-02-29T15:35:00+02:30", "2024-02-29 08:05:00 -0500",
			"2024-03-01 00:05:00+11", "2/29/2024 1:05 PM", "2/29/2024, 1:05:00\u202fpm", "2024-02-29 13:05:00 UTC"},
		"2024-02-29T12:00:01.25": {"2024-02-29T12:00:01.250000000", "2024-02-29 12:00:01,25 PM"},
		"1970-01-01T23:30:00":    {"23:30", "11:30:00 PM", "00:30+01:00"},
	} {
		for _, cell := range cells {
			checkReads(t, "a\n\""+cell+"\"\nNaT\n", "a=["+want+" NaN]")
		}
	}
	for _, cell := range []string{"", "2023-02-29", "2024-13-01", "2024-00-10", "13/13/2024", "2024-01", "1/2", "1/2-2024", "1 2 2024", "1/2/202",
		"24:00", "1:5", "12:60", "13:00 PM", "2024-01-01T", "2024-01-01 10:00 CST", "2024-01-011", "Ma 1 2024", "May", "20240101", "10.0.0.1"} {
		if m, ok := parseTime(cell); ok {
			t.Errorf("%q is read as %s", cell, showTime(m.seconds))
		}
	}
}

// batched shows the times of column a, as Batches gives them.
func batched(text string, chunkSize int, want ...Want) (times []string, err error) {
	for batch, err := range must(open(text, chunkSize)).Batches(append(want, Want{"a", Time})) {
		if err != nil {
			return nil, err
		}
		for _, x := range batch.Columns[len(want)].Numbers {
			times = append(times, showTime(x))
		}
	}
	return times, nil
}

func TestLateDateSettlesTheOrder(t *testing.T) {
	top := "a\n2024-03-04\n" + strings.Repeat("01/02/2024\n", 1500)
	for proof, day := range map[string]string{"13/02/2024": "2024-02-01 ", "02/13/2024": "2024-01-02 "} {
		text, want := top+proof+"\n01/02/2024\nNA\n", "[2024-03-04 "+strings.Repeat(day, 1500)+"2024-02-13 "+day+"NaN]"
		checkReads(t, text, "a="+want)
		for _, size := range chunkSizes {
			if got := fmt.Sprint(must(batched(text, size))); got != want {
				t.Errorf("%s in batches of %d: %.60s", proof, size, got)
			}
		}
	}
}

func TestBatchesWaitOnlySoLongForTheOrder(t *testing.T) {
	others := make([]Want, 4095)
	for i := range others {
		others[i] = Want{"b", Number}
	}
	for rows, late := range map[int]bool{1024: false, 1025: true} {
		for _, size := range []int{1000, chunkBytes} {
			_, err := batched("a,b\n"+strings.Repeat("01/02/2024,1\n", rows)+"13/02/2024,1\n", size, others...)
			if late {
				checkInputError(t, err, "line 2, column \"a\": \"01/02/2024\" could have")
			} else if err != nil {
				t.Error(err)
			}
		}
	}
}

func TestTimeRefusals(t *testing.T) {
	for text, message := range map[string]string{
		"a\n01/01/2024\n01/02/2024\n":                            `line 3, column "a": "01/02/2024" could have the day or the month first, and the column does not show which; pass --dates`,
		"a\n13/02/2024\n01/02/2024\n02/14/2024\n":                `line 4, column "a": "02/14/2024" has day and month in another order than "13/02/2024" (t.csv, line 2)`,
		"a\n2024-01-01\n10:30\n":                                 `line 3, column "a": "10:30" cannot be in one column with "2024-01-01"`,
		"a\n2024-01-01\nsoon\n2024-01-02\n":                      `line 3, column "a": "soon" is not a date`,
		"a\n" + strings.Repeat("2024-01-01\n", 2000) + "never\n": `line 2002, column "a": "never" is not a date`,
	} {
		checkRefuses(t, text, message)
		_, err := batched(text, 7)
		checkInputError(t, err, message)
	}
}
