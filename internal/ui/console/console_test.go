package console

import (
	"log/slog"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/lockstep-train/lockstep/internal/phrase"
)

func TestPlainLinesAreFewAndHaveNoControlCharacters(t *testing.T) {
	var out strings.Builder
	c := phrase.Logger{To: slog.New(New(&out, Text))}
	c.Progress(0.1, "first", false)
	c.Progress(0.2, "too soon", false)
	c.Printf("%s", phrase.Printable("a\x1b[2Jb"))
	c.Progress(1, "last", true)
	if want := " 10% first\n\"a\\x1b[2Jb\"\n100% last\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}

func TestLinesGoAboveTheBar(t *testing.T) {
	var out strings.Builder
	console := New(&out, Text)
	console.terminal, _ = os.Open(os.DevNull) // has no size, so counts as 80 columns
	defer func() { _ = console.terminal.Close() }()
	c := phrase.Logger{To: slog.New(console)}
	c.Progress(0.5, "half", false)
	c.Printf("news")
	bar := "[===============               ]  50% half"
	if want := bar + "\r" + strings.Repeat(" ", len(bar)) + "\rnews\n" + bar; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}

func TestJSONIsOneObjectOnEachLine(t *testing.T) {
	var out strings.Builder
	c := phrase.Logger{To: slog.New(New(&out, JSON))}
	c.Printf("two\nlines\n")
	c.Progress(0.5, "half", false, "step", 3)
	c.Progress(1, "", false)
	c.To.Error(os.ErrClosed.Error(), CommandKey, "worker")
	got := regexp.MustCompile(`"time":"[^"]+",`).ReplaceAllString(out.String(), "")
	if want := `{"level":"INFO","msg":"two\nlines"}
{"level":"INFO","msg":"half","progress":0.5,"step":3}
{"level":"ERROR","msg":"file already closed","command":"worker"}
`; got != want {
		t.Errorf("got:\n%s", got)
	}
}
