package s3

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/lockstep-train/lockstep/internal/inputerr"
)

const (
	endpointVariable = "AWS_ENDPOINT_URL"

	// With these, a server that says nothing is given up after about a minute, however large the object.
	defaultIdleTimeout = 15 * time.Second
	attempts           = 4
)

// A Store is the server that the environment names. The zero value is ready, and looks for keys at
// its first request. It is for one goroutine at a time.
type Store struct {
	client      *minio.Client
	keys        keys
	idleTimeout time.Duration // only tests set it
}

// locate splits an address, and readies the client for its bucket.
func (s *Store) locate(ctx context.Context, address string) (bucket, key string, err error) {
	if bucket, key, err = parse(address); err != nil {
		return "", "", err
	}
	if s.client == nil {
		if err := s.connect(); err != nil {
			return "", "", fmt.Errorf("%s: %w", address, err)
		}
	}
	return bucket, key, s.findRegion(ctx, address, bucket)
}

// findRegion retries the one request that the library does not. It sends none if the region is set or already known.
func (s *Store) findRegion(ctx context.Context, address, bucket string) error {
	for attempt := 1; ; attempt++ {
		_, err := s.client.GetBucketLocation(ctx, bucket)
		if err = s.explain(ctx, address, err); err == nil || inputerr.Is(err) || ctx.Err() != nil {
			return err
		} else if attempt == attempts {
			return fmt.Errorf("%w. That request was for the bucket's region, which AWS_REGION can give instead", err)
		}
		time.Sleep(time.Duration(attempt) * minio.DefaultRetryUnit)
	}
}

// findEndpoint returns the server that the variables name, or else the profile.
func findEndpoint() (*url.URL, error) {
	text, origin := cmp.Or(os.Getenv(endpointVariable+"_S3"), os.Getenv(endpointVariable)), endpointVariable
	if text == "" {
		p, err := readProfile()
		if err != nil {
			return nil, err
		}
		text = cmp.Or(p.settings["s3.endpoint_url"], p.settings["endpoint_url"], "https://s3.amazonaws.com")
		origin = fmt.Sprintf("the endpoint_url of the profile %q", p.name)
	}
	endpoint, err := url.Parse(text)
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || endpoint.User != nil || strings.Trim(endpoint.Path, "/") != "" {
		return nil, inputerr.Errorf("%s must be https://HOST[:PORT] or http://HOST[:PORT], with no keys or bucket in it", origin)
	}
	return endpoint, nil
}

func (s *Store) connect() error {
	endpoint, err := findEndpoint()
	if err != nil {
		return err
	}
	options := &minio.Options{Secure: endpoint.Scheme == "https", Region: cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")), MaxRetries: attempts}
	if options.Transport, err = newTransport(options.Secure, cmp.Or(s.idleTimeout, defaultIdleTimeout)); err != nil {
		return err
	}
	if s.keys, err = findKeys(options.Transport); err != nil {
		return err
	}
	options.Creds = s.keys.Credentials
	if s.client, err = minio.New(endpoint.Host, options); err != nil {
		return inputerr.Errorf("%s: %w", endpointVariable, err)
	}
	s.client.SetS3EnableDualstack(false) // as Amazon's own tools; private endpoints may lack those names
	return nil
}

func newTransport(secure bool, idleTimeout time.Duration) (*http.Transport, error) {
	transport, err := minio.DefaultTransport(secure)
	if err != nil {
		return nil, err
	}
	transport.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := (&net.Dialer{Timeout: idleTimeout}).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return watchedConn{conn, idleTimeout}, nil
	}
	return transport, nil
}

// A watchedConn fails once no byte has moved, either way, for a time.
type watchedConn struct {
	net.Conn
	idleTimeout time.Duration
}

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.idleTimeout)) // Read reports a closed connection
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(c.idleTimeout))
	return c.Conn.Write(p)
}
