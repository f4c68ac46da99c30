package coordinator

import (
	"errors"
	"fmt"
	"sync"

	"github.com/lockstep-train/lockstep/internal/cluster/token"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/ui/dashboard"
	"github.com/lockstep-train/lockstep/internal/ui/report"
)

// openDashboard serves the board, unless that is turned off. It comes after the cluster listens, which may
// create the token, and whose ports it must not take.
func (r *run) openDashboard() (stop func(), err error) {
	o, nothing := &r.Options, func() {}
	if o.Dashboard == "" {
		return nothing, nil
	}
	// The token makes the password last over resumes. It is not looked for unless a password is needed.
	password := sync.OnceValues(func() (string, error) {
		t, err := token.Load(o.TokenFile)
		if _, missing := errors.AsType[*token.MissingError](err); missing && o.TokenFile == "" {
			return token.Random().Password(), nil
		} else if err != nil {
			return "", err
		}
		return t.Password(), nil
	})
	site := dashboard.NewSite(&r.board, report.Live(r.board.Status), func() string { text, _ := password(); return text })
	server, err := site.Serve(dashboard.Address(o.Dashboard), r.log)
	switch {
	case err != nil && o.Dashboard == dashboard.DefaultAddress: // nobody asked for it
		r.log.Printf("There is no dashboard: %v.", err)
		return nothing, nil
	case err != nil:
		return nil, inputerr.Listen(fmt.Errorf("--dashboard: %w", err))
	case !server.Exposed:
		r.log.Printf("Dashboard: %s", server.URL)
		return server.Close, nil
	}
	text, err := password()
	if err != nil {
		server.Close()
		return nil, fmt.Errorf("--dashboard needs a password beyond loopback: %w", err)
	}
	r.log.Printf("Dashboard: %s with any user name and the password %s", server.URL, text)
	return server.Close, nil
}
