// Image builds Lockstep's container image without a daemon or a base image. From the root of a clone:
//
//	go run -C deploy/image . --push registry.example.com/lockstep:1
//	go run -C deploy/image . --tarball lockstep.tar
//
// It is a module of its own, so that the commands do not depend on a registry client.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"
)

// localName is the image that deploy/base names. No public registry can answer for it.
const localName = "localhost/lockstep:dev"

type options struct{ push, tarball, arch string }

func main() {
	var o options
	flag.StringVar(&o.push, "push", "", "push to `REGISTRY/NAME:TAG`, with the credentials of docker login or podman login")
	flag.StringVar(&o.tarball, "tarball", "", "write an OCI archive of "+localName+" to this `FILE`, relative to the clone's root")
	flag.StringVar(&o.arch, "arch", "amd64,arm64", "the architectures, a comma-separated `LIST`")
	flag.Parse()
	if flag.NArg() > 0 || o.push == "" && o.tarball == "" {
		fmt.Fprintln(os.Stderr, "image: give --push or --tarball, and only flags")
		flag.PrintDefaults()
		os.Exit(2)
	}
	err := os.Chdir("../..")
	if err == nil {
		err = run(o, os.Stdout)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "image:", err)
		os.Exit(1)
	}
}

// run builds the commands of the module in the working directory, and writes each copy's name and digest to out.
func run(o options, out io.Writer) (err error) {
	var tag name.Tag
	if o.push != "" {
		// Strictly, so that a name with no registry is not sent to Docker Hub.
		if tag, err = name.NewTag(o.push, name.StrictValidation); err != nil {
			return fmt.Errorf("--push wants a name such as registry.example.com/lockstep:1: %w", err)
		}
	}
	scratch, err := os.MkdirTemp("", "lockstep-image")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()

	architectures := strings.Split(o.arch, ",")
	for _, arch := range architectures {
		if err := compile(arch, filepath.Join(scratch, arch)); err != nil {
			return err
		}
	}
	index, err := assemble(scratch, architectures)
	if err != nil {
		return err
	}
	digest, err := index.Digest()
	if err != nil {
		return err
	}
	if o.tarball != "" {
		if err := writeArchive(o.tarball, index, filepath.Join(scratch, "layout")); err != nil {
			return fmt.Errorf("--tarball: %w", err)
		}
		if _, err := fmt.Fprintf(out, "%s@%v\n", localName, digest); err != nil {
			return err
		}
	}
	if o.push != "" {
		if err := remote.WriteIndex(tag, index, remote.WithAuthFromKeychain(authn.DefaultKeychain)); err != nil {
			return fmt.Errorf("pushing %v: %w", tag, err)
		}
		_, err = fmt.Fprintf(out, "%v@%v\n", tag, digest)
	}
	return err
}

// compile sets no compiler flag, so it shares Go's cache with ordinary builds. GOFLAGS can add some.
func compile(arch, dir string) error {
	fmt.Fprintf(os.Stderr, "Building for linux/%s.\n", arch)
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", dir+string(filepath.Separator), "./cmd/...")
	// The builder's own settings must not narrow the CPUs that the image runs on.
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux", "GOARCH="+arch, "GOAMD64=v1", "GOARM64=v8.0")
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return fmt.Errorf("building for linux/%s: %w", arch, err)
	}
	return nil
}
