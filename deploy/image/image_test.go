package main

import (
	"archive/tar"
	"bytes"
	"crypto/x509"
	"debug/elf"
	"errors"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// enterModule stands a module with one small command in for the clone. The Kubernetes test runs the real image.
func enterModule(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	check(t, errors.Join(os.MkdirAll("cmd/hello", 0o700), os.Mkdir("release", 0o700)))
	check(t, os.WriteFile("release/main.go", []byte(`package main; import "os"; func main() { os.Stdout.WriteString("notices for " + os.Args[2]) }`), 0o600))
	for path, text := range map[string]string{"go.mod": "module hello\ngo 1.26\n", "LICENSE": "terms", "cmd/hello/main.go": "package main\nfunc main() {}\n"} {
		check(t, os.WriteFile(path, []byte(text), 0o600))
	}
}

func unpack(t *testing.T, r io.Reader) map[string][]byte {
	files := map[string][]byte{}
	for archive := tar.NewReader(r); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		check(t, err)
		if header.Typeflag == tar.TypeReg {
			files[header.Name], err = io.ReadAll(archive)
			check(t, err)
		}
	}
}

func TestARegistryAndAnArchiveGetTheSameImageOfBothArchitectures(t *testing.T) {
	enterModule(t)
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	tag, err := name.NewTag(server.Listener.Addr().String() + "/lockstep:1")
	check(t, err)
	var said strings.Builder
	check(t, run(options{push: tag.String(), arch: "amd64,arm64"}, &said))
	check(t, run(options{tarball: "image.tar", arch: "amd64,arm64"}, &said))

	index, err := remote.Index(tag)
	check(t, err)
	check(t, validate.Index(index))
	digest, err := index.Digest()
	check(t, err)
	if want := tag.String() + "@" + digest.String() + "\n" + localName + "@" + digest.String() + "\n"; said.String() != want {
		t.Errorf("printed %q, want %q", said.String(), want)
	}
	archive, err := os.ReadFile("image.tar")
	check(t, err)
	if listed := string(unpack(t, bytes.NewReader(archive))["index.json"]); !strings.Contains(listed, digest.String()) || !strings.Contains(listed, localName) {
		t.Errorf("the archive does not list %s as %v:\n%s", localName, digest, listed)
	}

	for arch, machine := range map[string]elf.Machine{"amd64": elf.EM_X86_64, "arm64": elf.EM_AARCH64} {
		image, err := remote.Image(tag, remote.WithPlatform(v1.Platform{OS: "linux", Architecture: arch}))
		check(t, err)
		files := unpack(t, mutate.Extract(image))
		if len(files) != 4 || string(files["LICENSE"]) != "terms" || !bytes.HasPrefix(files["THIRD-PARTY-NOTICES.txt"], []byte("notices for linux/"+arch)) {
			t.Errorf("%s has %d files, want the program, the licence, the notices and the certificates", arch, len(files))
		}
		if !x509.NewCertPool().AppendCertsFromPEM(files["etc/ssl/certs/ca-certificates.crt"]) {
			t.Errorf("%s has no root certificates", arch)
		}
		program, err := elf.NewFile(bytes.NewReader(files["bin/hello"]))
		check(t, err)
		dynamic := slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
		if program.Machine != machine || dynamic {
			t.Errorf("%s has a program for %v (dynamic: %t)", arch, program.Machine, dynamic)
		}
	}
}

func TestBadOptionsAreNamed(t *testing.T) {
	enterModule(t)
	for want, o := range map[string]options{
		"--push wants": {push: "lockstep:1", arch: "none"}, // which cannot be built, so nothing is ever sent
		"linux/none":   {tarball: "image.tar", arch: "none"},
		"--tarball":    {tarball: "absent/image.tar", arch: "amd64"},
	} {
		if err := run(o, io.Discard); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want an error with %q", o, err, want)
		}
	}
}
