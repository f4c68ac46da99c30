// Package console writes sentences, and a progress bar beneath them, to standard
// error. For programs that collect logs, it writes JSON instead.
package console

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
	"google.golang.org/grpc/grpclog"

	"github.com/lockstep-train/lockstep/internal/phrase"
)

// A Format is how lines are written.
type Format string

// Any format but JSON is Text.
const (
	Text Format = "text"
	JSON Format = "json" // one object on each line, as log/slog writes it
)

// CommandKey is the attribute that names the command, in the error that ends it.
const CommandKey = "command"

// Start returns the logger of a command. gRPC's own errors pass through it if it writes JSON, since they would be plain text.
func Start(format Format) *slog.Logger {
	log := slog.New(New(os.Stderr, format))
	if format == JSON {
		grpclog.SetLoggerV2(grpclog.NewLoggerV2(io.Discard, io.Discard, phrase.Lines(func(line string) { log.Info("gRPC: " + line) })))
	}
	return log
}

// A Console is a slog.Handler for what a [phrase.Logger] writes.
type Console struct {
	slog.Handler // of JSON
	format       Format

	mu       sync.Mutex
	w        io.Writer
	terminal *os.File // nil unless w is one
	bar      string   // on the screen now
	lastLine time.Time
}

// New returns a console that draws a bar if w is a terminal, and writes plain lines otherwise.
func New(w io.Writer, format Format) *Console {
	c := &Console{Handler: slog.NewJSONHandler(w, &slog.HandlerOptions{Level: slog.LevelDebug}), format: format, w: w}
	if f, ok := w.(*os.File); ok && format != JSON && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb" {
		c.terminal = f
	}
	return c
}

// Handle writes a line, or shows progress. Progress above the level Debug is final, and leaves its line on the screen.
func (c *Console) Handle(ctx context.Context, r slog.Record) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	line, bar, passing := r.Message, c.bar, r.Level == slog.LevelDebug
	r.Attrs(func(a slog.Attr) bool {
		switch a.Key {
		case phrase.ProgressKey:
			line, bar = c.progress(a.Value.Float64(), r.Message, passing), ""
		case CommandKey:
			line = a.Value.String() + ": " + line
		}
		return false
	})
	switch {
	case passing && (c.terminal != nil || line == ""):
		c.draw("", line)
		return nil
	case passing && time.Since(c.lastLine) < lineEvery:
		return nil
	case passing:
		c.lastLine = time.Now()
	}
	if c.format == JSON {
		r.Level, r.Message = max(r.Level, slog.LevelInfo), strings.TrimSpace(r.Message)
		return c.Handler.Handle(ctx, r)
	}
	c.draw(line+"\n", bar)
	return nil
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

// progress returns the line for a status, with a bar if there is a terminal and room on it.
func (c *Console) progress(share float64, status string, passing bool) string {
	line := fmt.Sprintf("%3d%% %s", int(100*share), status)
	if status == "" {
		return ""
	} else if c.terminal == nil {
		return line
	}
	columns, _, err := term.GetSize(int(c.terminal.Fd()))
	if err != nil || columns == 0 {
		columns = 80
	}
	if width := min(barWidth, columns-len(line)-4); width >= 5 {
		line = fmt.Sprintf("[%-*s] %s", width, strings.Repeat("=", int(share*float64(width))), line)
	}
	if passing { // a line that wraps cannot be rubbed out
		return line[:min(len(line), columns-1)]
	}
	return line
}
