package safetensors

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/lockstep-train/lockstep/nn"
)

// Member is the prefix of the tensors of a file's i-th network. The first has none.
func Member(i int) string {
	if i == 0 {
		return ""
	}
	return fmt.Sprintf("members.%d.", i)
}

// describe names a tensor, and shapes it, as PyTorch's Linear does.
func describe(prefix string, t nn.Tensor) (name string, shape []int) {
	if t.Role == nn.Weight {
		return prefix + t.Name, []int{t.Rows, t.Columns}
	}
	return prefix + t.Name, []int{t.Columns}
}

// Put stores a flat slice as a network's tensors, without padding, so files do not
// depend on nn's layout. The slice is read by Write or Encode.
func (f *File) Put(prefix string, net *nn.Network, flat []float32) {
	for _, t := range net.Tensors() {
		name, shape := describe(prefix, t)
		f.tensors[name] = tensor{Type: "F32", Shape: shape, layout: t, flat: flat}
	}
}

// writeTo leaves any error for w's Flush.
func (t tensor) writeTo(w *bufio.Writer) {
	_, _ = w.Write(t.data)
	for row := range t.layout.Rows {
		spelt, _ := binary.Append(w.AvailableBuffer(), binary.LittleEndian, t.layout.Row(t.flat, row)) // floats cannot fail
		_, _ = w.Write(spelt)
	}
}

// Get undoes Put, in a decoded file. It allocates only once it has seen that the file holds that much.
func (f *File) Get(prefix string, net *nn.Network) ([]float32, error) {
	for _, t := range net.Tensors() {
		name, shape := describe(prefix, t)
		if stored := f.tensors[name]; stored.Type != "F32" || !slices.Equal(stored.Shape, shape) || len(stored.data) != 4*t.Rows*t.Columns {
			return nil, fmt.Errorf("it has no tensor %q of shape %v", name, shape)
		}
	}
	flat := nn.NewVector[float32](net.Size())
	for _, t := range net.Tensors() {
		data := f.GetBytes(prefix + t.Name)
		for row := range t.Rows {
			_, _ = binary.Decode(data[4*row*t.Columns:], binary.LittleEndian, t.Row(flat, row)) // the length is checked above
		}
	}
	return flat, nil
}
