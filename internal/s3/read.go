package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/minio/minio-go/v7"
)

// An Object is a download. If its connection breaks it goes on from the same byte, of the same version.
type Object struct {
	ctx                  context.Context
	store                *Store
	address, bucket, key string

	body       io.ReadCloser
	etag       string
	size, read int64
	failed     error
}

// Open starts to read an object. If there is none, the error is fs.ErrNotExist.
func (s *Store) Open(ctx context.Context, address string) (*Object, error) {
	bucket, key, err := s.locate(address)
	if err != nil {
		return nil, err
	}
	body, info, _, err := minio.Core{Client: s.client}.GetObject(ctx, bucket, key, minio.GetObjectOptions{})
	if err != nil {
		return nil, s.explain(ctx, address, err)
	}
	return &Object{ctx: ctx, store: s, address: address, bucket: bucket, key: key, body: body, etag: info.ETag, size: info.Size}, nil
}

// Size returns the object's length in bytes.
func (o *Object) Size() int64 { return o.size }

// Close ends the download.
func (o *Object) Close() error { return o.body.Close() }

func (o *Object) Read(p []byte) (int, error) {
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

func (o *Object) resume() error {
	_ = o.body.Close() // it has failed already
	var rest minio.GetObjectOptions
	rest.Set("Range", fmt.Sprintf("bytes=%d-", o.read))
	body, info, _, err := minio.Core{Client: o.store.client}.GetObject(o.ctx, o.bucket, o.key, rest)
	if err != nil {
		return o.store.explain(o.ctx, o.address, err)
	}
	if o.body = body; info.ETag != o.etag || info.Size != o.size-o.read {
		return fmt.Errorf("%s changed while it was being read; run the command again", o.address)
	}
	return nil
}

// ReadAll returns the whole of a small object.
func (s *Store) ReadAll(ctx context.Context, address string) ([]byte, error) {
	object, err := s.Open(ctx, address)
	if err != nil {
		return nil, err
	}
	defer func() { _ = object.Close() }() // it was only read
	return io.ReadAll(object)
}

// ReadFile is os.ReadFile for a path that may be an address.
func ReadFile(path string) ([]byte, error) {
	if !Is(path) {
		return os.ReadFile(path)
	}
	return new(Store).ReadAll(context.Background(), path)
}

// Size returns an object's length. It asks with GET, since the answer to HEAD never says why it is a refusal.
func (s *Store) Size(ctx context.Context, address string) (int64, error) {
	object, err := s.Open(ctx, address)
	if err != nil {
		return 0, err
	}
	return object.size, object.Close()
}

// Tables lets package table read from a Store.
type Tables struct{ store Store }

// Holds reports whether a path is an address.
func (*Tables) Holds(path string) bool { return Is(path) }

// Open starts to read an object.
func (t *Tables) Open(address string) (io.ReadCloser, error) {
	return t.store.Open(context.Background(), address)
}

// List returns the size of the object at an address, or else those of all under it, by address.
func (t *Tables) List(address string) (map[string]int64, error) {
	ctx, s := context.Background(), &t.store
	bucket, key, err := s.locate(address)
	if err != nil {
		return nil, err
	}
	if key != "" && !strings.HasSuffix(key, "/") {
		if size, err := s.Size(ctx, address); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		} else if size != 0 { // some tools mark a directory with an empty object
			return map[string]int64{address: size}, nil
		}
		key += "/"
	}
	sizes := map[string]int64{}
	for object := range s.client.ListObjectsIter(ctx, bucket, minio.ListObjectsOptions{Prefix: key, Recursive: true}) {
		if object.Err != nil {
			return nil, s.explain(ctx, address, object.Err)
		}
		sizes[Join(scheme+bucket, object.Key)] = object.Size
	}
	return sizes, nil
}
