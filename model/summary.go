package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep-train/lockstep/internal/data/features"
	"github.com/lockstep-train/lockstep/internal/phrase"
)

// Summary describes the target, the network and the columns that the model needs.
func (m *Model) Summary() string {
	var text strings.Builder
	target := m.Encoding.Target
	if target.Classes == nil {
		fmt.Fprintf(&text, "Predicts the amount %q, whose training mean is %.6g.\n", target.Name, target.Center)
	} else {
		fmt.Fprintf(&text, "Predicts the class %q: %s.\n", target.Name, phrase.Some(target.Classes))
	}
	for _, n := range m.Networks {
		fmt.Fprintf(&text, "Network of widths %v, %s hidden units, %s output, %s.\n", n.Widths, n.Hidden, n.Output, phrase.Count(n.Parameters(), "parameter"))
	}
	text.WriteString("\n")

	lines := []string{"column\ttype\tencoding"}
	flag := map[bool]string{true: "; flagged when missing"}
	for i, n := range m.Encoding.Numbers {
		kind := "number"
		if n.Part != "" {
			kind = "time: " + phrase.Printable(string(n.Part))
		}
		linear := ""
		if target.Linear != nil && slices.ContainsFunc(target.Linear.Terms, func(t features.Term) bool { return t.Number == i }) {
			linear = "; also on the linear path"
		}
		lines = append(lines, fmt.Sprintf("%s\t%s\tcenter %.6g, scale %.6g, fill %.6g, %s%s%s",
			phrase.Printable(n.Name), kind, n.Center, n.Scale, n.Fill, phrase.Count(max(len(n.Edges)-1, 0), "bin"), flag[n.Flag], linear))
	}
	how := map[bool]string{false: "one-hot", true: "embedding"}
	for _, c := range m.Encoding.Categories {
		lines = append(lines, fmt.Sprintf("%s\tcategory\t%s of %s%s", phrase.Printable(c.Name), how[c.Embedded], phrase.Some(c.Values), flag[c.Flag]))
	}
	return text.String() + phrase.Grid(0, lines...)
}
