// Package console writes sentences, and a progress bar beneath them, to standard
// error. For programs that collect logs, it writes JSON instead.
package console

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

// A Format is how lines are written.
type Format string

// Any format but JSON is Text.
const (
	Text Format = "text"
	JSON Format = "json" // one object on each line, as log/slog writes it
)

// A Console is safe for concurrent use.
type Console struct {
	Format Format // set before the first line, if at all

	json     *slog.Logger
	mu       sync.Mutex
	w        io.Writer
	terminal *os.File // nil unless w is one
	bar      string   // on the screen now
	lastLine time.Time
}

// New returns a console that draws a bar if w is a terminal, and writes plain lines otherwise.
func New(w io.Writer) *Console {
	c := &Console{w: w, json: slog.New(slog.NewJSONHandler(w, nil))}
	if f, ok := w.(*os.File); ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" {
		c.terminal = f
	}
	return c
}

// Printf writes a line.
func (c *Console) Printf(format string, args ...any) {
	if c.Format == JSON {
		c.json.Info(strings.TrimSpace(fmt.Sprintf(format, args...)))
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.draw(fmt.Sprintf(format+"\n", args...), c.bar)
}

// Error writes the error that ends a command.
func (c *Console) Error(command string, err error) {
	if c.Format == JSON {
		c.json.Error(err.Error(), "command", command)
		return
	}
	c.Printf("%s: %v", command, err)
}

// draw rubs out the bar with spaces, which every terminal understands. A run outlives its log, so errors are dropped.
func (c *Console) draw(lines, bar string) {
	if c.bar != "" {
		lines = "\r" + strings.Repeat(" ", len(c.bar)) + "\r" + lines
	}
	c.bar = bar
	_, _ = io.WriteString(c.w, lines+bar)
}

const (
	lineEvery = 2 * time.Second // keeps a log readable
	barWidth  = 30
)

// Progress shows the share done and an ASCII status. The final call leaves its line on the screen.
// Figures are keys and values, which JSON has beside the status.
func (c *Console) Progress(share float64, status string, final bool, figures ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	line := fmt.Sprintf("%3d%% %s", int(100*share), status)
	if c.terminal != nil && c.Format != JSON {
		columns, _, err := term.GetSize(int(c.terminal.Fd()))
		if err != nil || columns == 0 {
			columns = 80
		}
		if width := min(barWidth, columns-len(line)-4); width >= 5 {
			line = fmt.Sprintf("[%-*s] %s", width, strings.Repeat("=", int(share*float64(width))), line)
		}
		if !final {
			c.draw("", line[:min(len(line), columns-1)])
			return
		}
	}
	if !final && time.Since(c.lastLine) < lineEvery {
		return
	}
	if c.lastLine = time.Now(); c.Format == JSON {
		c.json.Info(status, append([]any{"progress", share}, figures...)...)
	} else {
		c.draw(line+"\n", "")
	}
}

// Clear removes the bar.
func (c *Console) Clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.draw("", "")
}
