package cli

import (
	"io"

	"github.com/spf13/pflag"

	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/option"
)

// refuseRepeats reports a flag that takes one value and has a second in args, where pflag would keep the last.
func refuseRepeats(flags *pflag.FlagSet, args []string) (err error) {
	scan := pflag.NewFlagSet("", pflag.ContinueOnError)
	scan.SetOutput(io.Discard)
	scan.AddFlagSet(flags)
	given := map[*pflag.Flag]string{}
	_ = scan.ParseAll(args, func(f *pflag.Flag, text string) error { // the first parse has reported any other error
		first, repeated := given[f]
		if sameSwitch := f.NoOptDefVal != "" && text == first; repeated && !option.Accumulates(f.Value) && !sameSwitch {
			err = inputerr.Errorf("--%s takes one value, and was given %q and then %q: leave one out", f.Name, first, text)
		}
		given[f] = text
		return err
	})
	return err
}
