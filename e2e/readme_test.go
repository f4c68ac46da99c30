//go:build unix

package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/lockstep-train/lockstep/internal/fixtures"
)

// readmeCommands returns the lines of the README's shell blocks, up to those for a cluster.
func readmeCommands(t *testing.T) (commands []string) {
	text, err := os.ReadFile("../README.md")
	check(t, err)
	start, _, found := strings.Cut(string(text), "\nOn a cluster:")
	if !found {
		t.Fatal("the README has no part for a cluster, at which to stop")
	}
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(start, -1) {
		commands = append(commands, lines(block[1])...)
	}
	return commands
}

// hrTable returns the table that the README names, or without the fixtures one with its columns.
func hrTable(t *testing.T) string {
	if os.Getenv("LOCKSTEP_FIXTURES") != "" {
		packed, err := os.ReadFile(fixtures.Path(t, "raw/HR_comma_sep.csv.gz"))
		check(t, err)
		reader, err := gzip.NewReader(bytes.NewReader(packed))
		check(t, err)
		text, err := io.ReadAll(reader)
		check(t, err)
		return string(text)
	}
	var text strings.Builder
	text.WriteString("satisfaction_level,last_evaluation,number_project,average_montly_hours,time_spend_company,Work_accident,left,promotion_last_5years,sales,salary\n")
	r := rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		satisfaction, left := r.Float64(), 0
		if satisfaction < r.Float64()/2 {
			left = 1
		}
		fmt.Fprintf(&text, "%.2f,%.2f,%d,%d,%d,%d,%d,%d,%s,%s\n", satisfaction, r.Float64(), 2+r.IntN(6), 100+r.IntN(200), 2+r.IntN(9),
			r.IntN(2), left, r.IntN(2), []string{"sales", "IT", "support"}[r.IntN(3)], []string{"low", "medium", "high"}[r.IntN(3)])
	}
	return text.String()
}

// shell starts a line of shell. It takes the shell's place, so that signals reach it.
func (m machine) shell(line string) *process {
	m.t.Helper()
	m.wrapper = []string{"sh", "-c", "exec " + line} // what start adds is only the shell's $0
	return m.start("sh")
}

// The lines run as written. The environment only shortens the training, and moves ports and files out of others' way.
func TestTheReadmeLeadsFromATableToOnePredictionEverywhere(t *testing.T) {
	if racing {
		t.Skip("the README builds its own commands, without the race detector")
	}
	t.Parallel()
	clone, err := filepath.Abs("..")
	check(t, err)
	m := newMachine(t)
	m.write("HR_comma_sep.csv", hrTable(t))
	check(t, os.Symlink(filepath.Join(clone, "examples"), m.path("examples")))
	check(t, os.Mkdir(m.path("bin"), 0o700))
	for _, command := range []string{"coordinator", "worker", "lockstep"} {
		_ = os.Link(filepath.Join(bin, command), m.path("bin/"+command)) // go install then links only what is stale or absent
	}
	settings := []string{"PATH=" + m.path("bin") + ":" + os.Getenv("PATH"), "LOCKSTEP_EPOCHS=2", "LOCKSTEP_DASHBOARD=127.0.0.1:0"}
	m = m.with(settings...)
	inClone := machine{t: t, home: clone, env: os.Environ()}.with(settings...).with("GOBIN="+m.path("bin"), "LOCKSTEP_OUT="+m.path("sample"))

	python := os.Getenv("LOCKSTEP_PYTHON")
	_, noCurl := exec.LookPath("curl")
	var server *process
	var address string
	printed := map[string]string{} // by the start of the line
	for _, line := range readmeCommands(t) {
		words := strings.Fields(line)
		switch {
		case strings.HasPrefix(line, "go test"), words[0] == "python" && python == "", words[0] == "curl" && noCurl != nil:
			t.Logf("not run: %s", line)
		case words[0] == "go":
			inClone.shell(line).exits(0)
		case strings.HasSuffix(line, "&"):
			server, address = m.with("LOCKSTEP_LISTEN=127.0.0.1:0").shell(strings.TrimSuffix(line, "&")).serving()
		case words[0] == "curl":
			port := regexp.MustCompile(`localhost(:\d+)/`).FindStringSubmatch(line)
			if port == nil || server == nil {
				t.Fatalf("there is no local server for %s", line)
			}
			m.run("lockstep serve --help").prints(`(default "127.0.0.1` + port[1] + `")`)
			m.write(".curlrc", "connect-to = \"::"+address+"\"\n")
			printed["curl"] = m.with("CURL_HOME=" + m.home).shell(line).exits(0).stdout.String()
		case words[0] == "python":
			printed["python"] = m.shell(`"` + python + `"` + strings.TrimPrefix(line, "python")).exits(0).stdout.String()
		default:
			printed[words[0]+" "+words[1]] = m.shell(line).exits(0).stdout.String()
		}
	}
	if server == nil {
		t.Fatal("the README starts no server")
	}
	server.signal(syscall.SIGTERM).exits(0)
	m.reports("sample", "the synthetic sample")
	m.reports("run", "Predicting left", "It leans most on")

	want := printed["lockstep predict"]
	if !strings.HasPrefix(want, "prediction,probability_0,probability_1\n") || len(lines(want)) != len(lines(m.read("new.csv"))) {
		t.Fatalf("predict gives\n%s", want)
	}
	if noCurl == nil && printed["curl"] != want {
		t.Errorf("curl gives\n%s\nand predict\n%s", printed["curl"], want)
	}
	if python != "" {
		m.agree(m.path("run/model.safetensors"), printed["python"], want)
	}
}
