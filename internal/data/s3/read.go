package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"strings"

	"github.com/minio/minio-go/v7"

	"github.com/lockstep-train/lockstep/internal/inputerr"
)

// A download is of one object. If its connection breaks it goes on from the same byte, of the same version.
type download struct {
	ctx                  context.Context
	store                *Store
	address, bucket, key string

	body       io.ReadCloser
	etag       string
	size, read int64
	failed     error
}

// open starts to read an object. If there is none, the error is fs.ErrNotExist. It returns nil if the object still has the given ETag.
func (s *Store) open(ctx context.Context, address, etag string) (*download, error) {
	bucket, key, err := s.locate(ctx, address)
	if err != nil {
		return nil, err
	}
	if key == "" || strings.HasSuffix(key, "/") {
		return nil, inputerr.Errorf("%s is a prefix, and not an object (%w)", address, fs.ErrNotExist)
	}
	var options minio.GetObjectOptions
	_ = options.SetMatchETagExcept(etag) // an empty one sets no condition
	body, info, _, err := minio.Core{Client: s.client}.GetObject(ctx, bucket, key, options)
	if etag != "" && minio.ToErrorResponse(err).StatusCode == http.StatusNotModified {
		return nil, nil
	} else if err != nil {
		return nil, s.explain(ctx, address, err)
	}
	return &download{ctx: ctx, store: s, address: address, bucket: bucket, key: key, body: body, etag: info.ETag, size: info.Size}, nil
}

func (o *download) Close() error { return o.body.Close() }

func (o *download) Read(p []byte) (int, error) {
	for attempt := 1; o.failed == nil; attempt++ {
		n, err := o.body.Read(p)
		o.read += int64(n)
		switch {
		case n > 0 || err == nil: // a broken body fails again at the next call
			return n, nil
		case o.read == o.size || o.size < 0 && err == io.EOF:
			return 0, io.EOF
		case attempt == attempts:
			o.failed = o.store.explain(o.ctx, o.address, err)
		default:
			o.failed = o.resume()
		}
	}
	return 0, o.failed
}

func (o *download) resume() error {
	_ = o.body.Close() // it has failed already
	var rest minio.GetObjectOptions
	rest.Set("Range", fmt.Sprintf("bytes=%d-", o.read))
	body, info, _, err := minio.Core{Client: o.store.client}.GetObject(o.ctx, o.bucket, o.key, rest)
	if err = o.store.explain(o.ctx, o.address, err); errors.Is(err, fs.ErrNotExist) {
		return changed(o.address)
	} else if err != nil {
		return err
	}
	if o.body = body; info.ETag != o.etag || info.Size != o.size-o.read {
		return changed(o.address)
	}
	return nil
}

func changed(address string) error {
	return fmt.Errorf("%s changed while it was being read; run the command again", address)
}

// ReadAll returns the whole of a small object.
func (s *Store) ReadAll(ctx context.Context, address string) ([]byte, error) {
	contents, _, err := s.ReadNew(ctx, address, "")
	return contents, err
}

// ReadNew is ReadAll, and also returns the object's ETag. If that is still the one given, the contents are nil.
func (s *Store) ReadNew(ctx context.Context, address, etag string) ([]byte, string, error) {
	object, err := s.open(ctx, address, etag)
	if object == nil {
		return nil, etag, err
	}
	defer func() { _ = object.Close() }() // it was only read
	contents, err := io.ReadAll(object)
	return contents, object.etag, err
}

// ReadFile is os.ReadFile for a path that may be an address.
func ReadFile(path string) ([]byte, error) {
	if !Is(path) {
		return os.ReadFile(path)
	}
	return new(Store).ReadAll(context.Background(), path)
}

// Peek returns up to n of an object's first bytes.
func (s *Store) Peek(ctx context.Context, address string, n int) ([]byte, error) {
	object, err := s.open(ctx, address, "")
	if err != nil {
		return nil, err
	}
	defer func() { _ = object.Close() }() // it was only read
	return io.ReadAll(io.LimitReader(object, int64(n)))
}
