package cli

import (
	"io"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/lockstep-train/lockstep/internal/ui/console"
)

func TestTheLogFormatIsFoundDespiteOtherErrors(t *testing.T) {
	for _, c := range []struct {
		args, variable string
		want           console.Format
	}{
		{"--log-format json", "", console.JSON},
		{"--unknown 3 --log-format json", "", console.JSON},
		{"--unknown", "json", console.JSON},
		{"--unknown --log-format text", "json", console.Text},
		{"--log-format xml", "", console.Text},
	} {
		t.Setenv(Prefix+"LOG_FORMAT", c.variable)
		flags := pflag.NewFlagSet("", pflag.ContinueOnError)
		flags.SetOutput(io.Discard)
		LogFlag(flags, new(console.Format))
		_ = flags.Parse(strings.Fields(c.args))
		if got := logFormat(flags, strings.Fields(c.args)); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}
