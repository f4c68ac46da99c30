package s3

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"net/http"
	"os"
	"path"

	"github.com/minio/minio-go/v7"
)

// Upload replaces an object with a file, wholly or not at all.
func (s *Store) Upload(ctx context.Context, address, file string) error {
	f, err := os.Open(file)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }() // it was only read
	info, err := f.Stat()
	if err != nil {
		return err
	}
	return s.put(ctx, address, io.NewSectionReader(f, 0, info.Size()), false)
}

// Write is Upload for contents in memory. With onlyNew, an object of other contents stays and the error is
// fs.ErrExist, on servers that have conditional writes.
func (s *Store) Write(ctx context.Context, address string, contents []byte, onlyNew bool) error {
	err := s.put(ctx, address, io.NewSectionReader(bytes.NewReader(contents), 0, int64(len(contents))), onlyNew)
	if errors.Is(err, fs.ErrExist) { // after a lost reply, the library's next attempt meets the object of its first
		if found, unread := s.ReadAll(ctx, address); unread != nil || bytes.Equal(found, contents) {
			return unread
		}
	}
	return err
}

// put states the length and the checksum first, so the server keeps nothing that is short or damaged.
func (s *Store) put(ctx context.Context, address string, contents *io.SectionReader, onlyNew bool) error {
	bucket, key, err := s.locate(ctx, address)
	if err != nil {
		return err
	}
	options := minio.PutObjectOptions{ContentType: mime.TypeByExtension(path.Ext(key)), SendContentMd5: true, DisableContentSha256: true}
	if onlyNew {
		options.SetMatchETagExcept("*")
	}
	_, err = s.client.PutObject(ctx, bucket, key, io.NewSectionReader(contents, 0, contents.Size()), contents.Size(), options)
	if onlyNew {
		switch minio.ToErrorResponse(err).StatusCode {
		case http.StatusNotImplemented:
			return s.put(ctx, address, contents, false)
		case http.StatusPreconditionFailed, http.StatusConflict:
			return fmt.Errorf("%s was written by someone else meanwhile (%w)", address, fs.ErrExist)
		}
	}
	return s.explain(ctx, address, err)
}

// Remove deletes an object, if there is one.
func (s *Store) Remove(ctx context.Context, address string) error {
	bucket, key, err := s.locate(ctx, address)
	if err != nil {
		return err
	}
	return s.explain(ctx, address, s.client.RemoveObject(ctx, bucket, key, minio.RemoveObjectOptions{}))
}
