// Package phrase spells counts, names and tables for messages, and writes messages to a log.
package phrase

import (
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
)

// Printable quotes users' text if it holds anything that a terminal might act on.
func Printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsGraphic(r) }) {
		return strconv.QuoteToGraphic(text)
	}
	return text
}

// Count spells a number of things: "1 row", "2 rows".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// Grid aligns lines of tab-separated cells, under tabwriter's flags.
func Grid(flags uint, lines ...string) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', flags)
	_, _ = fmt.Fprintln(w, strings.Join(lines, "\n")) // a Builder cannot fail
	_ = w.Flush()
	return text.String()
}

// Some quotes the first few of a list.
func Some(values []string) string {
	const few = 5
	var quoted []string
	for _, v := range values[:min(len(values), few)] {
		quoted = append(quoted, strconv.Quote(v))
	}
	if len(values) > few {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(values)-few)
	}
	return strings.Join(quoted, ", ")
}

// ShellWord quotes text that a shell would split, expand or drop.
func ShellWord(text string) string {
	if text != "" && strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789/._-,=") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
