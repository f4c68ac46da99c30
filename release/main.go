// Release builds an archive of the last commit for each platform, and their checksums:
//
//	go run ./release [--out dist] [OS/ARCH ...]
//
// The same commit, tags and Go version give the same bytes.
package main

import (
	"bytes"
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

var (
	everyPlatform = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64"}

	// shipped keep their paths, so that the links between them hold.
	shipped = []string{"LICENSE", "README.md", "CHANGELOG.md", "docs", "examples",
		"deploy/base", "deploy/components", "deploy/overlays", "deploy/systemd"}
)

func main() {
	log.SetFlags(0)
	out := pflag.String("out", "dist", "the `DIRECTORY` for the archives and SHA256SUMS")
	onlyNotices := pflag.Bool("notices", false, "only print the licence notices of the working tree's commands, for the platform named")
	pflag.Parse()
	var err error
	switch {
	case *onlyNotices:
		err = printNotices(pflag.Arg(0))
	case pflag.NArg() == 0:
		err = release(*out, everyPlatform)
	default:
		err = release(*out, pflag.Args())
	}
	if err != nil {
		log.Fatal(err)
	}
}

func release(out string, platforms []string) error {
	scratch, err := os.MkdirTemp("", "lockstep-release")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()

	// A clone has no stray or edited file, and Go names what it builds there after the tag or commit.
	source := filepath.Join(scratch, "source")
	if _, err := run(".", nil, "git", "clone", "--quiet", "--config", "core.autocrlf=false", ".", source); err != nil {
		return err
	}
	if changes, _ := run(".", nil, "git", "status", "--porcelain"); changes != "" {
		log.Print("Changes that are not committed are left out.")
	}
	if err := os.MkdirAll(out, 0o777); err != nil {
		return err
	}
	var sums bytes.Buffer
	for _, platform := range platforms {
		name, archive, err := build(source, filepath.Join(scratch, platform), platform)
		if err == nil {
			err = os.WriteFile(filepath.Join(out, name), archive, 0o666)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", platform, err)
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Println(filepath.Join(out, name))
	}
	return os.WriteFile(filepath.Join(out, "SHA256SUMS"), sums.Bytes(), 0o666)
}

// environment keeps the builder's own settings from narrowing the CPUs that a release runs on.
func environment(platform string) []string {
	system, cpu, _ := strings.Cut(platform, "/")
	return []string{"GOOS=" + system, "GOARCH=" + cpu, "CGO_ENABLED=0", "GOAMD64=v1", "GOARM64=v8.0", "GOWORK=off"}
}

// build returns one platform's archive and its name.
func build(source, bin, platform string) (name string, archive []byte, err error) {
	system, cpu, _ := strings.Cut(platform, "/")
	env := append(environment(platform), "GOFLAGS=-trimpath -gcflags=all=-dwarf=false") // the linker would strip it
	if _, err := run(source, env, "go", "build", "-buildvcs=true", "-ldflags=-s -w", "-o", bin+"/", "./cmd/..."); err != nil {
		return "", nil, err
	}
	files, err := collect(bin, 0o755, ".")
	if err != nil {
		return "", nil, err
	}
	info, err := buildinfo.Read(bytes.NewReader(files[0].contents))
	if err != nil {
		return "", nil, err
	}
	var committed time.Time
	for _, setting := range info.Settings {
		if setting.Key == "vcs.time" {
			committed, _ = time.Parse(time.RFC3339, setting.Value) // Go wrote it
		}
	}
	texts, err := collect(source, 0o644, shipped...)
	if err != nil {
		return "", nil, err
	}
	licences, err := notices(source, env)
	if err != nil {
		return "", nil, err
	}
	files = append(append(files, texts...), file{"THIRD-PARTY-NOTICES.txt", 0o644, licences})

	name = fmt.Sprintf("lockstep-%s-%s-%s", info.Main.Version, system, cpu)
	if system == "windows" {
		archive, err = zipped(name, files, committed)
		return name + ".zip", archive, err
	}
	archive, err = tarred(name, files, committed)
	return name + ".tar.gz", archive, err
}

type file struct {
	name     string
	mode     fs.FileMode
	contents []byte
}

// collect reads the files at or under some paths of a directory, in a fixed order.
func collect(dir string, mode fs.FileMode, paths ...string) (files []file, err error) {
	for _, path := range paths {
		err := fs.WalkDir(os.DirFS(dir), path, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			contents, err := os.ReadFile(filepath.Join(dir, name))
			files = append(files, file{name, mode, contents})
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

func run(dir string, env []string, words ...string) (string, error) {
	cmd := exec.Command(words[0], words[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), env...), os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", words[0], words[1], err)
	}
	return strings.TrimSpace(string(out)), nil
}
