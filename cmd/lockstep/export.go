package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/internal/predict/onnx"
	"github.com/lockstep-train/lockstep/internal/store/atomicfile"
	"github.com/lockstep-train/lockstep/internal/ui/cli"
	"github.com/lockstep-train/lockstep/internal/ui/console"
)

func export() *cobra.Command {
	var from, to string
	cmd := &cobra.Command{
		Use: "export --model MODEL --onnx FILE", Short: "Write a model as one ONNX graph, which takes raw columns", Args: onlyFlags,
		Example: "  lockstep export --model model.safetensors --onnx model.onnx",
		RunE: func(*cobra.Command, []string) error {
			return exportONNX(from, to, phrase.Logger{To: console.Start(console.Text)})
		},
	}
	cli.AddFlags(cmd, cli.Group{Title: "Flags", Declare: func(f *pflag.FlagSet) {
		modelFlag(f, &from)
		f.StringVar(&to, "onnx", "", "the `FILE` to write")
	}})
	return cmd
}

func exportONNX(from, to string, log phrase.Logger) error {
	switch {
	case from == "":
		return errNoModel
	case to == "":
		return inputerr.Errorf("--onnx is needed: name the file to write, such as model.onnx")
	}
	if start, err := peekFile(to); err != nil {
		return fmt.Errorf("--onnx would replace a file that cannot be read (%w): name another", inputerr.File(err))
	} else if len(start) > 0 && !onnx.Sniff(start) {
		return inputerr.Errorf("--onnx %s would replace a model, a table or some other file that is not an earlier export: move it, or name another file", to)
	}
	m, err := loadModel(from)
	if err != nil {
		return err
	}
	file, err := onnx.Encode(m)
	if err != nil {
		return err
	}
	if err := replace(to, file); err != nil {
		return err
	}
	inputs := onnx.Inputs(m.Encoding)
	for _, in := range inputs {
		if in.Name != in.Column {
			log.Printf("Column %q has the name of an output, so its input is %q.", in.Column, in.Name)
		}
		if in.Type == "time" {
			log.Printf("Input %q takes seconds since 1970 in UTC, or since midnight if it has no dates.", in.Name)
		}
	}
	log.Printf("Wrote %s, with %s.", to, phrase.Count(len(inputs), "input"))
	return nil
}

// replace writes a file wholly or not at all. It writes through a link, a pipe or a device, which must stay what it is.
func replace(path string, contents []byte) error {
	var err error
	if info, _ := os.Lstat(path); info != nil && !info.Mode().IsRegular() {
		var f *os.File
		if f, err = os.Create(path); err == nil { // unlike os.WriteFile, it does not wait for a pipe's reader
			_, err = f.Write(contents)
			err = errors.Join(err, f.Close())
		}
	} else {
		err = atomicfile.Write(atomicfile.OS{}, path, fmt.Sprintf("%s.%d.partial", path, os.Getpid()), atomicfile.Bytes(contents))
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok { // whose path may be the partial file's
		return fmt.Errorf("--onnx %s cannot be written: %w", path, inputerr.File(failed.Err))
	}
	return err
}
