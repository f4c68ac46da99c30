package s3

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/lockstep-train/lockstep/internal/fault"
)

// These servers misbehave in ways that a real one cannot be asked to. Package e2e tests against a real one.
func storeAt(t *testing.T, handler http.HandlerFunc) *Store {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	for name, value := range map[string]string{
		idVariable: "id", secretVariable: "secret", "AWS_SESSION_TOKEN": "token", "AWS_REGION": "eu-west-3",
		endpointVariable: server.URL, endpointVariable + "_S3": "", "AWS_EC2_METADATA_DISABLED": "true",
	} {
		t.Setenv(name, value)
	}
	return &Store{}
}

func TestABrokenDownloadGoesOnUnlessTheObjectHasChanged(t *testing.T) {
	const text = "0123456789abcdefghijklmnopqrstuvwxyz"
	for _, changing := range []bool{false, true} {
		s := storeAt(t, func(w http.ResponseWriter, r *http.Request) {
			from, version := 0, 0
			_, _ = fmt.Sscanf(r.Header.Get("Range"), "bytes=%d-", &from)
			if changing {
				version = from
			}
			w.Header().Set("ETag", fmt.Sprint(version))
			w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
			w.Header().Set("Content-Length", fmt.Sprint(len(text)-from))
			_, _ = io.WriteString(w, text[from:min(from+5, len(text))])
		})
		got, err := s.ReadAll(t.Context(), "s3://bucket/key")
		if changing && !strings.Contains(fmt.Sprint(err), "s3://bucket/key changed") || !changing && (err != nil || string(got) != text) {
			t.Errorf("changing %v: got %q, %v", changing, got, err)
		}
	}
}

func TestASilentServerIsGivenUpAndIsNotTheInputsFault(t *testing.T) {
	var requests atomic.Int32
	s := storeAt(t, func(_ http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		<-r.Context().Done()
	})
	s.patience = 50 * time.Millisecond
	_, err := s.ReadAll(t.Context(), "s3://bucket/key")
	if !strings.Contains(fmt.Sprint(err), "timeout") || fault.IsInput(err) || requests.Load() > attempts {
		t.Errorf("got %v after %d requests", err, requests.Load())
	}
}

func TestAServerWithoutConditionalWritesIsWrittenTo(t *testing.T) {
	var stored atomic.Value
	s := storeAt(t, func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.Header.Get("If-None-Match") != "" {
			w.WriteHeader(http.StatusNotImplemented)
		} else if r.Header.Get("X-Amz-Security-Token") == "token" && strings.Contains(r.Header.Get("Authorization"), "/eu-west-3/") {
			stored.Store(string(body))
		}
	})
	if err := s.Write(t.Context(), "s3://bucket/key", []byte("text"), true); err != nil || stored.Load() != "text" {
		t.Errorf("stored %v, %v", stored.Load(), err)
	}
}

func TestMisplacedKeysAreRefusedAndNotRepeated(t *testing.T) {
	s := storeAt(t, func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") })
	refused := func(address string) {
		if _, err := s.Open(t.Context(), address); !fault.IsInput(err) || errors.Is(err, fs.ErrNotExist) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s: got %v", address, err)
		}
	}
	refused("s3://id:hunter@bucket/key")
	refused("s3://id:hunter/2@bucket/key")
	refused("s3://")
	t.Setenv(endpointVariable, "http://id:hunter@127.0.0.1:1")
	refused("s3://bucket/key")
}
