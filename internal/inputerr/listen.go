package inputerr

import (
	"errors"
	"syscall"
)

// Listen marks an error from opening a port as an input error if the address is not this machine's, or the
// port is forbidden. Any other, such as a busy port or a name that does not resolve yet, is returned as it is.
func Listen(err error) error {
	if errors.Is(err, syscall.EADDRNOTAVAIL) || errors.Is(err, syscall.EACCES) {
		return inputError{err}
	}
	return err
}
