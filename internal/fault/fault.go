// Package fault marks the errors that a user can mend by changing options or
// input. Commands exit with status 2 on these and with 1 on any other.
package fault

import (
	"errors"
	"fmt"
)

type inputError struct{ error }

func (e inputError) Unwrap() error { return e.error }

// Inputf formats an error as fmt.Errorf does and marks it as the input's fault.
func Inputf(format string, args ...any) error {
	return inputError{fmt.Errorf(format, args...)}
}

// IsInput reports whether err, or an error that it wraps, came from Inputf.
func IsInput(err error) bool {
	_, ok := errors.AsType[inputError](err)
	return ok
}
