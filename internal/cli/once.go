package cli

import (
	"fmt"

	"github.com/spf13/pflag"
)

// once is a flag's value that refuses a second that differs, where pflag would silently keep the last.
type once struct {
	pflag.Value
	first *string
}

func (o *once) Set(text string) error {
	if o.first != nil && *o.first != text {
		return fmt.Errorf("it takes one value, and already has %q", *o.first)
	}
	o.first = &text
	return o.Value.Set(text)
}

// refuseRepeats leaves alone only the lists of names, which a repeat adds to.
func refuseRepeats(flags *pflag.FlagSet) {
	flags.VisitAll(func(f *pflag.Flag) {
		if _, isList := f.Value.(value[[]string]); !isList {
			f.Value = &once{Value: f.Value}
		}
	})
}
