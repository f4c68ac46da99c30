package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/pem"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// assemble makes an image of each architecture's programs, which are in a directory of that name under dir.
func assemble(dir string, architectures []string) (v1.ImageIndex, error) {
	var index v1.ImageIndex = empty.Index
	for _, arch := range architectures {
		layer, err := rootLayer(filepath.Join(dir, arch), arch)
		if err != nil {
			return nil, err
		}
		blank := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
		config := &v1.ConfigFile{OS: "linux", Architecture: arch, RootFS: v1.RootFS{Type: "layers"}, Config: v1.Config{
			User:       "65532:65532", // a number, which lets a kubelet see that it is not root
			Env:        []string{"PATH=/bin", "HOME=/tmp"},
			WorkingDir: "/tmp",
			Cmd:        []string{"lockstep", "--help"},
			Labels:     map[string]string{"org.opencontainers.image.title": "Lockstep", "org.opencontainers.image.licenses": "Apache-2.0"},
		}}
		image, err := mutate.ConfigFile(blank, config)
		if err == nil {
			image, err = mutate.AppendLayers(image, layer)
		}
		if err != nil {
			return nil, err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: config.Platform()}})
	}
	return index, nil
}

// rootLayer is the whole file system. It has no times, so the same programs give the same digest.
func rootLayer(programs, arch string) (v1.Layer, error) {
	files := map[string][]byte{"bin/": nil, "tmp/": nil, "etc/": nil, "etc/ssl/": nil, "etc/ssl/certs/": nil,
		"etc/ssl/certs/ca-certificates.crt": authorities()}
	entries, err := os.ReadDir(programs)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if files["bin/"+entry.Name()], err = os.ReadFile(filepath.Join(programs, entry.Name())); err != nil {
			return nil, err
		}
	}
	if files["LICENSE"], err = os.ReadFile("LICENSE"); err != nil {
		return nil, err
	}
	if files["THIRD-PARTY-NOTICES.txt"], err = notices(arch); err != nil {
		return nil, err
	}

	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipper)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		header := &tar.Header{Name: path, Size: int64(len(files[path])), Mode: 0o644} // a final slash makes a directory
		if path == "tmp/" {
			header.Mode = 0o1777
		} else if strings.HasSuffix(path, "/") || strings.HasPrefix(path, "bin/") {
			header.Mode = 0o755
		}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := archive.Write(files[path]); err != nil {
			return nil, err
		}
	}
	if err := errors.Join(archive.Close(), zipper.Close()); err != nil {
		return nil, err
	}
	path := programs + ".tar.gz"
	if err := os.WriteFile(path, packed.Bytes(), 0o600); err != nil {
		return nil, err
	}
	return tarball.LayerFromFile(path, tarball.WithMediaType(types.OCILayer))
}

// notices returns the licences of all that the image holds beside Lockstep's own code.
func notices(arch string) ([]byte, error) {
	gather := exec.Command("go", "run", "./release", "--notices", "linux/"+arch)
	gather.Stderr = os.Stderr
	text, err := gather.Output()
	if err != nil {
		return nil, fmt.Errorf("gathering the licence notices: %w", err)
	}
	return append(text, "\n======== /etc/ssl/certs/ca-certificates.crt\n\nThese certificates are from Mozilla's NSS, under the Mozilla Public License 2.0: https://mozilla.org/MPL/2.0/\n"...), nil
}

// authorities returns Mozilla's root certificates, for S3 over HTTPS. Those of the building machine might include private ones.
func authorities() (text []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil { // PEM cannot say that a root is only partly trusted
			text = append(text, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return text
}

// writeArchive lays the index out in dir, and packs that.
func writeArchive(path string, index v1.ImageIndex, dir string) error {
	laid, err := layout.Write(dir, empty.Index)
	if err != nil {
		return err
	}
	names := map[string]string{"io.containerd.image.name": localName, "org.opencontainers.image.ref.name": localName}
	if err := laid.AppendIndex(index, layout.WithAnnotations(names)); err != nil {
		return err
	}
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(f)
	return errors.Join(archive.AddFS(os.DirFS(dir)), archive.Close(), f.Close())
}
