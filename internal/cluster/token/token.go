// Package token finds the cluster's shared secret and derives every key from it.
package token

import (
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/lockstep-train/lockstep/internal/inputerr"
)

// Variable is the environment variable that may hold the token.
const Variable = "LOCKSTEP_TOKEN"

// minLength is 96 bits of base64. Anyone who records gossip can test guesses offline.
const minLength = 16

// A Token prints as its origin, never as its secret.
type Token struct {
	secret string
	Origin string // Variable, or a file's path
}

func (t Token) String() string { return "the token from " + t.Origin }

// Reveal returns the secret, to hand to a process of our own.
func (t Token) Reveal() string { return t.secret }

// Random returns a new token of 130 bits.
func Random() Token { return Token{rand.Text(), "this run"} }

// Parse checks a token as a file or a variable holds it.
func Parse(text, origin string) (Token, error) {
	text, _, _ = transform.String(unicode.BOMOverride(transform.Nop), text) // as Windows tools save it
	t := Token{strings.TrimSpace(text), origin}
	if len(t.secret) < minLength {
		return Token{}, inputerr.Errorf("%v is short enough to guess: use at least %d random characters, such as `openssl rand -hex 16` prints", t, minLength)
	}
	return t, nil
}

// A MissingError says where a token was looked for.
type MissingError struct{ Path string }

func (e *MissingError) Error() string {
	return fmt.Sprintf("there is no token in %s, and %s is not set", e.Path, Variable)
}

// Load takes the token from file if that is given, else from the environment, else from the user's configuration.
func Load(file string) (Token, error) {
	if file == "" {
		if text := os.Getenv(Variable); text != "" {
			return Parse(text, Variable)
		}
		dir, err := os.UserConfigDir()
		if err != nil {
			return Token{}, inputerr.Errorf("there is no place for the token (%v): set %s or give --token-file", err, Variable)
		}
		file = filepath.Join(dir, "lockstep", "token")
	}
	text, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(text) == 0 { // a copy in progress starts empty
		return Token{}, inputerr.Errorf("%w", &MissingError{file})
	} else if err != nil {
		return Token{}, fmt.Errorf("reading the token: %w", inputerr.File(err))
	}
	return Parse(string(text), file)
}

// LoadOrCreate is Load, except that it makes the user's token file on first use.
func LoadOrCreate(file string) (Token, error) {
	t, err := Load(file)
	if missing, ok := errors.AsType[*MissingError](err); ok && file == "" {
		if err := create(missing.Path); err != nil {
			return Token{}, fmt.Errorf("creating a token: %w; set %s or give --token-file", inputerr.File(err), Variable)
		}
		return Load(file)
	}
	return t, err
}

// create links a finished 0600 file into place, so that readers never see half
// a token and two coordinators starting at once end up with the same one.
func create(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(filepath.Dir(path), ".token")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(f, Random().secret)
	if err = errors.Join(err, f.Sync(), f.Close()); err == nil {
		if err = os.Link(f.Name(), path); errors.Is(err, fs.ErrExist) {
			err = nil
		}
	}
	return errors.Join(err, os.Remove(f.Name()))
}

// key derives 32 bytes for one use.
func (t Token) key(use string) []byte {
	key, err := hkdf.Key(sha256.New, []byte(t.secret), []byte("lockstep"), use, 32)
	if err != nil {
		panic(err) // only for lengths that HKDF cannot give
	}
	return key
}

// GossipKey returns the AES-256 key of the gossip.
func (t Token) GossipKey() []byte { return t.key("gossip") }

// Password returns the credential for the dashboard and metrics. It may be
// printed and sent in clear, since neither the token nor its other keys follow from it.
func (t Token) Password() string { return hex.EncodeToString(t.key("dashboard")[:16]) }
