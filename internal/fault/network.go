package fault

import (
	"errors"
	"io/fs"
	"net"
)

// Network marks an error from looking up or listening on an address as an input error if the user must change the address.
// A port that is busy, or a name or an address that is not there yet, may pass on a retry, and is returned as it is.
func Network(err error) error {
	if _, malformed := errors.AsType[*net.AddrError](err); malformed || errors.Is(err, fs.ErrPermission) {
		return inputError{err}
	}
	return err
}
