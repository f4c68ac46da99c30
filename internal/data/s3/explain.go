package s3

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strings"

	"github.com/minio/minio-go/v7"

	"github.com/lockstep-train/lockstep/internal/inputerr"
)

// explain says what went wrong at an address. A missing object is fs.ErrNotExist.
// An input error is never retried, so only the answers that are known to last are input errors.
func (s *Store) explain(ctx context.Context, address string, err error) error {
	if err == nil {
		return nil
	} else if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	server := s.client.EndpointURL().Host
	answer, answered := errors.AsType[minio.ErrorResponse](err)
	if !answered {
		if request, ok := errors.AsType[*url.Error](err); ok {
			err = request.Err
		}
		// Not wrapped: a connection's io.EOF must not pass for the end of an object.
		return fmt.Errorf("%s: the request to %s failed (%s); check the network and %s", address, server, err.Error(), endpointVariable)
	}
	message, _, _ := strings.Cut(answer.Message, "\n")
	said := fmt.Sprintf("%s: %.200s", answer.Code, strings.TrimSuffix(message, "."))
	move := "check AWS_REGION and " + endpointVariable
	if answer.Region != "" {
		move = "set AWS_REGION to " + answer.Region
	}

	switch status := answer.StatusCode; status {
	case http.StatusMovedPermanently, http.StatusPermanentRedirect:
		return inputerr.Errorf("%s: %s redirects to another address (%s); %s", address, server, said, move)
	case http.StatusFound, http.StatusTemporaryRedirect:
		return fmt.Errorf("%s: %s redirects for now, as it may for a new bucket (%s); try again later, or %s", address, server, said, move)
	case http.StatusForbidden, http.StatusNotFound:
		// A proxy whose server is down can answer so, and the library then makes up a code from the status.
		if answer.XMLName.Local == "" {
			return fmt.Errorf("%s: %s answered %d, but not as an S3 server does; check %s, or try again later", address, server, status, endpointVariable)
		}
	}
	switch answer.Code {
	case minio.NoSuchKey:
		return inputerr.Errorf("%s: %w at %s", address, fs.ErrNotExist, server)
	case minio.NoSuchBucket:
		return inputerr.Errorf("%s: there is no such bucket at %s; create it, or check its name and %s", address, server, endpointVariable)
	case minio.InvalidBucketName, minio.XMinioInvalidObjectName, "KeyTooLongError":
		return inputerr.Errorf("%s is not a valid address (%s)", address, said)
	case "InvalidObjectState":
		return inputerr.Errorf("%s is archived (%s); restore it, and run the command again once it can be read", address, said)
	case minio.AuthorizationHeaderMalformed, minio.InvalidRegion, "IllegalLocationConstraintException":
		return inputerr.Errorf("%s: %s refused the request (%s); %s", address, server, said, move)
	case minio.AccessDenied, "AllAccessDisabled", "InvalidAccessKeyId", "InvalidToken", "SignatureDoesNotMatch", "Unauthorized":
		if s.keys.missed != nil {
			return fmt.Errorf("%s: %s refused %s (%s). Asking for an instance's role failed: %s", address, server, s.keys.origin, said, s.keys.missed.Error())
		}
		return inputerr.Errorf("%s: %s refused %s (%s)", address, server, s.keys.origin, said)
	case "ExpiredToken", "ExpiredTokenException", "TokenRefreshRequired":
		return fmt.Errorf("%s: the token of %s has expired (%s); renew it", address, s.keys.origin, said)
	case "RequestTimeTooSkewed":
		return fmt.Errorf("%s: this machine's clock differs from that of %s (%s); correct it", address, server, said)
	}
	return fmt.Errorf("%s: %s failed (%s); try again later", address, server, said)
}
