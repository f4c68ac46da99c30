//go:build unix

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/lockstep-train/lockstep/internal/cluster/transport"
	"github.com/lockstep-train/lockstep/nn"
)

func (p *process) prints(texts ...string) {
	p.t.Helper()
	for _, text := range texts {
		if !strings.Contains(p.stdout.String(), text) {
			p.t.Errorf("%v did not print %q:\n%s", p.cmd.Args, text, p.stdout.String())
		}
	}
}

func TestEveryCommandHasAVersionExamplesAndCompletion(t *testing.T) {
	t.Parallel()
	m := newMachine(t).with("LOCKSTEP_VERSION=1.2.3") // which is no option
	for _, command := range []string{"coordinator", "worker", "lockstep"} {
		m.run("%s --version", command).prints(command+" version ", fmt.Sprint("arithmetic ", nn.ArithmeticVersion))
		m.run("%s --help", command).prints("Examples:\n  " + command)
		m.run("%s completion bash", command).prints("__start_" + command)
		m.run("%s completion --help", command).prints("zsh", "fish")
	}
	m.run("coordinator --version").prints(fmt.Sprint("protocol ", transport.ProtocolVersion))
	m.start("worker").exits(2).says("--join")
	m.run("lockstep export --help").prints("Examples:\n  lockstep export")
}

// The last line of an answer is for the shell: 0 offers files, 4 does not, and 16 offers directories.
func TestCompletionOffersChoicesAndPathsWhereTheyFit(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	for line, want := range map[string]string{
		"coordinator __complete --recipe=":       "tabular\nquick\nplain\n:4\n",
		"coordinator __complete --data=":         ":0\n",
		"coordinator __complete --out=":          ":16\n",
		"coordinator __complete --epochs=":       ":4\n",
		"worker __complete --kernels=":           strings.Join(nn.KernelSets(), "\n") + "\n:4\n",
		"lockstep __complete predict --model=":   ":0\n",
		"lockstep __complete predict new":        ":0\n",
		"lockstep __complete predict new.csv an": ":4\n",
	} {
		if got := m.run("%s", line).stdout.String(); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
}

func TestAFlagThatTakesOneValueRefusesASecond(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	for line, flag := range map[string]string{
		"lockstep eval --model a --model=b t.csv":    "--model",
		"lockstep files put a --bytes 1 --bytes 1":   "--bytes",
		"worker --threads 1 --threads 2":             "--threads",
		"coordinator --hidden 8 --seed 1 --hidden 4": "--hidden",
		"coordinator --average --average=false":      "--average",
	} {
		m.start("%s", line).exits(2).says(flag + " takes one value")
	}
	m.write("c.yaml", "data: from-file.csv")
	m.with("LOCKSTEP_DATA=from-variable.csv").
		start("coordinator --config c.yaml --data from-flag.csv --ignore a --ignore b --overwrite --overwrite").exits(2).says("from-flag.csv")
}

func TestAFlagBeatsTheVariableOfItsAlias(t *testing.T) {
	t.Parallel()
	m := newMachine(t).with("LOCKSTEP_NO_HEADER=true")
	m.write("t.csv", "x,y\n"+strings.Repeat("1,a\n2,b\n", 20))
	m.run("coordinator --data t.csv --header yes --target y --recipe plain --epochs 1").says("Read 40 rows")
	m.run("lockstep inspect t.csv").prints("column2")
}

func TestHelpShowsNoDefaultThatTheRecipeChooses(t *testing.T) {
	t.Parallel()
	if help := newMachine(t).run("coordinator --help").stdout.String(); strings.Contains(help, "(default full)") || !strings.Contains(help, "--refit[=true|false]") {
		t.Error(help)
	}
}
