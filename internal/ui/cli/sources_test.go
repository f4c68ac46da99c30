package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/option"
)

func complete(t *testing.T, config string, args ...string) (string, error) {
	t.Helper()
	var rate, decay float64
	var batch int
	var hidden []int
	var names []string
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.Var(option.Positive(&rate), "lr", "")
	flags.Var(option.NonNegative(&decay), "weight-decay", "")
	flags.Var(option.IntOr(&batch, 1000, "full"), "batch", "")
	flags.Var(option.Ints(&hidden, 1000), "hidden", "")
	flags.Var(option.Names(&names), "ignore", "")
	ConfigFlag(flags)
	path := filepath.Join(t.TempDir(), "c.yaml")
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := flags.Parse(append(args, "--config", path)); err != nil {
		t.Fatal(err)
	}
	err := Complete(flags)
	return fmt.Sprintf("%g %g %d %v %q", rate, decay, batch, hidden, names), err
}

func TestFlagsBeatTheEnvironmentWhichBeatsTheFile(t *testing.T) {
	t.Setenv("LOCKSTEP_LR", "2")
	t.Setenv("LOCKSTEP_WEIGHT_DECAY", "2")
	got, err := complete(t, "\ufefflr: 3\r\nweight_decay: 3\r\nbatch: 3\r\nhidden: [4, 5]\r\nignore:\r\n  - a, b\r\n  - no\r\n", "--lr", "1")
	if want := `1 2 3 [4 5] ["a, b" "no"]`; got != want || err != nil {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
	got, err = complete(t, "hidden: []\nbatch: Full", "--ignore", `a, "b,c"`, "--ignore", "d")
	if want := `2 2 0 [] ["a" "b,c" "d"]`; got != want || err != nil {
		t.Errorf("got %s (%v), want %s", got, err, want)
	}
}

func TestErrorsNameTheirSource(t *testing.T) {
	for config, want := range map[string]string{
		"lr: 1\nrate: 2":    `c.yaml, line 2: there is no option "rate"`,
		"lr: 1\nlr: 2":      `c.yaml, line 2: "lr" is set twice`,
		"\nlr: .nan":        "c.yaml, line 2: invalid value for lr: want a number above 0",
		"hidden: [4, 0]":    "c.yaml, line 1: invalid value for hidden",
		"hidden:":           "c.yaml, line 1: invalid value for hidden: it is empty",
		"lr: 1\n---\nlr: 2": "more than one document",
		"lr: {a: 1}":        "c.yaml, line 1: invalid value for lr",
		"just some words":   `c.yaml, line 1: want lines of the form "option: value"`,
		"lr: [":             "c.yaml: yaml: line 1",
	} {
		if _, err := complete(t, config); !inputerr.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", config, err, want)
		}
	}
	t.Setenv("LOCKSTEP_BATCH", "0")
	if _, err := complete(t, ""); !inputerr.Is(err) || !strings.Contains(err.Error(), "LOCKSTEP_BATCH") {
		t.Errorf("got %v, want the variable named", err)
	}
}
