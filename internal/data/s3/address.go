// Package s3 reads and writes objects on any S3-compatible server, which the standard AWS variables choose.
package s3

import (
	"strings"

	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/lockstep-train/lockstep/internal/inputerr"
)

const scheme = "s3://"

// Is reports whether a path is an address, as in s3://bucket/key.
func Is(path string) bool { return strings.HasPrefix(path, scheme) }

// Join returns the address of a name under a prefix.
func Join(prefix, name string) string { return strings.TrimSuffix(prefix, "/") + "/" + name }

// Check returns what is wrong with the form of an address, without a request.
func Check(address string) error {
	_, _, err := parse(address)
	return err
}

// parse takes the key as it stands, without the escapes of a URL, as other S3 tools do.
func parse(address string) (bucket, key string, err error) {
	bucket, key, _ = strings.Cut(strings.TrimPrefix(address, scheme), "/")
	switch {
	case Is(address) && !strings.Contains(bucket, ":") && s3utils.CheckValidBucketName(bucket) == nil:
		return bucket, key, nil
	case strings.Contains(address, "@"): // so it is not repeated
		return "", "", inputerr.Errorf("an s3:// address cannot hold keys: set %s and %s", idVariable, secretVariable)
	}
	return "", "", inputerr.Errorf("%s is not of the form s3://bucket/key; a server other than Amazon's goes in %s", address, endpointVariable)
}
