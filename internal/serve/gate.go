package serve

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"strings"

	"github.com/lockstep-train/lockstep/internal/fault"
	"github.com/lockstep-train/lockstep/internal/token"
)

// TokenVariable is the environment variable that may hold the bearer token.
const TokenVariable = "LOCKSTEP_API_TOKEN"

// A gate decides who is answered: the holders of its token, or without one, those who call this machine by a local name.
type gate struct {
	digest []byte // of the token, so that a comparison's time tells nothing, not even its length
	name   string // the host of --listen
}

func newGate(file string) (g gate, err error) {
	var t token.Token
	switch text := os.Getenv(TokenVariable); {
	case file != "":
		if t, err = token.Load(file); errors.As(err, new(*token.MissingError)) {
			err = fault.Inputf("--api-token-file %s is absent or empty", file)
		}
	case text != "":
		t, err = token.Parse(text, TokenVariable)
	default:
		return g, nil
	}
	if err != nil {
		return g, err
	}
	if cluster, err := token.Load(os.Getenv("LOCKSTEP_TOKEN_FILE")); err == nil && cluster.Reveal() == t.Reveal() {
		return g, fault.Inputf("%v is the cluster's, with which a client could read the training data: give the server one of its own", t)
	}
	return gate{digest: digest(t.Reveal())}, nil
}

func digest(secret string) []byte {
	sum := sha256.Sum256([]byte(secret))
	return sum[:]
}

func (g *gate) open() bool { return g.digest == nil }

// checkHost stops a web page from reaching an open server through a name of its own that it points at loopback.
func (g *gate) checkHost(r *http.Request) error {
	if !g.open() {
		return nil
	}
	host := (&url.URL{Host: r.Host}).Hostname()
	if ip, err := netip.ParseAddr(host); err == nil && ip.IsLoopback() || strings.EqualFold(host, "localhost") || strings.EqualFold(host, g.name) {
		return nil
	}
	return refuse(http.StatusForbidden, "without a token, this server answers only to localhost and loopback addresses in the Host header")
}

func (g *gate) checkToken(r *http.Request) error {
	if g.open() {
		return nil
	}
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(digest(strings.TrimSpace(secret)), g.digest) == 1 {
		return nil
	}
	return refuse(http.StatusUnauthorized, "send the server's token in the header Authorization: Bearer TOKEN")
}
