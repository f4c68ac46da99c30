// Package inputerr marks the errors that a user can fix by changing options or
// input. Commands exit with status 2 on these and with 1 on any other.
package inputerr

import (
	"errors"
	"fmt"
)

type inputError struct{ error }

func (e inputError) Unwrap() error { return e.error }

// Errorf formats an error as fmt.Errorf does and marks it as an input error.
func Errorf(format string, args ...any) error {
	return inputError{fmt.Errorf(format, args...)}
}

// Is reports whether err, or an error that it wraps, came from Errorf.
func Is(err error) bool {
	_, ok := errors.AsType[inputError](err)
	return ok
}
