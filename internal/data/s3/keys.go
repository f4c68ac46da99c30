package s3

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
	"gopkg.in/ini.v1"

	"github.com/lockstep-train/lockstep/internal/inputerr"
)

const (
	idVariable     = "AWS_ACCESS_KEY_ID"
	secretVariable = "AWS_SECRET_ACCESS_KEY"

	// metadataWait is all that a machine outside a cloud loses by asking for an instance role.
	metadataWait = 2 * time.Second
)

// keys are credentials, with their origin for messages.
type keys struct {
	*credentials.Credentials
	origin string
	missed error // why an instance's role, which may be there at the next attempt, gave none
}

// findKeys settles on one source of keys. The library's own chain would pass over a source that is
// set but broken, and then act as somebody else.
func findKeys(transport http.RoundTripper) (keys, error) {
	if id, secret := os.Getenv(idVariable), os.Getenv(secretVariable); id != "" && secret != "" {
		// A Secret made from a file ends in a line break.
		static := credentials.NewStaticV4(strings.TrimSpace(id), strings.TrimSpace(secret), strings.TrimSpace(os.Getenv("AWS_SESSION_TOKEN")))
		return keys{Credentials: static, origin: "the keys in " + idVariable + " and " + secretVariable}, nil
	} else if id != "" || secret != "" {
		return keys{}, inputerr.Errorf("set both %s and %s, or neither", idVariable, secretVariable)
	}

	calls := &credentials.CredContext{Client: &http.Client{Transport: transport}}
	if k, err := profileKeys(calls); err != nil || k.Credentials != nil {
		return k, err
	}
	for _, variable := range []string{"AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI", "AWS_CONTAINER_CREDENTIALS_FULL_URI"} {
		if os.Getenv(variable) != "" {
			role := keys{Credentials: credentials.NewIAM(""), origin: "the role of " + variable}
			if err := role.fetch(calls); err != nil {
				// Not wrapped: a missing token file must not pass for a missing object.
				return keys{}, fmt.Errorf("taking %s: %s", role.origin, err.Error())
			}
			return role, nil
		}
	}
	none := keys{Credentials: credentials.NewStaticV4("", "", ""), origin: "a request without keys, since none were found in " + idVariable + ", a profile or a role"}
	if !strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "true") {
		direct := &http.Client{Transport: &http.Transport{}, Timeout: metadataWait} // never through a proxy
		role := keys{Credentials: credentials.New(&credentials.IAM{Client: direct}), origin: "this instance's role"}
		if none.missed = role.fetch(calls); none.missed == nil {
			return role, nil
		}
	}
	return none, nil
}

// profileKeys returns no keys and no error only if the profile is the default one and says nothing of them.
func profileKeys(calls *credentials.CredContext) (keys, error) {
	p, err := readProfile()
	switch {
	case err != nil:
		return keys{}, err
	case p.has("role_arn", "login_session"):
		return keys{}, inputerr.Errorf("the profile %q has a role_arn or a login_session, which Lockstep cannot use: set AWS_PROFILE to another that has "+
			"credential_process = aws configure export-credentials --profile %s", p.name, p.name)
	case p.has("aws_access_key_id") != p.has("aws_secret_access_key"):
		return keys{}, inputerr.Errorf("the profile %q needs both aws_access_key_id and aws_secret_access_key", p.name)
	case p.has("aws_access_key_id", "credential_process", "sso_session", "sso_start_url", "sso_account_id", "sso_role_name"):
		k := keys{Credentials: credentials.NewFileAWSCredentials("", p.name), origin: fmt.Sprintf("the keys of the profile %q", p.name)}
		if k.fetch(calls) != nil { // the error may quote secrets
			return keys{}, fmt.Errorf("the profile %q gave no keys: check its credential_process, or sign in again", p.name)
		}
		return k, nil
	case os.Getenv("AWS_PROFILE") != "":
		return keys{}, inputerr.Errorf("the profile %q of AWS_PROFILE has no source of keys: check the shared credentials and config files", p.name)
	}
	return keys{}, nil
}

// fetch shows that a source gives keys. With empty ones, the library would send unsigned requests.
func (k keys) fetch(calls *credentials.CredContext) error {
	value, err := k.GetWithContext(calls)
	if err == nil && value.AccessKeyID == "" {
		return errors.New("it gave no keys")
	}
	return err
}

// A profile is the settings that AWS_PROFILE, or else "default", has in the shared config and credentials files.
// The library takes keys from them, but ignores the settings that choose another identity or server.
type profile struct {
	name     string
	settings map[string]string // a nested one is named as in s3.endpoint_url
}

func readProfile() (profile, error) {
	named := os.Getenv("AWS_PROFILE")
	p := profile{cmp.Or(named, "default"), map[string]string{}}
	config, err := readSharedFile("AWS_CONFIG_FILE", "config")
	if err != nil {
		return p, err
	}
	credentials, err := readSharedFile("AWS_SHARED_CREDENTIALS_FILE", "credentials")
	if err != nil {
		return p, err
	}
	section := "profile " + p.name
	if p.name == "default" && !config.HasSection(section) {
		section = p.name
	}
	if named != "" && !config.HasSection(section) && !credentials.HasSection(p.name) {
		return p, inputerr.Errorf("the profile %q of AWS_PROFILE is in neither the shared config file nor the credentials file", named)
	}
	p.add(config.Section(section))
	p.add(credentials.Section(p.name))
	p.add(config.Section("services " + p.settings["services"]))
	return p, nil
}

func (p profile) add(section *ini.Section) {
	for _, key := range section.Keys() {
		p.settings[key.Name()] = key.Value()
		for _, line := range key.NestedValues() {
			name, value, _ := strings.Cut(line, "=")
			p.settings[key.Name()+"."+strings.TrimSpace(name)] = strings.TrimSpace(value)
		}
	}
}

// has reports whether any of the settings has a value.
func (p profile) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return p.settings[name] != "" })
}

// readSharedFile takes a file that is absent for an empty one.
func readSharedFile(variable, name string) (*ini.File, error) {
	path := os.Getenv(variable)
	if home, err := os.UserHomeDir(); path == "" && err == nil {
		path = filepath.Join(home, ".aws", name)
	}
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w; make it readable, or name another file in %s", inputerr.File(err), variable)
	}
	file, err := ini.LoadSources(ini.LoadOptions{AllowNestedValues: true}, text)
	if err != nil { // which may quote a line of secrets
		return nil, inputerr.Errorf("%s is not a valid AWS %s file: each line must be a [section] or name = value", path, name)
	}
	return file, nil
}
