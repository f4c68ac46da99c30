// Package safetensors reads and writes safetensors files of float32 tensors and bytes,
// with a format name, a version and a checksum in their metadata.
package safetensors

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/lockstep-train/lockstep/nn"
)

// A Format is a kind of file at its current version.
type Format struct {
	Name    string
	Version int
}

// A File is named tensors and text.
type File struct {
	Metadata map[string]string
	Version  int // of a decoded file
	tensors  map[string]tensor
}

type tensor struct {
	Type    string `json:"dtype"`
	Shape   []int  `json:"shape"`
	Offsets [2]int `json:"data_offsets"`

	data []byte // of one that was decoded, or is bytes

	// These are of floats that were put.
	layout nn.Tensor
	flat   []float32
}

type header struct {
	Metadata map[string]string `json:"__metadata__"`
}

const (
	metadataKey = "__metadata__"
	lengthBytes = 8

	// The checksum is the SHA-256 of the whole file with zeros in its own place.
	// JSON escapes quotes, so no text in the header can imitate this prefix.
	checksumPrefix = `"sha256":"`
)

var blankChecksum = strings.Repeat("0", 2*sha256.Size)

// New returns a file with no tensors.
func New(metadata map[string]string) *File {
	return &File{Metadata: metadata, tensors: map[string]tensor{}}
}

// PutBytes stores bytes as a tensor. Its name must sort after those of the floats, or they would lose their alignment.
func (f *File) PutBytes(name string, data []byte) {
	f.tensors[name] = tensor{Type: "U8", Shape: []int{len(data)}, data: data}
}

// GetBytes undoes PutBytes. It returns nil if there is no such tensor.
func (f *File) GetBytes(name string) []byte { return f.tensors[name].data }

// Write writes bytes that depend on nothing but the format and the contents, and holds no copy of the tensors.
func (f *File) Write(w io.Writer, format Format) error {
	head, _ := f.head(format)
	sum := sha256.New()
	_ = f.writeAfter(head, sum) // a hash cannot fail
	_, place, _ := bytes.Cut(head, []byte(checksumPrefix))
	hex.Encode(place, sum.Sum(nil))
	return f.writeAfter(head, w)
}

// Encode returns what Write writes.
func (f *File) Encode(format Format) []byte {
	head, size := f.head(format)
	file := bytes.NewBuffer(make([]byte, 0, len(head)+size))
	_ = f.writeAfter(head, file) // a buffer cannot fail
	return Seal(file.Bytes())
}

func (f *File) writeAfter(head []byte, w io.Writer) error {
	buffered := bufio.NewWriterSize(w, 128<<10)
	_, _ = buffered.Write(head) // Flush returns any error
	for _, name := range slices.Sorted(maps.Keys(f.tensors)) {
		f.tensors[name].writeTo(buffered)
	}
	return buffered.Flush()
}

// head returns all that comes before the tensors, with a blank checksum, and their size.
func (f *File) head(format Format) (head []byte, size int) {
	metadata := map[string]string{"format": format.Name, "version": strconv.Itoa(format.Version), "sha256": blankChecksum}
	maps.Copy(metadata, f.Metadata)
	header := map[string]any{metadataKey: metadata}
	for _, name := range slices.Sorted(maps.Keys(f.tensors)) {
		t := f.tensors[name]
		t.Offsets = [2]int{size, size + len(t.data) + 4*t.layout.Rows*t.layout.Columns}
		header[name], size = t, t.Offsets[1]
	}
	text, _ := json.Marshal(header)                  // strings and integers cannot fail
	text = append(text, "       "[:-len(text)&7]...) // aligns the data for readers that map it
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text...), size
}

// Seal writes a file's checksum into its place, if it has one.
func Seal(file []byte) []byte {
	place, sum := checksum(file)
	copy(place, sum)
	return file
}

// checksum returns the part of a file that holds its checksum, and what belongs there.
func checksum(file []byte) (place []byte, sum string) {
	before, after, _ := bytes.Cut(file, []byte(checksumPrefix))
	place = after[:min(len(after), len(blankChecksum))]
	h := sha256.New()
	for _, part := range [][]byte{before, []byte(checksumPrefix + blankChecksum), after[len(place):]} {
		h.Write(part)
	}
	return place, hex.EncodeToString(h.Sum(nil))
}

// Sniff reports whether a file's first bytes are those of a safetensors file, which no text can be.
func Sniff(start []byte) bool {
	return len(start) > lengthBytes && binary.LittleEndian.Uint64(start) < 1<<32 && start[lengthBytes] == '{'
}

// Decode checks a file of the given format. The result shares file's bytes.
func Decode(file []byte, format Format) (*File, error) {
	if !Sniff(file) {
		return nil, errors.New("it is not a safetensors file")
	}
	length := binary.LittleEndian.Uint64(file)
	if length > uint64(len(file)-lengthBytes) {
		return nil, errors.New("it is cut short")
	}
	text, data := file[lengthBytes:][:length], file[lengthBytes+length:]
	var header header
	f := New(nil)
	if err := errors.Join(json.Unmarshal(text, &header), json.Unmarshal(text, &f.tensors)); err != nil {
		return nil, errors.New("its header is damaged")
	}
	f.Metadata = header.Metadata
	delete(f.tensors, metadataKey)

	if f.Metadata["format"] != format.Name {
		return nil, fmt.Errorf("it is not a %s file", format.Name)
	}
	if place, sum := checksum(file); string(place) != sum {
		return nil, errors.New("it is cut short or altered: its checksum does not match")
	}
	if f.Version, _ = strconv.Atoi(f.Metadata["version"]); f.Version < 1 || f.Version > format.Version {
		return nil, fmt.Errorf("it has format version %q and this release reads up to version %d: %w", f.Metadata["version"], format.Version, ErrVersion)
	}
	end := 0 // tensors follow each other in order of name, so together they cannot claim more than the file has
	for _, name := range slices.Sorted(maps.Keys(f.tensors)) {
		t := f.tensors[name]
		if t.Type != "F32" && t.Type != "U8" || t.Offsets[0] != end || t.Offsets[1] < end || t.Offsets[1] > len(data) {
			return nil, fmt.Errorf("its tensor %q is damaged", name)
		}
		t.data, end = data[end:t.Offsets[1]], t.Offsets[1]
		f.tensors[name] = t
	}
	return f, nil
}

// ReadMetadata reads only a file's header, and so checks nothing.
func ReadMetadata(path string) (map[string]string, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // it was only read
	var h header
	err = json.NewDecoder(io.NewSectionReader(file, lengthBytes, math.MaxUint32)).Decode(&h)
	return h.Metadata, err
}

// ErrVersion marks a file that is whole but from a newer release.
var ErrVersion = errors.New("use the release that wrote it")
