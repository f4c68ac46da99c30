package console

import "strings"

// Lines is the io.Writer to give a library's logger, which writes a whole entry at a time.
type Lines func(line string)

func (take Lines) Write(line []byte) (int, error) {
	take(strings.TrimSpace(string(line)))
	return len(line), nil
}
