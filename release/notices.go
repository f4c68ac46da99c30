package main

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var legal = regexp.MustCompile(`(?i)^((third.party.)?licen[cs]es?|copying|notice|patents)([-.].*)?$`)

// printNotices is for the image's builder, which is another module.
func printNotices(platform string) error {
	text, err := notices(".", environment(platform))
	if err == nil {
		_, err = os.Stdout.Write(text)
	}
	return err
}

// notices gathers the licences of Go and of the modules that a platform's commands link, with those of their linked packages.
func notices(source string, env []string) ([]byte, error) {
	root, err := run(source, env, "go", "env", "GOROOT")
	if err != nil {
		return nil, err
	}
	listing, err := run(source, env, "go", "list", "-deps", "-f",
		"{{with .Module}}{{if not .Main}}{{.Path}} {{.Version}}\t{{.Dir}}\t{{$.Dir}}{{end}}{{end}}", "./cmd/...")
	if err != nil {
		return nil, err
	}
	type module struct {
		dir   string
		paths []string
	}
	modules := map[string]module{}
	for line := range strings.Lines(fmt.Sprintf("Go\t%s\t%[1]s\n%s", root, listing)) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		m := module{fields[1], modules[fields[0]].paths}
		for dir := fields[2]; strings.HasPrefix(dir, m.dir); dir = filepath.Dir(dir) {
			entries, err := os.ReadDir(dir)
			if err != nil {
				return nil, err
			}
			for _, entry := range entries {
				if legal.MatchString(entry.Name()) && filepath.Ext(entry.Name()) != ".go" {
					m.paths = append(m.paths, filepath.ToSlash(filepath.Join(dir, entry.Name())[len(m.dir)+1:]))
				}
			}
		}
		modules[fields[0]] = m
	}

	out := bytes.NewBufferString("Lockstep's commands include the software below, unchanged. The source of each module is at its path\n" +
		"and version, and `go mod download PATH@VERSION` fetches it. Where a module offers a choice of the GPL\n" +
		"or another licence, Lockstep takes the other.\n\n" +
		"Portions of this software are copyright The FreeType Project (www.freetype.org). All rights reserved.\n")
	for _, name := range slices.Sorted(maps.Keys(modules)) {
		m := modules[name]
		slices.Sort(m.paths)
		files, err := collect(m.dir, 0, slices.Compact(m.paths)...)
		if err != nil {
			return nil, err
		} else if len(files) == 0 {
			return nil, fmt.Errorf("found no licence for %s in %s", name, m.dir)
		}
		for _, f := range files {
			fmt.Fprintf(out, "\n======== %s: %s\n\n%s", name, f.name, f.contents)
		}
	}
	return out.Bytes(), nil
}
