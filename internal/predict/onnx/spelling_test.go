package onnx

import (
	"regexp"
	"strings"
	"testing"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/nn"
)

var cells = []string{
	"Sales", " sales\t", "SALES.", "sales..", "ｓａｌｅｓ", "sale", "\ufeffSales\u200b", ".", "..", "a|b", "a", "[a-z]*", "a b", "a\u00a0b", "a\nb",
	"Straße", "STRASSE", "strase", "Großstadt", "Grosßtadt", "oﬃce", "oﬀice", "OFFICE", "ffffffff", "fffffff", "İzmir", "izmir", "ΟΔΟΣ", "οδος",
	"São", "Sa\u0303o", "SA\u0303O", "Sao", "한국", "\u1112\u1161\u11ab\u1100\u116e\u11a8", "ｶﾞｽ", "ガス", "東京",
	"3", "3.0", "3.00", "3.", "3.0.", "30", "3x0", "03", "-3", "-3.0", "3.5", "3.50", "yes", "Y", "TRUE.", "1", "1.0", "no", "off", "0", "None",
	"", " ", "NA", "na", "N/A", "n.a.", "n.a", "#N/A", "#NA", "<NA>", "nan", "-NaN", "NULL", "?", `\N`, "-", "??", "nul",
}

// Go's regular expressions have the syntax of RE2, which ONNX prescribes.
func whole(pattern string) *regexp.Regexp { return regexp.MustCompile("^" + padded(pattern) + "$") }

// isKey asks the encoding itself whether a cell is read as a key.
func isKey(m features.Match, key, cell string) bool {
	e := features.Encoding{Categories: []features.Category{{Match: m, Values: []string{key}}}}
	b := e.Bind([]*table.Column{{Codes: []int32{0}, Values: []string{table.CategoryValue(cell)}}})
	row := nn.Examples{Layout: b.Layout, Cells: make([]float32, b.Layout.Width())}
	b.Encode(row.Cells, []int32{0}, []int32{0})
	return row.Cells[0] == 0
}

func TestPatternsMatchTheCellsThatPredictionDoes(t *testing.T) {
	for _, m := range []features.Match{features.Exact, features.Folded, features.YesNo} {
		for _, source := range cells {
			key := table.CategoryValue(source)
			if m != features.Exact {
				key = table.Fold(key)
			}
			if table.IsMissing(source) || !isKey(m, key, source) { // "y" is no key of yes-no
				continue
			}
			pattern := whole(labelPattern(m, key))
			for _, cell := range cells {
				if got := pattern.MatchString(cell); got != isKey(m, key, cell) {
					t.Errorf("%s: the pattern of %q says %t of %q", m, key, got, cell)
				}
			}
		}
	}
	missing := whole(missingPattern(table.MissingSpellings()))
	for _, cell := range cells {
		if got := missing.MatchString(cell); got != table.IsMissing(cell) {
			t.Errorf("the pattern of missing cells says %t of %q", got, cell)
		}
	}
}

func TestOverlappingLigaturesDoNotBlowUpAPattern(t *testing.T) {
	if size := len(labelPattern(features.Folded, strings.Repeat("f", 64))); size > patternBytes {
		t.Errorf("%d bytes", size)
	}
}
