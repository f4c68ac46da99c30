package phrase

import (
	"fmt"
	"log/slog"
	"strings"
)

// A Logger writes whole sentences to a slog.Logger. The zero Logger discards them.
type Logger struct{ To *slog.Logger }

// Printf writes a message at the level Info.
func (l Logger) Printf(format string, args ...any) {
	if l.To != nil {
		l.To.Info(fmt.Sprintf(format, args...))
	}
}

// ProgressKey is the attribute of a message from [Logger.Progress] that has the share done.
const ProgressKey = "progress"

// Progress writes an ASCII status, with the share done and further keys and values. It comes several times a
// second, so all but the final one are at the level Debug. An empty status says that the work has ended.
func (l Logger) Progress(share float64, status string, final bool, figures ...any) {
	if figures = append([]any{ProgressKey, share}, figures...); l.To != nil && final {
		l.To.Info(status, figures...)
	} else if l.To != nil {
		l.To.Debug(status, figures...)
	}
}

// Lines is the io.Writer to give a library's logger, which writes a whole entry at a time.
type Lines func(line string)

func (take Lines) Write(line []byte) (int, error) {
	take(strings.TrimSpace(string(line)))
	return len(line), nil
}
