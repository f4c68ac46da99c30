// Package guard decides whom an HTTP server answers.
package guard

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// IsLoopback reports whether only this machine can reach a listener's address.
func IsLoopback(address net.Addr) bool {
	tcp, ok := address.(*net.TCPAddr)
	return ok && tcp.IP.IsLoopback()
}

// For guards what is served at a listener's address: by Host on loopback, and by Secret elsewhere.
func For(address net.Addr, secret func() string, next http.Handler) http.Handler {
	if IsLoopback(address) {
		return Host(next)
	}
	return Secret(secret, next)
}

// Host refuses requests that do not name this machine. A web site that points its own name
// at 127.0.0.1 could otherwise read the answers. Any port will do, since a tunnel changes it.
func Host(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		host := (&url.URL{Host: r.Host}).Hostname()
		if ip, _ := netip.ParseAddr(host); !ip.IsLoopback() && !strings.EqualFold(host, "localhost") {
			http.Error(w, "This server answers only to localhost, 127.0.0.1 and [::1].", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// Secret refuses requests that lack the secret, as a bearer token or as the password
// of any user, which a browser asks for. While the secret is empty it refuses all.
func Secret(secret func() string, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if want := secret(); want == "" || !equal(offered(r), want) {
			w.Header().Add("WWW-Authenticate", `Basic realm="Lockstep"`)
			w.Header().Add("WWW-Authenticate", `Bearer realm="Lockstep"`)
			http.Error(w, "Give this server's credential, as a bearer token or as the password of any user.", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func offered(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return strings.TrimSpace(token)
	}
	_, password, _ := r.BasicAuth()
	return password
}

// equal compares hashes, so that its time shows neither content nor length.
func equal(a, b string) bool {
	x, y := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(x[:], y[:]) == 1
}

// policy lets a page load only what its own server has. Charts carry their styles inline.
const policy = "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// Headers tells browsers not to keep, frame, embed or reinterpret the answers. A handler may replace any of them.
func Headers(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Cache-Control", "no-store")
		h.Set("Content-Security-Policy", policy)
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("X-Content-Type-Options", "nosniff")
		next.ServeHTTP(w, r)
	})
}
