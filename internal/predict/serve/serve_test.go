package serve

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/lockstep-train/lockstep/internal/cluster/token"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/internal/ui/console"
)

const (
	secret  = "0123456789abcdef"
	row     = `{"months":30,"monthly_fee":43.99,"support_calls":3,"hours_used":3,"plan":"yearly","region":"east"}`
	oneRow  = `{"rows":[` + row + `]}`
	columns = "months,monthly_fee,support_calls,hours_used,plan,region\n"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func stored(t testing.TB, version int) []byte {
	file, err := os.ReadFile(fmt.Sprintf("../../../model/testdata/version-%d.safetensors", version))
	check(t, err)
	return file
}

// defaults serve a copy of a stored model, with no token from the environment.
func defaults(t testing.TB) (o Options) {
	for _, variable := range []string{TokenVariable, token.Variable, "LOCKSTEP_TOKEN_FILE"} {
		t.Setenv(variable, "")
	}
	o.MaxBodyMiB, o.Timeout = 8, 30*time.Second
	o.Model, o.Listen = filepath.Join(t.TempDir(), "model"), "127.0.0.1:0"
	check(t, os.WriteFile(o.Model, stored(t, 2), 0o600))
	return o
}

// A rig is a server with no port, whose watcher looks only when it is told to.
type rig struct {
	*watcher
	handler http.Handler
	said    *strings.Builder
}

func newRig(t testing.TB, o Options) rig {
	var said strings.Builder
	s, err := newServer(o, phrase.Logger{To: slog.New(console.New(&said, console.Text))})
	check(t, err)
	w, err := s.load(t.Context())
	check(t, err)
	return rig{w, s.routes(), &said}
}

// ask takes a request line such as "GET /model", and headers as "Name: value".
func (r rig) ask(line, body string, headers ...string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(line, " ")
	request, answer := httptest.NewRequest(method, "http://localhost:8080"+path, strings.NewReader(body)), httptest.NewRecorder()
	for _, header := range headers {
		switch name, value, _ := strings.Cut(header, ": "); name {
		case "Host":
			request.Host = value
		case "Transfer-Encoding":
			request.ContentLength = -1
		default:
			request.Header.Set(name, value)
		}
	}
	r.handler.ServeHTTP(answer, request)
	return answer
}

func TestJSONAndCSVGiveTheSameDigits(t *testing.T) {
	const (
		csv     = columns + "30,43.99,3,3,yearly,east\n"
		one     = `{"prediction":"no","probabilities":{"no":0.67810994,"yes":0.32189006}}`
		inJSON  = `{"predictions":[` + one + "]}\n"
		inCSV   = "prediction,probability_no,probability_yes\nno,0.67810994,0.32189006\n"
		unusual = "\ufeff" + ` { "rows": [ {"id": {"a": [1]}, "REGION": "East", "pl\u0061n": "ye\u0061rly", "months": 3e1, "monthly_fee": "43,99", "support_calls": "3", "hours_used": 3.0} ] } `
	)
	r := newRig(t, defaults(t))
	for _, c := range []struct{ query, body, header, want string }{
		{"", oneRow, "Content-Type: application/json", inJSON},
		{"", unusual, "Content-Type: application/x-www-form-urlencoded", inJSON},
		{"", `{"rows":[` + row + "," + row + `]}`, "Accept: */*", `{"predictions":[` + one + "," + one + "]}\n"},
		{"", `{"rows":[]}`, "Accept: */*", `{"predictions":[]}` + "\n"},
		{"", oneRow, "Accept: text/csv", inCSV},
		{"", csv, "Content-Type: text/csv", inCSV},
		{"", strings.NewReplacer(",", ";", ".", ",", "\n", "\r\n").Replace(csv), "Accept: */*", inCSV},
		{"", csv, "Accept: application/json", inJSON},
		{"?keep=id", "id," + columns + "=A1,30,43.99,3,3,yearly,east\n", "Accept: */*", "id,prediction,probability_no,probability_yes\n'=A1,no,0.67810994,0.32189006\n"},
	} {
		answer := r.ask("POST /predict"+c.query, c.body, c.header)
		if got := answer.Body.String(); got != c.want || strings.HasPrefix(got, "{") != (answer.Header().Get("Content-Type") == jsonType) {
			t.Errorf("%s with %s: got %s as %s, want %s", c.body, c.header, got, answer.Header().Get("Content-Type"), c.want)
		}
	}

	gaps := r.ask("POST /predict", strings.NewReplacer(`"hours_used":3`, `"hours_used":null`, "east", "mars").Replace(oneRow), "Accept: text/csv")
	if want := r.ask("POST /predict", columns+"30,43.99,3,,yearly,mars\n"); gaps.Code != http.StatusOK || gaps.Body.String() != want.Body.String() || gaps.Header().Get("Lockstep-Unknown-Labels") != "1" {
		t.Errorf("a missing cell and an unknown label give %v %s, and in CSV %s", gaps.Header(), gaps.Body, want.Body)
	}
	metrics := r.ask("GET /metrics", "").Body.String()
	for _, want := range []string{`requests_total{code="200"} 11`, "rows_total 11", "unknown_labels_total 2", "request_duration_seconds_count 11"} {
		if !strings.Contains(metrics, "\nlockstep_serve_"+want+"\n") || strings.Contains(metrics, "region") {
			t.Errorf("want %s, and no column, in\n%s", want, metrics)
		}
	}
}

func TestBadRequestsAreExplained(t *testing.T) {
	o := defaults(t)
	o.MaxBodyMiB = 1
	r := newRig(t, o)
	second := func(old, with string) string {
		return `{"rows":[` + row + "," + strings.Replace(row, old, with, 1) + "]}"
	}
	const post = "POST /predict"
	for _, c := range []struct {
		line, body string
		want       httpError
	}{
		{post, second("30", `"soon"`), httpError{400, `row 2, column "months": "soon" is not a number`, 2, "months"}},
		{post, second("30", "1e999"), httpError{400, "1e999", 2, "months"}},
		{post, second("30", "NaN"), httpError{400, "as null", 2, "months"}},
		{post, second(`"east"`, "[1]"), httpError{400, "a list", 2, "region"}},
		{post, second("plan", "plna"), httpError{400, "absent", 2, "plan"}},
		{post, second("{", `{"plan":null,`), httpError{400, "twice", 2, "plan"}},
		{post, second(row, "[1,2]"), httpError{400, "object", 2, ""}},
		{post, oneRow[:19], httpError{400, "not JSON", 1, "months"}},
		{post, oneRow + oneRow, httpError{400, jsonShape, 0, ""}},
		{post, row, httpError{400, jsonShape, 0, ""}},
		{post, "[" + row + "]", httpError{400, jsonShape, 0, ""}},
		{post, "{}", httpError{400, jsonShape, 0, ""}},
		{post, "", httpError{400, "empty", 0, ""}},
		{post, columns + "1,2,3,4,a,b\n\n1,2,many,4,a,b\n", httpError{400, "line 4", 2, "support_calls"}},
		{post, "months,plan\n1,a\n", httpError{400, `no column "monthly_fee"`, 0, "monthly_fee"}},
		{post, strings.TrimSpace(columns) + "1,2,3,4,a,b", httpError{400, "--data-binary", 0, "region"}},
		{post + "?keep=plan;region", columns + "1,2,3,4,a,b\n", httpError{400, "query", 0, ""}},
		{post, "\x1f\x8b", httpError{415, "compressed", 0, ""}},
		{post, strings.Repeat(" ", 1<<20) + oneRow, httpError{413, "--max-body-mib", 0, ""}},
		{post + "?threshold=0.3", oneRow, httpError{400, "threshold", 0, ""}},
		{post + "?keep=plan", oneRow, httpError{400, "CSV", 0, ""}},
		{post + "?keep=plan,PLAN", columns + "1,2,3,4,a,b\n", httpError{400, "twice", 0, ""}},
		{"GET /predict", "", httpError{405, "POST", 0, ""}},
		{"GET /other", "", httpError{404, "/predict", 0, ""}},
	} {
		for _, framing := range []string{"Content-Length: known", "Transfer-Encoding: chunked"} {
			answer := r.ask(c.line, c.body, framing)
			var got httpError
			check(t, json.Unmarshal(answer.Body.Bytes(), &got))
			if answer.Code != c.want.status || !strings.Contains(got.Message, c.want.Message) || got.Row != c.want.Row || got.Field != c.want.Field {
				t.Errorf("%s %.200s: got %d %s, want %+v", c.line, c.body, answer.Code, answer.Body, c.want)
			}
		}
	}
	if answer := r.ask(post, columns+"1,2,3,4,a,b\n", "Content-Type: multipart/form-data; boundary=x"); answer.Code != http.StatusUnsupportedMediaType {
		t.Errorf("a form: %s", answer.Body)
	}
	if answer := r.ask(post, oneRow); answer.Code != http.StatusOK {
		t.Errorf("a good request after them: %s", answer.Body)
	}
}

func TestAnAnswerIsBoundedInSizeAndTime(t *testing.T) {
	gone, leave := context.WithCancel(t.Context())
	leave()
	for want, x := range map[string]*call{
		"would be over": {ctx: t.Context(), deadline: time.Now().Add(time.Hour), limit: 3},
		"not ready":     {ctx: t.Context(), limit: 9},
		"--timeout":     {ctx: gone, deadline: time.Now().Add(time.Hour), limit: 2 * largeBytes, answer: *bytes.NewBuffer(make([]byte, largeBytes+1))},
	} {
		if _, err := x.Write([]byte("four")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestModelIsDescribed(t *testing.T) {
	o := defaults(t)
	o.Threshold = 0.25
	got := newRig(t, o).ask("GET /model", "").Body.String()
	for _, want := range []string{`"task":"classify","classes":["no","yes"],"positive":"yes","threshold":0.25`, `{"name":"months","type":"number"}`, `{"name":"plan","type":"category","labels":["monthly","two-year","yearly"]}`} {
		if !strings.Contains(got, want) {
			t.Errorf("want %s in %s", want, got)
		}
	}
}

func TestWhoIsAnswered(t *testing.T) {
	o := defaults(t)
	open := newRig(t, o)
	t.Setenv(TokenVariable, secret)
	closed := newRig(t, o)
	for _, c := range []struct {
		rig          rig
		line, header string
		want         int
	}{
		{open, "POST /predict", "Host: 127.0.0.1:8080", 200},
		{open, "POST /predict", "Host: [::1]:8080", 200},
		{open, "GET /model", "Host: LOCALHOST", 200},
		{open, "POST /predict", "Host: rebound.example:8080", 403},
		{open, "GET /model", "Host: localhost.example", 403},
		{open, "GET /metrics", "Host: 127.0.0.1.example", 403},
		{closed, "POST /predict", "Authorization: Bearer " + secret, 200},
		{closed, "POST /predict", "Authorization: Bearer " + secret[1:], 401},
		{closed, "POST /predict", "Authorization: " + secret, 401},
		{closed, "GET /model", "Host: localhost", 401},
		{closed, "GET /", "Host: localhost", 401},
		{closed, "GET /metrics", "Host: localhost", 401},
		{closed, "GET /healthz", "Host: pod.example", 200},
		{closed, "GET /readyz", "Host: pod.example", 200},
	} {
		answer := c.rig.ask(c.line, oneRow, c.header)
		if answer.Code != c.want || strings.HasSuffix(c.line, "z") && answer.Body.String() != "ok\n" {
			t.Errorf("%s with %s: got %d %s, want %d", c.line, c.header, answer.Code, answer.Body, c.want)
		}
	}
}

func TestUnsafeOrFaultyOptionsStopTheStart(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer func() { _ = taken.Close() }()
	ended, end := context.WithCancel(t.Context())
	end()
	for want, change := range map[string]func(*Options){
		"needs a token":    func(o *Options) { o.Listen = ":0" },
		"other machines":   func(o *Options) { o.Listen = "0.0.0.0:0"; t.Setenv(token.Variable, secret) },
		"the cluster's":    func(*Options) { t.Setenv(TokenVariable, secret); t.Setenv(token.Variable, secret) },
		"short enough":     func(*Options) { t.Setenv(TokenVariable, "short") },
		"absent or empty":  func(o *Options) { o.TokenFile = o.Model + ".absent" },
		"want HOST:PORT":   func(o *Options) { o.Listen = "8080" },
		"another address":  func(o *Options) { o.Listen = taken.Addr().String() },
		"--tls-key":        func(o *Options) { o.TLSCert = o.Model },
		"--timeout":        func(o *Options) { o.Timeout = 0 },
		"--encoding":       func(o *Options) { o.Reading.Encoding = "klingon" },
		"of a run":         func(o *Options) { o.Model = t.TempDir() },
		"cannot be served": func(o *Options) { check(t, os.Truncate(o.Model, 100)) },
	} {
		o := defaults(t)
		change(&o)
		if err := Run(ended, o, phrase.Logger{}); inputerr.Is(err) == (want == "another address") || !strings.Contains(fmt.Sprint(err), want) { // a busy port may come free
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAStalledBodyTimesOutAndDoesNotHoldUpTheDrain(t *testing.T) {
	o := defaults(t)
	o.Timeout = 300 * time.Millisecond
	r := newRig(t, o)
	listener, _, err := r.listen()
	check(t, err)
	conn, err := net.Dial("tcp", listener.Addr().String())
	check(t, err)
	defer func() { _ = conn.Close() }()
	_, err = io.WriteString(conn, "POST /predict HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: 9\r\n\r\n")
	check(t, err)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	ended := make(chan error)
	go func() { ended <- r.serve(ctx, listener) }()
	answers := bufio.NewReader(conn)
	for _, want := range []int{http.StatusContinue, http.StatusRequestTimeout} {
		answer, err := http.ReadResponse(answers, nil)
		check(t, err)
		if stop(); answer.StatusCode != want {
			t.Fatalf("got %s, want %d", answer.Status, want)
		}
	}
	check(t, <-ended)
	if ready, live := r.ask("GET /readyz", ""), r.ask("GET /healthz", ""); ready.Code != http.StatusServiceUnavailable || live.Code != http.StatusOK {
		t.Errorf("while draining, /readyz gives %d and /healthz %d", ready.Code, live.Code)
	}
}

func FuzzRequest(f *testing.F) {
	f.Add(oneRow)
	f.Add(columns + "1,2,3,,a,b\n")
	r := newRig(f, defaults(f))
	f.Fuzz(func(t *testing.T, body string) {
		answer := r.ask("POST /predict", body, "Accept: application/json")
		if !json.Valid(answer.Body.Bytes()) || answer.Code >= http.StatusInternalServerError {
			t.Errorf("got %d %s", answer.Code, answer.Body)
		}
	})
}
