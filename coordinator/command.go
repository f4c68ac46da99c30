package coordinator

import (
	"strings"

	"github.com/spf13/pflag"
)

// command returns the line that trains the same model, with the options that came from the environment or
// --config spelt out. It has only those that say what to read and what to train, so no address or token.
func (o *Options) command() string {
	words := []string{"coordinator"}
	add := func(f *pflag.Flag) {
		if f.NoOptDefVal != "" {
			words = append(words, "--"+f.Name+"="+f.Value.String())
		} else {
			words = append(words, "--"+f.Name, shellWord(f.Value.String()))
		}
	}
	if o.Data != "" {
		words = append(words, "--data", shellWord(o.Data))
	}
	if o.TestData != "" {
		words = append(words, "--test-data", shellWord(o.TestData))
	}
	words = append(words, "--target", shellWord(o.Settings.Target))
	reading := pflag.NewFlagSet("", pflag.ContinueOnError)
	new(o.Reading).Flags(reading)
	reading.VisitAll(func(f *pflag.Flag) {
		if f.Value.String() != "" {
			add(f)
		}
	})
	for _, f := range o.Settings.Given() {
		if f.Name != "target" {
			add(f)
		}
	}
	return strings.Join(words, " ")
}

// shellWord quotes text that a shell would split, expand or drop.
func shellWord(text string) string {
	if text != "" && strings.Trim(strings.ToLower(text), "abcdefghijklmnopqrstuvwxyz0123456789/._-,") == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
