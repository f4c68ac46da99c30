package serve

import (
	"errors"
	"os"

	"github.com/lockstep-train/lockstep/internal/cluster/token"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/web"
)

// TokenVariable is the environment variable that may hold the bearer token.
const TokenVariable = "LOCKSTEP_API_TOKEN"

// newGuard asks for the token in a file or the environment, if there is one.
func newGuard(file string) (g web.Guard, err error) {
	var t token.Token
	switch text := os.Getenv(TokenVariable); {
	case file != "":
		if t, err = token.Load(file); errors.As(err, new(*token.MissingError)) {
			err = inputerr.Errorf("--api-token-file %s is absent or empty", file)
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
		return g, inputerr.Errorf("%v is the cluster's, with which a client could read the training data: give the server one of its own", t)
	}
	return web.Guard{Secret: t.Reveal}, nil
}
