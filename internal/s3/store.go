package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/lockstep-train/lockstep/internal/fault"
)

const (
	endpointVariable = "AWS_ENDPOINT_URL"

	// With these, a server that says nothing is given up after about a minute, however large the object.
	defaultPatience = 15 * time.Second
	attempts        = 4
)

// A Store is the server that the environment names. The zero value is ready, and looks for keys at
// its first request. It is for one goroutine at a time.
type Store struct {
	client   *minio.Client
	keys     string        // where they came from
	patience time.Duration // only tests set it
}

// locate splits an address, and readies the client.
func (s *Store) locate(address string) (bucket, key string, err error) {
	if bucket, key, err = parse(address); err == nil && s.client == nil {
		if err = s.connect(); err != nil {
			err = fmt.Errorf("%s: %w", address, err)
		}
	}
	return bucket, key, err
}

func (s *Store) connect() error {
	endpoint, err := url.Parse(cmp.Or(os.Getenv(endpointVariable+"_S3"), os.Getenv(endpointVariable), "https://s3.amazonaws.com"))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || endpoint.User != nil || strings.Trim(endpoint.Path, "/") != "" {
		return fault.Inputf("%s must be https://HOST[:PORT] or http://HOST[:PORT], with no keys or bucket in it", endpointVariable)
	}
	options := &minio.Options{Secure: endpoint.Scheme == "https", Region: cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")), MaxRetries: attempts}
	if options.Transport, err = newTransport(options.Secure, cmp.Or(s.patience, defaultPatience)); err != nil {
		return err
	}
	if options.Creds, s.keys, err = findKeys(options.Transport); err != nil {
		return err
	}
	if s.client, err = minio.New(endpoint.Host, options); err != nil {
		return fault.Inputf("%s: %w", endpointVariable, err)
	}
	s.client.SetS3EnableDualstack(false) // as Amazon's own tools; private endpoints may lack those names
	return nil
}

func newTransport(secure bool, patience time.Duration) (*http.Transport, error) {
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := (&net.Dialer{Timeout: patience}).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return watchedConn{conn, patience}, nil
	}
	return transport, nil
}

// A watchedConn fails once no byte has moved, either way, for a time.
type watchedConn struct {
	net.Conn
	patience time.Duration
}

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.patience)) // Read reports a closed connection
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.patience))
	return c.Conn.Write(p)
}

// explain says what went wrong at an address. A refusal is the input's fault, and an outage is not.
// A missing object is fs.ErrNotExist, and one that should not have been there is fs.ErrExist.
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
		return fmt.Errorf("%s: the connection to %s failed (%s); check the network and %s", address, server, err.Error(), endpointVariable)
	}
	message, _, _ := strings.Cut(answer.Message, "\n")
	said := fmt.Sprintf("%s: %.200s", answer.Code, strings.TrimSuffix(message, "."))
	switch status := answer.StatusCode; {
	case answer.Code == minio.NoSuchKey:
		return fault.Inputf("%s: %w at %s", address, fs.ErrNotExist, server)
	case answer.Code == minio.NoSuchBucket:
		return fault.Inputf("%s: there is no such bucket at %s; create it, or check its name and %s", address, server, endpointVariable)
	case status == http.StatusPreconditionFailed || status == http.StatusConflict:
		return fmt.Errorf("%s was written by someone else meanwhile (%w)", address, fs.ErrExist)
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		return fault.Inputf("%s: %s refused %s (%s)", address, server, s.keys, said)
	case status >= 500 || status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || answer.Code == "RequestTimeout":
		return fmt.Errorf("%s: %s failed (%s); try again later", address, server, said)
	}
	return fault.Inputf("%s: %s refused the request (%s); check the keys, AWS_REGION and %s", address, server, said, endpointVariable)
}
