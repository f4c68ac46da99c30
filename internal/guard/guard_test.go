package guard

import (
	"encoding/base64"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestWhoIsAnswered(t *testing.T) {
	basic := func(pair string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(pair)) }
	for _, c := range []struct {
		listener, secret, host, authorization string
		want                                  int
	}{
		{"127.0.0.1", "", "127.0.0.1:7940", "", 200},
		{"127.0.0.1", "", "LocalHost:9000", "", 200},
		{"127.0.0.1", "", "localhost", "", 200},
		{"::1", "", "[::1]:7940", "", 200},
		{"127.0.0.1", "", "", "", 403},
		{"127.0.0.1", "", "localhost.example.com", "", 403},
		{"127.0.0.1", "", "127.0.0.1.example.com:7940", "", 403},
		{"127.0.0.1", "s3cret", "example.com", "Bearer s3cret", 403},
		{"0.0.0.0", "s3cret", "localhost", "", 401},
		{"::", "s3cret", "trainer", "Bearer s3cre", 401},
		{"192.0.2.1", "s3cret", "trainer", basic("s3cret:"), 401},
		{"192.0.2.1", "s3cret", "trainer", "bearer s3cret", 200},
		{"192.0.2.1", "s3cret", "trainer", basic("anyone:s3cret"), 200},
		{"192.0.2.1", "", "trainer", "", 401},
		{"192.0.2.1", "", "trainer", "Bearer ", 401},
	} {
		reached := false
		h := For(&net.TCPAddr{IP: net.ParseIP(c.listener)}, func() string { return c.secret }, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached = true }))
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil)
		r.Host = c.host
		r.Header.Set("Authorization", c.authorization)
		h.ServeHTTP(w, r)
		if challenged := w.Header().Get("WWW-Authenticate") != ""; w.Code != c.want || reached != (c.want == 200) || challenged != (c.want == 401) {
			t.Errorf("%+v: got %d, reached %v, challenged %v", c, w.Code, reached, challenged)
		}
	}
}
