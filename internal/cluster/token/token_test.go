package token

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/lockstep-train/lockstep/internal/inputerr"
)

func TestSourcesInOrder(t *testing.T) {
	home := t.TempDir()
	for _, variable := range []string{"HOME", "XDG_CONFIG_HOME", "AppData"} {
		t.Setenv(variable, home)
	}
	t.Setenv(Variable, "")
	if _, err := Load(""); !errors.As(err, new(*MissingError)) {
		t.Fatalf("got %v before there is a token", err)
	}
	created, err := LoadOrCreate("")
	if again, _ := LoadOrCreate(""); err != nil || again != created {
		t.Fatalf("the token changed, or: %v", err)
	}
	if info, _ := os.Stat(created.Origin); info.Mode().Perm() != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the file has mode %v", info.Mode())
	}
	if text := fmt.Sprintf("%v %+v %s", created, &created, created); strings.Contains(text, created.Reveal()) {
		t.Error("printing a token shows it")
	}

	t.Setenv(Variable, "from-the-environment")
	file := filepath.Join(home, "other")
	if _, err := LoadOrCreate(file); !inputerr.Is(err) {
		t.Errorf("a missing --token-file gave %v", err)
	}
	if err := os.WriteFile(file, []byte("\ufeffsaved-by-a-text-editor\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for file, want := range map[string]string{"": "from-the-environment", file: "saved-by-a-text-editor"} {
		if got, err := Load(file); got.Reveal() != want {
			t.Errorf("got %q (%v), want %q", got.Reveal(), err, want)
		}
	}
}

func TestShortTokenIsRefusedUnseen(t *testing.T) {
	if _, err := Parse("hunter2", Variable); !inputerr.Is(err) || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestHandshakeNeedsTheTokenOnBothSides(t *testing.T) {
	ours, theirs := Random(), Random()
	trusting := func(c *tls.Config) *tls.Config {
		c.VerifyConnection = nil
		return c
	}
	future := ours.WorkerTLS()
	future.Time = func() time.Time { return time.Now().AddDate(100, 0, 0) }
	for name, c := range map[string]struct {
		server, client *tls.Config
		want           bool
	}{
		"both have it":            {ours.CoordinatorTLS(), ours.WorkerTLS(), true},
		"a clock is wrong":        {ours.CoordinatorTLS(), future, true},
		"false worker":            {ours.CoordinatorTLS(), trusting(theirs.WorkerTLS()), false},
		"worker with no identity": {ours.CoordinatorTLS(), &tls.Config{InsecureSkipVerify: true}, false},
		"false coordinator":       {trusting(theirs.CoordinatorTLS()), ours.WorkerTLS(), false},
	} {
		listener, err := tls.Listen("tcp", "127.0.0.1:0", c.server)
		if err != nil {
			t.Fatal(err)
		}
		go func(client *tls.Config, address net.Addr) {
			if conn, err := tls.Dial("tcp", address.String(), client); err == nil {
				_, _ = conn.Write([]byte("x"))
				_ = conn.Close()
			}
		}(c.client, listener.Addr())
		conn, err := listener.Accept()
		if err != nil {
			t.Fatal(err)
		}
		if n, err := conn.Read(make([]byte, 1)); (n == 1) != c.want {
			t.Errorf("%s: read %d bytes (%v)", name, n, err)
		}
		_, _ = conn.Close(), listener.Close()
	}
}
