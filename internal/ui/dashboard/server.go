package dashboard

import (
	"errors"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/internal/web"
)

// DefaultAddress is below the cluster's ports, since a second cluster is likely to take those above.
const DefaultAddress = "127.0.0.1:7940"

// An Address is HOST:PORT, or empty for no server. It is a flag value, for which "off" is the empty one.
type Address string

// Set parses HOST:PORT, :PORT for every interface, or off.
func (a *Address) Set(text string) error {
	if text = strings.TrimSpace(text); strings.EqualFold(text, "off") {
		*a = ""
		return nil
	}
	_, port, _ := net.SplitHostPort(text)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return errors.New("want HOST:PORT, such as 127.0.0.1:8080, or off")
	}
	*a = Address(text)
	return nil
}

func (a *Address) String() string { return string(*a) }

// Type names the value in help.
func (*Address) Type() string { return "HOST:PORT|off" }

// A Server serves a Site.
type Server struct {
	URL     string // of its root
	Exposed bool   // other machines may reach it, so it asks for the password

	server   *http.Server
	listener net.Listener
}

// timeout bounds a request. Every answer is small and at hand.
const timeout = 10 * time.Second

// Serve starts a server. If it cannot have the port, it takes a free one on the same host and says so.
func (s Site) Serve(address Address, log phrase.Logger) (*Server, error) {
	listener, err := net.Listen("tcp", string(address))
	if err != nil {
		host, _, _ := net.SplitHostPort(string(address))
		var again error
		if listener, again = net.Listen("tcp", net.JoinHostPort(host, "0")); again != nil {
			return nil, err
		}
		log.Printf("Taking a free port in place of %s (%v).", address, errors.Unwrap(err))
	}
	bound := listener.Addr().(*net.TCPAddr)
	exposed := !bound.IP.IsLoopback()
	server := web.NewServer(s.handler(exposed), timeout, log)
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Printf("No longer serving on %v: %v.", bound, err)
		}
	}()
	return &Server{URL: rootURL(bound), Exposed: exposed, server: server, listener: listener}, nil
}

func rootURL(address *net.TCPAddr) string {
	host := address.IP.String()
	if name, err := os.Hostname(); err == nil && address.IP.IsUnspecified() {
		host = name
	}
	return "http://" + net.JoinHostPort(host, strconv.Itoa(address.Port)) + "/"
}

// Close drops every connection at once, so that no reader holds up the exit.
func (s *Server) Close() {
	_, _ = s.server.Close(), s.listener.Close() // the server has the listener only once its goroutine has run
}
