package serve

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

func TestAnObjectIsDownloadedOnlyWhenItChanges(t *testing.T) {
	first, second := stored(t, 1), stored(t, 2)
	var object atomic.Value
	var downloads atomic.Int32
	storage := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		file := object.Load().([]byte)
		if file == nil {
			w.WriteHeader(http.StatusInsufficientStorage)
			return
		}
		etag := fmt.Sprintf(`"%x"`, sha256.Sum256(file))
		if w.Header().Set("ETag", etag); r.Header.Get("If-None-Match") != etag {
			downloads.Add(1)
		}
		http.ServeContent(w, r, "", time.Now(), bytes.NewReader(file))
	}))
	defer storage.Close()
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "secret", "AWS_REGION": "us-east-1",
		"AWS_ENDPOINT_URL_S3": storage.URL, "AWS_EC2_METADATA_DISABLED": "true",
	} {
		t.Setenv(name, value)
	}
	o := defaults(t)
	o.Model = "s3://bucket/model.safetensors"
	object.Store(first)
	r := newRig(t, o)
	for _, step := range []struct {
		name             string
		object, want     []byte
		downloads, stale int32
	}{
		{"no change", first, first, 1, 0},
		{"an outage", nil, first, 1, 1},
		{"its end", first, first, 1, 0},
		{"a damaged object", second[:100], first, 2, 1},
		{"the same again", second[:100], first, 2, 1},
		{"a new model", second, second, 3, 0},
	} {
		object.Store(step.object)
		r.look(t.Context(), time.Now())
		if got := r.ask("POST /predict", oneRow).Header().Get("Lockstep-Model"); got != fmt.Sprintf("%x", sha256.Sum256(step.want)) || downloads.Load() != step.downloads {
			t.Errorf("after %s, %s answers, and there were %d downloads", step.name, got, downloads.Load())
		}
		if want := fmt.Sprint("\nlockstep_serve_model_stale ", step.stale); !strings.Contains(r.ask("GET /metrics", "").Body.String(), want) {
			t.Errorf("after %s, the metrics lack %s", step.name, want)
		}
	}
}
