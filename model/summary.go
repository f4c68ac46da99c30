package model

import (
	"fmt"
	"strings"

	"github.com/lockstep-train/lockstep/internal/console"
)

// Summary describes the target, the network and the columns that the model needs.
func (m *Model) Summary() string {
	var text strings.Builder
	target, net := m.Encoding.Target, m.Network
	if target.Classes == nil {
		fmt.Fprintf(&text, "Predicts the amount %q, whose training mean is %.6g.\n", target.Name, target.Center)
	} else {
		fmt.Fprintf(&text, "Predicts the class %q: %s.\n", target.Name, console.Some(target.Classes))
	}
	fmt.Fprintf(&text, "Network of widths %v, %s hidden units, %s output, %s.\n\n", net.Widths, net.Hidden, net.Output, console.Count(net.Parameters(), "parameter"))

	lines := []string{"column\ttype\tencoding"}
	flag := map[bool]string{true: "; flagged when missing"}
	for _, n := range m.Encoding.Numbers {
		kind := "number"
		if n.Part != "" {
			kind = "time: " + console.Printable(string(n.Part))
		}
		lines = append(lines, fmt.Sprintf("%s\t%s\tcenter %.6g, scale %.6g, fill %.6g, %s%s",
			console.Printable(n.Name), kind, n.Center, n.Scale, n.Fill, console.Count(max(len(n.Edges)-1, 0), "bin"), flag[n.Flag]))
	}
	for _, c := range m.Encoding.Categories {
		lines = append(lines, fmt.Sprintf("%s\tcategory\tone-hot of %s%s", console.Printable(c.Name), console.Some(c.Values), flag[c.Flag]))
	}
	return text.String() + console.Grid(0, lines...)
}
