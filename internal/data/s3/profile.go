package s3

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gopkg.in/ini.v1"

	"github.com/lockstep-train/lockstep/internal/inputerr"
)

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
