package web

import (
	"encoding/base64"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/internal/ui/console"
)

func TestWhoIsAnswered(t *testing.T) {
	basic := func(pair string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(pair)) }
	local, named := Guard{}, Guard{Name: "laptop"}
	secret, unset := Guard{Secret: func() string { return "s3cret" }}, Guard{Secret: func() string { return "" }}
	for _, c := range []struct {
		guard               Guard
		host, authorization string
		want                int
	}{
		{local, "127.0.0.1:7940", "", 200},
		{local, "LocalHost:9000", "", 200},
		{local, "localhost", "", 200},
		{local, "[::1]:7940", "", 200},
		{local, "", "", 403},
		{local, "localhost.example.com", "", 403},
		{local, "127.0.0.1.example.com:7940", "", 403},
		{local, "example.com", "Bearer s3cret", 403},
		{named, "Laptop:8080", "", 200},
		{named, "laptop.example.com", "", 403},
		{secret, "localhost", "", 401},
		{secret, "trainer", "Bearer s3cre", 401},
		{secret, "trainer", "s3cret", 401},
		{secret, "trainer", basic("s3cret:"), 401},
		{secret, "trainer", "bearer s3cret", 200},
		{secret, "trainer", basic("anyone:s3cret"), 200},
		{unset, "trainer", "", 401},
		{unset, "trainer", "Bearer ", 401},
	} {
		h := Site{
			Guard: c.guard, Ready: func() bool { return false }, Metrics: prometheus.NewRegistry(),
			Pages:  http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "go_page") }),
			Refuse: func(w http.ResponseWriter, _ *http.Request, status int, _ string) { w.WriteHeader(status) },
		}.Handler()
		for path, want := range map[string]int{"/": c.want, "/metrics": c.want, "/healthz/../metrics": c.want, "/healthz": 200, "/readyz": 503} {
			w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, path, nil)
			r.Host = c.host
			r.Header.Set("Authorization", c.authorization)
			h.ServeHTTP(w, r)
			shown, challenged := strings.Contains(w.Body.String(), "go_"), w.Header().Get("WWW-Authenticate") != ""
			if w.Code != want || shown != (want == 200 && path != "/healthz") || challenged != (want == 401) {
				t.Errorf("%s for %+v: got %d, shown %v, challenged %v", path, c, w.Code, shown, challenged)
			}
		}
	}
}

func TestTheLogHasPanicsButNotStrangersHandshakes(t *testing.T) {
	var said strings.Builder
	s := httptest.NewUnstartedServer(nil)
	s.Config = NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic("a bug") }), headerTimeout, phrase.Logger{To: slog.New(console.New(&said, console.Text))})
	s.StartTLS()
	for _, client := range []*http.Client{{Transport: new(http.Transport)}, s.Client()} { // the first distrusts the certificate
		if response, err := client.Get(s.URL); err == nil {
			t.Errorf("got %s and %v", response.Status, response.Body.Close())
		}
	}
	if s.Close(); !strings.Contains(said.String(), "a bug") || strings.Contains(said.String(), "handshake error") {
		t.Errorf("the log has:\n%s", &said)
	}
}
