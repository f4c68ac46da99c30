package apply

import (
	"io/fs"
	"iter"
	"os"

	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/inputerr"
)

// Inputs yields the regular files that some paths stand for, with their names, so that a command
// can tell them from its outputs however they were named. A path is a table's, or any file's.
func Inputs(paths ...string) iter.Seq2[string, fs.FileInfo] {
	return func(yield func(string, fs.FileInfo) bool) {
		for _, path := range paths {
			if info, err := os.Stdin.Stat(); path == "-" && err == nil && info.Mode().IsRegular() && !yield("standard input", info) {
				return
			}
			files, _ := table.Files(path) // whoever reads the path reports what is wrong with it
			for _, file := range files {
				if info, err := os.Stat(file); err == nil && info.Mode().IsRegular() && !yield(file, info) {
					return
				}
			}
		}
	}
}

// CheckOutput refuses a standard output that the shell has sent to one of the inputs.
func CheckOutput(paths ...string) error {
	if out, err := os.Stdout.Stat(); err == nil && out.Mode().IsRegular() {
		for name, input := range Inputs(paths...) {
			if os.SameFile(input, out) {
				return inputerr.Errorf("the output goes to %s, which is an input: send it to another file", name)
			}
		}
	}
	return nil
}
