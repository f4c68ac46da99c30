package console

import (
	"os"
	"strings"
	"testing"
)

func TestPlainLinesAreFewAndHaveNoControlCharacters(t *testing.T) {
	var out strings.Builder
	c := New(&out)
	c.Progress(0.1, "first", false)
	c.Progress(0.2, "too soon", false)
	c.Printf("%s", Printable("a\x1b[2Jb"))
	c.Progress(1, "last", true)
	if want := " 10% first\n\"a\\x1b[2Jb\"\n100% last\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}

func TestLinesGoAboveTheBar(t *testing.T) {
	var out strings.Builder
	c := &Console{w: &out}
	c.terminal, _ = os.Open(os.DevNull) // has no size, so counts as 80 columns
	defer func() { _ = c.terminal.Close() }()
	c.Progress(0.5, "half", false)
	c.Printf("news")
	bar := "[===============               ]  50% half"
	if want := bar + "\r" + strings.Repeat(" ", len(bar)) + "\rnews\n" + bar; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}
