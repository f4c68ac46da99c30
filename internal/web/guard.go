package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// A Guard decides whom a server answers: the holders of its secret, or without one, those who
// call this machine by a local name. Anyone can claim such a name, so that suits only loopback.
type Guard struct {
	// Secret may change while the server runs. While it is empty, nobody is answered.
	Secret func() string

	// Name, if not empty, is a local name besides localhost.
	Name string
}

// admit reports whether the site's guard lets a request go on, and otherwise answers it.
func (s Site) admit(w http.ResponseWriter, r *http.Request) bool {
	if s.Guard.Secret == nil {
		if !s.Guard.isLocal(r.Host) {
			s.Refuse(w, r, http.StatusForbidden, "this server answers only to localhost and loopback addresses in the Host header")
			return false
		}
	} else if want := s.Guard.Secret(); want == "" || !equal(offered(r), want) {
		w.Header().Add("WWW-Authenticate", `Basic realm="Lockstep"`)
		w.Header().Add("WWW-Authenticate", `Bearer realm="Lockstep"`)
		s.Refuse(w, r, http.StatusUnauthorized, "send this server's secret in the header Authorization: Bearer SECRET, or as the password of any user")
		return false
	}
	return true
}

// isLocal keeps out a web site that points its own name at 127.0.0.1. Any port will do, since a tunnel changes it.
func (g Guard) isLocal(address string) bool {
	host := (&url.URL{Host: address}).Hostname()
	if strings.EqualFold(host, "localhost") || g.Name != "" && strings.EqualFold(host, g.Name) {
		return true
	}
	ip, _ := netip.ParseAddr(host) // the zero address is not loopback
	return ip.IsLoopback()
}

// offered returns a request's bearer token, or the password that a browser has asked its user for.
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
