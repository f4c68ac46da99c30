package table

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestParseNumberHasTheBitsOfStrconv(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	texts := []string{"-0", "-0.0", ".5", "5.", "+1", "1e-400", "999999999999999", "9007199254740993", "1.7976931348623157e308"}
	for range 100_000 {
		digits := strconv.FormatUint(random.Uint64()>>random.IntN(64), 10)
		cut := random.IntN(len(digits) + 1)
		texts = append(texts, "-"[:random.IntN(2)]+digits[:cut]+"."+digits[cut:], digits)
	}
	known := new(numberCache)
	for _, text := range texts {
		got, ok := ParseNumber(text)
		c := cells{text: text + "123456789", bounds: []int32{-1, int32(len(text))}, stride: 1, rows: 1, mark: point}
		var p piece
		if p.readNumbers(&c, known); math.Float64bits(p.numbers[0]) != math.Float64bits(got) {
			t.Fatalf("%q is %v in a column, but %v alone", text, p.numbers[0], got)
		}
		if want := must(strconv.ParseFloat(text, 64)); !ok || math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("ParseNumber(%q) = %v, %v; want %v", text, got, ok, want)
		}
	}
}

func TestParseNumberRefuses(t *testing.T) {
	for _, text := range []string{"", "-", ".", "-.", "--1", "1.2.3", "1,5", "1e", "e1", "nan", "inf", "1e999", "0x1p3", "1_000", "1 2", "1-2", "1:", "1é", "1\x002"} {
		if got, ok := ParseNumber(text); ok {
			t.Errorf("ParseNumber(%q) = %v", text, got)
		}
		c := cells{text: text + "123456789", bounds: []int32{-1, int32(len(text))}, stride: 1, mark: point}
		if c.parseWords(make([]float64, 1), 0, new(numberCache)) != 0 {
			t.Errorf("parseWords reads %q", text)
		}
	}
}

func TestCategoryValue(t *testing.T) {
	for text, want := range map[string]string{
		"  a  ": "a", "3.0": "3", "-3.00": "-3", "007": "007", "30": "30", "3.": "3.", "3.10": "3.10",
		".0": ".0", "v1.0": "v1.0", "1.0.0": "1.0.0", "e\u0301": "é", "a\u00a0b": "a b",
	} {
		if got := CategoryValue(text); got != want {
			t.Errorf("CategoryValue(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestIsMissing(t *testing.T) {
	for text, want := range map[string]bool{"": true, "  n/A  ": true, "NULL": true, "nan": true, "None": false, "0": false, "-": false} {
		if IsMissing(text) != want {
			t.Errorf("IsMissing(%q) = %v", text, !want)
		}
	}
}
