package s3

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/lockstep-train/lockstep/internal/inputerr"
)

func writeProfiles(t *testing.T, config, credentials string) {
	for variable, text := range map[string]string{"AWS_CONFIG_FILE": config, "AWS_SHARED_CREDENTIALS_FILE": credentials} {
		if err := os.WriteFile(os.Getenv(variable), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAProfileIsUsedOrRefusedAndNeverPassedOver(t *testing.T) {
	const pair = "aws_access_key_id = profile\naws_secret_access_key = hunter\n"
	for _, c := range []struct {
		name, config, credentials string
		want                      string // in the signature or the error
		input                     bool
	}{
		{"", "", "[default]\n" + pair, "Credential=profile/", false},
		{"work", "[profile work]\n" + pair, "", "Credential=profile/", false},
		{"", "[default]\nregion = eu-west-3\n[profile work]\nrole_arn = a\n", "", "Credential=container/", false},
		{"", "", "[default]\naws_secret_access_key = hunter\n", "needs both", true},
		{"", "[default]\nregion = eu-west-3\n", "[default]\naws_access_key_id = profile\n", "needs both", true},
		{"", "", "[default]\nhunter\n", "not a valid", true},
		{"", "[default]\nrole_arn = a\nsource_profile = work\n", "[work]\n" + pair, "role_arn", true},
		{"work", "[profile work]\nrole_arn = a\nsource_profile = work\n", "[work]\n" + pair, "role_arn", true},
		{"absent", "", "[default]\n" + pair, "AWS_PROFILE", true},
		{"", "[default]\ncredential_process = ./absent hunter\n", "", "gave no keys", false},
		{"work", "[profile work]\ncredential_process = ./absent hunter\n", "", "gave no keys", false},
		{"", "[default]\nsso_session = work\n", "", "gave no keys", false},
	} {
		s := storeAt(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/role" {
				_, _ = io.WriteString(w, `{"AccessKeyId": "container", "SecretAccessKey": "secret"}`)
			} else {
				sendObject(w, r.Header.Get("Authorization"))
			}
		})
		t.Setenv(idVariable, "")
		t.Setenv(secretVariable, "")
		t.Setenv("AWS_PROFILE", c.name)
		t.Setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", os.Getenv(endpointVariable)+"/role")
		writeProfiles(t, c.config, c.credentials)
		signature, err := s.ReadAll(t.Context(), "s3://bucket/key")
		if got := fmt.Sprint(string(signature), err); !strings.Contains(got, c.want) || strings.Contains(got, "hunter") || inputerr.Is(err) != c.input {
			t.Errorf("%q and %q: got %.90s (an input error: %v), want %q", c.config, c.credentials, got, inputerr.Is(err), c.want)
		}
	}
}

func TestTheServerIsThatOfTheVariablesOrElseTheProfile(t *testing.T) {
	storeAt(t, func(http.ResponseWriter, *http.Request) { t.Error("a request was sent") })
	const general = "[default]\nendpoint_url = http://127.0.0.1:2\n"
	for _, c := range []struct{ variable, config, want string }{
		{"http://127.0.0.1:1", general, "127.0.0.1:1"},
		{"", general + "sqs =\n  endpoint_url = http://127.0.0.1:9\n", "127.0.0.1:2"},
		{"", general + "services = own\n[services own]\ns3 =\n  endpoint_url = http://127.0.0.1:3\n", "127.0.0.1:3"},
	} {
		t.Setenv(endpointVariable, c.variable)
		writeProfiles(t, c.config, "")
		if got, err := findEndpoint(); err != nil || got.Host != c.want {
			t.Errorf("%q: got %v, %v, want %s", c.config, got, err, c.want)
		}
	}
}
