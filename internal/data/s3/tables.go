package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/minio/minio-go/v7"
)

// Tables lets package table read from a Store.
type Tables struct{ store Store }

// Holds reports whether a path is an address.
func (*Tables) Holds(path string) bool { return Is(path) }

// Open starts to read an object that List has named.
func (t *Tables) Open(address string) (io.ReadCloser, error) {
	object, err := t.store.open(context.Background(), address, "")
	if errors.Is(err, fs.ErrNotExist) {
		return nil, changed(address)
	}
	return object, err
}

// List returns the size of the object at an address, or else those of all under it, by address.
func (t *Tables) List(address string) (map[string]int64, error) {
	// This asks with GET, since the answer to HEAD never says why it is a refusal.
	if object, err := t.store.open(context.Background(), address, ""); err == nil {
		_ = object.Close()    // it was not read
		if object.size != 0 { // some tools mark a directory with an empty object
			return map[string]int64{address: object.size}, nil
		}
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return t.store.list(address)
}

// list turns the pages itself. The library takes any XML or HTML with status 200, even an error, for an empty last page.
func (s *Store) list(address string) (map[string]int64, error) {
	ctx := context.Background()
	bucket, prefix, err := s.locate(ctx, address)
	if err != nil {
		return nil, err
	}
	if prefix != "" {
		prefix = Join(prefix, "")
	}
	sizes := map[string]int64{}
	for token := ""; ; {
		page, err := minio.Core{Client: s.client}.ListObjectsV2(bucket, prefix, "", token, "", 0)
		if err != nil {
			return nil, s.explain(ctx, address, err)
		} else if page.Name == "" || page.IsTruncated && page.NextContinuationToken == token {
			return nil, fmt.Errorf("%s: %s sent only part of the listing; try again later", address, s.client.EndpointURL().Host)
		}
		for _, object := range page.Contents {
			sizes[Join(scheme+bucket, object.Key)] = object.Size
		}
		if !page.IsTruncated {
			return sizes, nil
		}
		token = page.NextContinuationToken
	}
}
