package coordinator

import (
	"strings"

	"github.com/spf13/pflag"

	"github.com/lockstep-train/lockstep/internal/console"
)

// command returns the line that trains the same model, with the options that came from the environment or
// --config spelt out. It has only those that say what to read and what to train, so no address or token.
func (o *Options) command() string {
	words := []string{"coordinator"}
	add := func(f *pflag.Flag) {
		if f.NoOptDefVal != "" {
			words = append(words, "--"+f.Name+"="+f.Value.String())
		} else {
			words = append(words, "--"+f.Name, console.ShellWord(f.Value.String()))
		}
	}
	if o.Data != "" {
		words = append(words, "--data", console.ShellWord(o.Data))
	}
	if o.TestData != "" {
		words = append(words, "--test-data", console.ShellWord(o.TestData))
	}
	words = append(words, "--target", console.ShellWord(o.Settings.Target))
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
