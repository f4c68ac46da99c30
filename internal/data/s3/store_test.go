package s3

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/lockstep-train/lockstep/internal/inputerr"
)

// These servers misbehave in ways that a real one cannot be asked to. Package e2e tests against a real one.
func storeAt(t *testing.T, handler http.HandlerFunc) *Store {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	home := t.TempDir()
	for name, value := range map[string]string{
		idVariable: "id", secretVariable: "secret", "AWS_SESSION_TOKEN": "token", "AWS_REGION": "eu-west-3",
		endpointVariable: server.URL, endpointVariable + "_S3": "", "AWS_EC2_METADATA_DISABLED": "true",
		"AWS_DEFAULT_REGION": "", "AWS_PROFILE": "", "AWS_WEB_IDENTITY_TOKEN_FILE": "", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI": "",
		"AWS_CONFIG_FILE": filepath.Join(home, "config"), "AWS_SHARED_CREDENTIALS_FILE": filepath.Join(home, "credentials"),
	} {
		t.Setenv(name, value)
	}
	return &Store{}
}

func init() { minio.DefaultRetryUnit = time.Millisecond }

func sendObject(w http.ResponseWriter, text string) {
	w.Header().Set("Last-Modified", time.Now().UTC().Format(http.TimeFormat))
	_, _ = io.WriteString(w, text)
}

func sendError(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>No.</Message></Error>", code)
}

func TestTheRegionLookupIsRetried(t *testing.T) {
	var lookups atomic.Int32
	s := storeAt(t, func(w http.ResponseWriter, r *http.Request) {
		if !r.URL.Query().Has("location") {
			sendObject(w, r.Header.Get("Authorization"))
			return
		}
		switch lookups.Add(1) {
		case 1:
			panic(http.ErrAbortHandler)
		case 2:
			w.WriteHeader(http.StatusBadGateway)
		default:
			_, _ = io.WriteString(w, "<LocationConstraint>eu-north-1</LocationConstraint>")
		}
	})
	t.Setenv("AWS_REGION", "")
	if got, err := s.ReadAll(t.Context(), "s3://bucket/key"); !strings.Contains(string(got), "/eu-north-1/") || lookups.Load() != 3 {
		t.Errorf("got %q, %v after %d lookups", got, err, lookups.Load())
	}
}

func TestAListingIsWholeOrFails(t *testing.T) {
	const page = "<ListBucketResult><Name>bucket</Name><Contents><Key>t/%s</Key><Size>1</Size></Contents>%s</ListBucketResult>"
	const more = "<IsTruncated>true</IsTruncated><NextContinuationToken>next</NextContinuationToken>"
	last := fmt.Sprintf(page, "b", "")
	for _, second := range []string{
		last, last[:len(last)/2], "", "<Error><Code>InternalError</Code></Error>", "<html><body>Back soon</body></html>",
		fmt.Sprintf(page, "b", "<IsTruncated>true</IsTruncated>"), fmt.Sprintf(page, "b", more),
	} {
		var requests atomic.Int32
		storeAt(t, func(w http.ResponseWriter, r *http.Request) {
			switch {
			case requests.Add(1) > 10:
				sendError(w, http.StatusForbidden, minio.AccessDenied)
			case r.URL.Query().Has("continuation-token"):
				_, _ = io.WriteString(w, second)
			default:
				_, _ = fmt.Fprintf(w, page, "a", more)
			}
		})
		sizes, err := new(Tables).List("s3://bucket/t/")
		if whole := second == last; whole && len(sizes) != 2 || !whole && (err == nil || inputerr.Is(err)) {
			t.Errorf("with the second page %q: got %v, %v", second, sizes, err)
		}
	}
}

func TestAnObjectThatGoesAfterItWasListedIsNoInputError(t *testing.T) {
	storeAt(t, func(w http.ResponseWriter, _ *http.Request) { sendError(w, http.StatusNotFound, minio.NoSuchKey) })
	if _, err := new(Tables).Open("s3://bucket/t/a"); !strings.Contains(fmt.Sprint(err), "changed") || inputerr.Is(err) {
		t.Errorf("got %v", err)
	}
}

func TestAConditionalWriteKnowsItsOwnObjectAfterALostReply(t *testing.T) {
	for _, winner := range []string{"ours", "theirs"} {
		var written atomic.Bool
		s := storeAt(t, func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.Method == http.MethodGet:
				sendObject(w, winner)
			case written.Swap(true):
				sendError(w, http.StatusPreconditionFailed, minio.PreconditionFailed)
			default:
				panic(http.ErrAbortHandler)
			}
		})
		err := s.Write(t.Context(), "s3://bucket/key", []byte("ours"), true)
		if winner == "ours" && err != nil || winner == "theirs" && !errors.Is(err, fs.ErrExist) {
			t.Errorf("the object is %s: got %v", winner, err)
		}
	}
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
			w.Header().Set("Content-Length", fmt.Sprint(len(text)-from))
			sendObject(w, text[from:min(from+5, len(text))])
		})
		got, err := s.ReadAll(t.Context(), "s3://bucket/key")
		if changing && !strings.Contains(fmt.Sprint(err), "s3://bucket/key changed") || !changing && (err != nil || string(got) != text) {
			t.Errorf("changing %v: got %q, %v", changing, got, err)
		}
	}
}

func TestASilentServerIsGivenUpAndIsNoInputError(t *testing.T) {
	var requests atomic.Int32
	s := storeAt(t, func(_ http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		<-r.Context().Done()
	})
	s.idleTimeout = 50 * time.Millisecond
	_, err := s.ReadAll(t.Context(), "s3://bucket/key")
	if !strings.Contains(fmt.Sprint(err), "timeout") || inputerr.Is(err) || requests.Load() > attempts {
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
		if _, err := s.ReadAll(t.Context(), address); !inputerr.Is(err) || errors.Is(err, fs.ErrNotExist) || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%s: got %v", address, err)
		}
	}
	refused("s3://id:hunter@bucket/key")
	refused("s3://id:hunter/2@bucket/key")
	refused("s3://")
	t.Setenv(endpointVariable, "http://id:hunter@127.0.0.1:1")
	refused("s3://bucket/key")
}
