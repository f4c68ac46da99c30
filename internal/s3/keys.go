package s3

import (
	"cmp"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/lockstep-train/lockstep/internal/fault"
)

const (
	idVariable     = "AWS_ACCESS_KEY_ID"
	secretVariable = "AWS_SECRET_ACCESS_KEY"

	// metadataWait is all that a machine outside a cloud loses by asking for an instance role.
	metadataWait = 2 * time.Second
)

// findKeys settles on one source of keys, and names it for messages. The library's own chain would pass
// over a source that is set but broken, and then act as somebody else.
func findKeys(transport http.RoundTripper) (keys *credentials.Credentials, origin string, err error) {
	if id, secret := os.Getenv(idVariable), os.Getenv(secretVariable); id != "" && secret != "" {
		// A Secret made from a file ends in a line break.
		token := strings.TrimSpace(os.Getenv("AWS_SESSION_TOKEN"))
		return credentials.NewStaticV4(strings.TrimSpace(id), strings.TrimSpace(secret), token), "the keys in " + idVariable + " and " + secretVariable, nil
	} else if id != "" || secret != "" {
		return nil, "", fault.Inputf("set both %s and %s, or neither", idVariable, secretVariable)
	}

	calls := &credentials.CredContext{Client: &http.Client{Transport: transport}}
	works := func(keys *credentials.Credentials) bool { // the error may quote a line of secrets
		value, err := keys.GetWithContext(calls)
		return err == nil && value.AccessKeyID != ""
	}
	profile := os.Getenv("AWS_PROFILE")
	if keys = credentials.NewFileAWSCredentials("", profile); works(keys) {
		return keys, fmt.Sprintf("the keys of the profile %q", cmp.Or(profile, "default")), nil
	} else if profile != "" {
		return nil, "", fault.Inputf("the profile %q of AWS_PROFILE gives no keys: check the shared credentials and config files, or sign in again", profile)
	}

	for _, variable := range []string{"AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"} {
		if os.Getenv(variable) != "" {
			keys, origin = credentials.NewIAM(""), "the role of "+variable
			if _, err := keys.GetWithContext(calls); err != nil {
				return nil, "", fmt.Errorf("taking %s: %w", origin, err)
			}
			return keys, origin, nil
		}
	}
	if !strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true") {
		direct := &http.Client{Transport: &http.Transport{}, Timeout: metadataWait} // never through a proxy
		if keys = credentials.New(&credentials.IAM{Client: direct}); works(keys) {
			return keys, "this instance's role", nil
		}
	}
	return credentials.NewStaticV4("", "", ""), "a request without keys, since none were found in " + idVariable + ", a profile or a role", nil
}
