//go:build unix

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/lockstep-train/lockstep/internal/data/sample"
)

// serve starts a server on a free port, and returns its address.
func (m machine) serve(options string) (*process, string) {
	m.t.Helper()
	return m.start("lockstep serve --listen 127.0.0.1:0 %s", options).serving()
}

// serving waits for a server's address.
func (p *process) serving() (*process, string) {
	p.t.Helper()
	p.says(" at http://")
	return p, regexp.MustCompile(` at http://([0-9.:]+)`).FindStringSubmatch(p.stderr.String())[1]
}

func (m machine) storedModel(name string, version int) {
	file, err := os.ReadFile(fmt.Sprintf("../model/testdata/version-%d.safetensors", version))
	check(m.t, err)
	m.write(name, string(file))
}

func answerOf(t *testing.T, response *http.Response, err error) string {
	t.Helper()
	check(t, err)
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	check(t, err)
	if response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s", response.Status, text)
	}
	return string(text)
}

func TestServeAnswersAsPredictThroughANewModelAndSIGTERM(t *testing.T) {
	m, rows := newMachine(t), string(sample.CSV(200))
	m.write("t.csv", rows)
	m.storedModel("m", 1)
	m.storedModel("next", 2)
	server, address := m.serve("--model m --threshold 0.4")
	predict := func() string { return m.run("lockstep predict --model m --threshold 0.4 t.csv").stdout.String() }
	response, err := http.Post("http://"+address+"/predict", "text/csv", strings.NewReader(rows))
	first := answerOf(t, response, err)
	if want := predict(); first != want {
		t.Errorf("serve gives\n%s\nand predict\n%s", first, want)
	}
	check(t, os.Rename(m.path("next"), m.path("m")))
	server.says("now serving")

	// The server asks for the body once the request has begun.
	conn, err := net.Dial("tcp", address)
	check(t, err)
	defer func() { _ = conn.Close() }()
	_, err = fmt.Fprintf(conn, "POST /predict HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", len(rows))
	check(t, err)
	answers := bufio.NewReader(conn)
	_, err = http.ReadResponse(answers, nil)
	check(t, err)
	server.signal(syscall.SIGTERM).says("Draining")
	_, err = io.WriteString(conn, rows)
	check(t, err)
	response, err = http.ReadResponse(answers, nil)
	if got := answerOf(t, response, err); got == first || got != predict() {
		t.Errorf("the new model's answer is\n%s", got)
	}
	server.exits(0)
}

func TestThresholdDecidesPredictAndEvalAlike(t *testing.T) {
	m := newMachine(t)
	m.write("t.csv", string(sample.CSV(300)))
	m.storedModel("m", 2)
	predictions := lines(m.run("lockstep predict --model m t.csv --threshold 0.3 --keep %s", sample.Target).says(`"yes"`).stdout.String())[1:]
	right := 0.0
	for _, line := range predictions {
		cells := strings.Split(line, ",")
		if cells[1] == "yes" != (decode[float64](t, cells[3]) >= 0.3) {
			t.Fatalf("at the threshold 0.3: %s", line)
		} else if cells[0] == cells[1] {
			right++
		}
	}
	eval := func(options string) scores {
		return decode[scores](t, m.run("lockstep eval --json --model m t.csv %s", options).stdout.String())
	}
	if plain, at := eval(""), eval("--threshold 0.3"); at.Accuracy != right/300 || at.Accuracy == plain.Accuracy || at.AUC != plain.AUC || at.Baseline.Accuracy != plain.Baseline.Accuracy {
		t.Errorf("predict is right in %g rows; eval gives %+v, and %+v without the threshold", right, at, plain)
	}
	m.start("lockstep predict --model m t.csv --threshold 30").exits(2).says("above 0 and below 1")
	m.start("lockstep serve").exits(2).says("--model")
}
