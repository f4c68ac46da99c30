package dashboard

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/lockstep-train/lockstep/internal/store/progress"
)

func TestOnlyProbesAreOpenToAll(t *testing.T) {
	var b progress.Board
	b.Describe("salary", false)
	page := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "the page") })
	site := NewSite(&b, page, func() string { return "s3cret" })
	loopback, exposed := site.handler(false), site.handler(true)
	expect := func(h http.Handler, url, password string, status int, body string) {
		t.Helper()
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, url, nil)
		r.SetBasicAuth("", password)
		h.ServeHTTP(w, r)
		if w.Code != status || !strings.Contains(w.Body.String(), body) || w.Header().Get("X-Content-Type-Options") != "nosniff" {
			t.Errorf("%s: got %d, %v and %.200q", url, w.Code, w.Header(), w.Body)
		}
	}
	for path, body := range map[string]string{"/": "the page", "/status.json": `"phase":"reading","target":"salary"`, "/metrics": `lockstep_phase{phase="reading"} 1`} {
		expect(loopback, "http://localhost"+path, "", 200, body)
		expect(loopback, "http://example.com"+path, "", 403, "answers only")
		expect(exposed, "http://trainer"+path, "s3cret", 200, body)
		expect(exposed, "http://trainer"+path, "guess", 401, "secret")
	}
	for _, h := range []http.Handler{loopback, exposed} {
		b.Enter(progress.Reading)
		expect(h, "http://pod/healthz", "", 200, "ok")
		expect(h, "http://pod/readyz", "", 503, "not ready")
		b.Enter(progress.Waiting)
		expect(h, "http://pod/readyz", "", 200, "ok")
	}
}

func TestMetricsFollowTheStatusAndPrometheusConventions(t *testing.T) {
	var b progress.Board
	b.Enter(progress.Training)
	b.Post(progress.Pace{Step: 7, Steps: 9, Loss: 0.5, ValidationLoss: 0.6, RowsPerSecond: 100})
	b.SetWorkers(progress.Worker{ID: 3, Name: `a "host"`, State: progress.Absent, RowsPerSecond: 40})
	for _, site := range []Site{NewSite(&b, http.NotFoundHandler(), nil), new(Activity).Site(nil)} {
		if problems, err := testutil.CollectAndLint(site.collect); err != nil || len(problems) > 0 {
			t.Errorf("got %v and %v", problems, err)
		}
	}
	w := httptest.NewRecorder()
	NewSite(&b, http.NotFoundHandler(), nil).handler(false).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "http://localhost/metrics", nil))
	for _, line := range []string{
		"step 7", "loss 0.5", `phase{phase="waiting"} 1`, `workers{state="absent"} 1`,
		`member_rows_per_second{name="a \"host\"",worker="3"} 40`, `membership_events_total{kind="lost"} 0`,
	} {
		if !strings.Contains(w.Body.String(), "\nlockstep_"+line+"\n") {
			t.Errorf("there is no %s", line)
		}
	}
}

func TestAddresses(t *testing.T) {
	for text, want := range map[string]Address{"OFF": "", ":80": ":80", "[::1]:0": "[::1]:0", "8080": "bad", "host": "bad", "host:65536": "bad"} {
		got := Address("bad")
		if err := got.Set(text); got != want || (err != nil) != (want == "bad") {
			t.Errorf("%s: got %q and %v", text, got, err)
		}
	}
}
