package s3

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/lockstep-train/lockstep/internal/inputerr"
)

func TestOnlyWhatARetryCannotMendIsAnInputError(t *testing.T) {
	for _, c := range []struct {
		status       int
		code, region string // with no code, the answer is a proxy's
		input        bool
		says         string
	}{
		{404, "NoSuchKey", "", true, "does not exist"},
		{404, "NoSuchBucket", "", true, "no such bucket"},
		{403, "AccessDenied", "eu-west-3", true, "refused the keys in"},
		{403, "InvalidAccessKeyId", "", true, "refused the keys in"},
		{400, "InvalidToken", "", true, "refused the keys in"},
		{403, "InvalidObjectState", "", true, "is archived"},
		{400, "KeyTooLongError", "", true, "not a valid address"},
		{301, "PermanentRedirect", "us-west-2", true, "set AWS_REGION to us-west-2"},
		{400, "AuthorizationHeaderMalformed", "us-west-2", true, "set AWS_REGION to us-west-2"},
		{301, "", "", true, "redirects"},
		{307, "TemporaryRedirect", "us-west-2", false, "set AWS_REGION to us-west-2"},
		{307, "", "", false, "redirects"},
		{400, "ExpiredToken", "", false, "expired"},
		{403, "ExpiredToken", "", false, "expired"},
		{403, "RequestTimeTooSkewed", "", false, "clock"},
		{400, "ThrottlingException", "", false, "try again"},
		{403, "RequestLimitExceeded", "", false, "try again"},
		{400, "IncompleteBody", "", false, "try again"},
		{409, "OperationAborted", "", false, "try again"},
		{503, "SlowDown", "", false, "try again"},
		{499, "", "", false, "try again"},
		{404, "", "", false, "not as an S3 server"},
		{403, "", "", false, "not as an S3 server"},
	} {
		s := storeAt(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Amz-Bucket-Region", c.region)
			if c.code == "" {
				http.Error(w, "No.", c.status)
			} else {
				sendError(w, c.status, c.code)
			}
		})
		_, err := s.ReadAll(t.Context(), "s3://bucket/key")
		if inputerr.Is(err) != c.input || !strings.Contains(fmt.Sprint(err), c.says) || errors.Is(err, fs.ErrNotExist) != (c.code == "NoSuchKey") {
			t.Errorf("%d %s: got %v (an input error: %v), want %q", c.status, c.code, err, inputerr.Is(err), c.says)
		}
	}
}

func TestARoleThatCannotBeHadIsNoInputErrorAndNoMissingObject(t *testing.T) {
	s := storeAt(t, func(w http.ResponseWriter, _ *http.Request) { sendError(w, http.StatusForbidden, "AccessDenied") })
	passing := func(says string) {
		if _, err := s.ReadAll(t.Context(), "s3://bucket/key"); inputerr.Is(err) || errors.Is(err, fs.ErrNotExist) || !strings.Contains(fmt.Sprint(err), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
	if err := s.connect(); err != nil {
		t.Fatal(err)
	}
	s.keys.missed = errors.New("a timeout")
	passing("instance's role failed: a timeout")

	s = &Store{}
	t.Setenv(idVariable, "")
	t.Setenv(secretVariable, "")
	t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", os.Getenv(endpointVariable)+"/role")
	passing("taking the role")
}
