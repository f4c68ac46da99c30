package onnx

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/data/table"
)

// missingPattern matches the spellings of a missing label, which it overwrites.
func missingPattern(words []string) string {
	for i, word := range words {
		words[i] = regexp.QuoteMeta(word)
	}
	return "(?i:" + strings.Join(words, "|") + ")"
}

// An alphabet gives, for a piece of a key, the other characters that are read as that piece: "ss" has ß and ẞ.
type alphabet map[string][]rune

// longestPiece is the most characters that one is read as.
const longestPiece = 3

// alphabets are found by asking the table reader about each character, so that the two cannot disagree.
var alphabets = sync.OnceValue(func() (a struct {
	exact, folded alphabet
	padding       []rune
}) {
	a.exact, a.folded = alphabet{}, alphabet{}
	for r := range rune(0x30000) { // no later character is changed
		if unicode.Is(unicode.Unified_Ideograph, r) || !unicode.IsGraphic(r) && !unicode.In(r, unicode.Cc, unicode.Cf, unicode.Z) {
			continue
		}
		if table.CategoryValue(string(r)) == "" {
			a.padding = append(a.padding, r)
		}
		stored := table.CategoryValue("|" + string(r) + "|") // inside a label, where nothing is trimmed
		a.exact.add(stored, r)
		a.folded.add(table.Fold(stored), r)
	}
	return a
})

func (a alphabet) add(barred string, r rune) {
	if piece := barred[1 : len(barred)-1]; piece != string(r) {
		a[piece] = append(a[piece], r)
	}
}

// padded lets a pattern have around it what is trimmed from a cell.
func padded(pattern string) string {
	padding := class(alphabets().padding) + "*"
	return padding + "(?:" + pattern + ")" + padding
}

// labelPattern matches the trimmed cells that are read as one of a category's keys.
func labelPattern(m features.Match, key string) string {
	var choices []string
	for _, label := range m.Synonyms(key) {
		if table.CategoryValue(label+".0") == label {
			choices = append(choices, label+`\.0+`)
		}
		if m == features.Exact {
			choices = append(choices, alphabets().exact.pattern([]rune(label)))
			continue
		}
		folded := alphabets().folded
		pattern := folded.pattern([]rune(label + "."))
		// A key such as "etc." or "3.0" comes only from a cell that had a further full stop.
		if table.Fold(label) == label && table.CategoryValue(label) == norm.NFC.String(label) {
			pattern = folded.pattern([]rune(label)) + folded.pattern([]rune(".")) + "?"
		}
		choices = append(choices, pattern)
	}
	return either(choices)
}

// pattern matches every spelling of some text. It works by halves, between which one character may lie.
func (a alphabet) pattern(text []rune) string {
	switch len(text) {
	case 0:
		return ""
	case 1:
		return spell(append(slices.Clone(a[string(text)]), text[0]), string(text))
	}
	middle := len(text) / 2
	choices := []string{a.pattern(text[:middle]) + a.pattern(text[middle:])}
	for start := max(middle-longestPiece+1, 0); start < middle; start++ {
		for end := middle + 1; end <= min(start+longestPiece, len(text)); end++ {
			if piece := string(text[start:end]); a[piece] != nil {
				choices = append(choices, a.pattern(text[:start])+spell(a[piece], piece)+a.pattern(text[end:]))
			}
		}
	}
	return either(choices)
}

// spell matches any of the characters that are read as a piece, whether composed or not.
func spell(characters []rune, piece string) string {
	choices := []string{class(characters)}
	for _, r := range characters {
		if apart := norm.NFD.String(string(r)); utf8.RuneCountInString(apart) > 1 && apart != piece {
			choices = append(choices, regexp.QuoteMeta(apart))
		}
	}
	return either(choices)
}

func class(characters []rune) string {
	list := ""
	for _, r := range characters {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			list += string(r)
		} else {
			list += fmt.Sprintf(`\x{%x}`, r)
		}
	}
	return "[" + list + "]"
}

func either(choices []string) string {
	if len(choices) == 1 {
		return choices[0]
	}
	return "(?:" + strings.Join(choices, "|") + ")"
}
