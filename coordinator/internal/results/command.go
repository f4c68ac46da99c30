package results

import (
	"slices"
	"strings"

	"github.com/lockstep-train/lockstep/internal/option"
	"github.com/lockstep-train/lockstep/internal/phrase"
)

// command returns the line that trains the same model, with the options that came from the environment or
// --config spelt out. It has only those that say what to read and what to train, so no address or token.
func (r *Writer) command() string {
	words, o := []string{"coordinator"}, r.Options
	files := option.List{option.New(option.String(&o.Data), "data", ""), option.New(option.String(&o.TestData), "test-data", ""), option.New(option.String(&r.Settings.Target), "target", "")}
	reading := slices.DeleteFunc(append(files, o.Reading.List()...), func(o option.Option) bool { return o.String() == "" || o.Type() == "bool" && o.String() == "false" })
	given := slices.SortedFunc(slices.Values(r.Settings.Given()), func(a, b option.Option) int { return strings.Compare(a.Name, b.Name) })
	for _, o := range append(reading, slices.DeleteFunc(given, func(o option.Option) bool { return o.Name == "target" })...) {
		if o.Type() == "bool" {
			words = append(words, "--"+o.Name+"="+o.String())
		} else {
			words = append(words, "--"+o.Name, phrase.ShellWord(o.String()))
		}
	}
	return strings.Join(words, " ")
}
