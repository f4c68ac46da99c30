package main

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/predict/apply"
	"github.com/lockstep-train/lockstep/internal/store/atomicfile"
	"github.com/lockstep-train/lockstep/internal/ui/cli"
)

// files moves files through standard input and output, which is all that reaches a container with no shell.
func files() *cobra.Command {
	var size int64
	put := &cobra.Command{
		Use: "put FILE --bytes N", Short: "Write standard input to a file, wholly or not at all", Args: onePath,
		Example: "  kubectl exec -i POD -- lockstep files put data/sales.csv --bytes $(wc -c < sales.csv) < sales.csv",
		RunE: func(cmd *cobra.Command, args []string) error {
			if !cmd.Flags().Changed("bytes") || size < 0 {
				return inputerr.Errorf("--bytes is needed, to tell a whole file from a broken connection: give the size that wc -c prints")
			}
			return putFile(args[0], os.Stdin, size)
		},
	}
	cli.AddFlags(put, cli.Group{Title: "Flags", Declare: func(f *pflag.FlagSet) {
		f.Int64Var(&size, "bytes", 0, "the file's size, `N`; any other number of bytes is refused")
	}})

	cmd := &cobra.Command{
		Use: "files", Short: "Copy files in and out of a container that has no shell",
		Example: "  lockstep files get runs/first/model.safetensors > model.safetensors",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return inputerr.Errorf("want put, get, list, remove or wait, as in: lockstep files list")
		},
	}
	cmd.AddCommand(put, &cobra.Command{
		Use: "get FILE", Short: "Write a file to standard output", Args: onePath,
		RunE: func(_ *cobra.Command, args []string) error {
			if err := apply.CheckOutput(args[0]); err != nil {
				return err
			}
			return getFile(os.Stdout, args[0])
		},
	}, &cobra.Command{
		Use: "list", Short: "List the files under the working directory, with their sizes", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return listFiles(os.Stdout, os.DirFS(".")) },
	}, &cobra.Command{
		Use: "remove PATH", Short: "Delete a file, or a directory and all in it, under the working directory", Args: onePath,
		RunE: func(_ *cobra.Command, args []string) error { return removePath(args[0]) },
	}, &cobra.Command{
		Use: "wait", Short: "Keep a container running for the other commands, until a signal comes", Args: cobra.NoArgs,
		Run: func(*cobra.Command, []string) { <-cli.Interruptible().Done() },
	})
	return cmd
}

// putFile replaces a file with what in holds, if that is size bytes. A broken connection
// ends the input as the end of a file does, and half a table would train without complaint.
func putFile(path string, in io.Reader, size int64) error {
	dir, name := filepath.Split(path)
	if info, err := os.Stat(path); name == "" || err == nil && !info.Mode().IsRegular() {
		return inputerr.Errorf("%q is not a file's name: give one such as data/sales.csv", path)
	}
	if err := os.MkdirAll(filepath.Clean(dir), 0o777); err != nil {
		return inputerr.File(err)
	}
	partial := filepath.Join(dir, ".partial-"+rand.Text()) // the dot hides it from a coordinator that reads the directory
	err := atomicfile.Write(atomicfile.OS{}, path, partial, func(w io.Writer) error {
		got, err := io.Copy(w, in)
		if err == nil && got != size {
			return inputerr.Errorf("got %d bytes, and --bytes is %d; send it again, and give kubectl exec its -i", got, size)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("%s was not written: %w", path, inputerr.File(err))
	}
	return nil
}

// getFile copies a file to out.
func getFile(out io.Writer, path string) error {
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
		return inputerr.Errorf("there is no file at %s; lockstep files list shows what there is", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return inputerr.File(err)
	}
	_, err = io.Copy(out, f)
	return errors.Join(err, f.Close())
}

// removePath deletes a file or a tree, which must be below the working directory.
func removePath(path string) error {
	if slices.Contains(strings.Split(filepath.ToSlash(path), "/"), "..") { // runs/first/.. is every run
		return inputerr.Errorf("%q has .. in it: give the plain path of something below the working directory", path)
	}
	root, err := os.OpenRoot(".")
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }() // nothing is written through it
	_, err = root.Lstat(path)
	if _, system := errors.AsType[syscall.Errno](err); system && !inputerr.Is(inputerr.File(err)) {
		return err
	} else if err != nil || filepath.Clean(path) == "." {
		return inputerr.Errorf("there is no %q below the working directory; lockstep files list shows what there is", path)
	}
	return root.RemoveAll(path)
}

// listFiles writes the size and path of each file.
func listFiles(out io.Writer, root fs.FS) error {
	return fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		var info fs.FileInfo
		if err == nil && !entry.IsDir() {
			if info, err = entry.Info(); err == nil {
				_, err = fmt.Fprintf(out, "%12d  %s\n", info.Size(), path)
			}
		}
		// A run removes old checkpoints as it goes, and a volume's lost+found belongs to root.
		if errors.Is(err, fs.ErrNotExist) || path == "lost+found" {
			return nil
		}
		return err
	})
}
