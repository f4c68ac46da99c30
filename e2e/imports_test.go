package e2e

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/lockstep-train/lockstep/"

// layers are from the bottom up. A package is in the last that names it or a directory above it, and may import none from a later one.
var layers = []string{
	"internal nn proto", "internal/data", "internal/training", "internal/store", "internal/cluster", "internal/predict",
	"internal/ui", "worker", "coordinator", "cmd bench release deploy e2e",
}

func layer(path string) (found int) {
	if path == "model" { // which wraps inference for other programs, and which the commands of internal/predict load
		path = "internal/predict"
	}
	for i, names := range layers {
		if slices.ContainsFunc(strings.Fields(names), func(name string) bool { return strings.HasPrefix(path+"/", name+"/") }) {
			found = i
		}
	}
	return found
}

// goList returns a list of packages for each of the module's own.
func goList(t *testing.T, field string) map[string][]string {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .`+field+` " "}}`, module+"...").Output()
	check(t, err)
	lists := map[string][]string{}
	for line := range strings.Lines(string(out)) {
		words := strings.Fields(line)
		lists[strings.TrimPrefix(words[0], module)] = words[1:]
	}
	return lists
}

func TestImportsPointOneWay(t *testing.T) {
	t.Parallel()
	for from, imports := range goList(t, "Imports") {
		for _, path := range imports {
			to, ours := strings.CutPrefix(path, module)
			userInterface := strings.HasPrefix(path, "github.com/spf13/") || path == "golang.org/x/term" || path == "html/template" || path == "flag"
			if ours && layer(to) > layer(from) || userInterface && layer(from) < layer("internal/ui") && !strings.HasSuffix(from, "/gen") {
				t.Errorf("%s imports %s", from, to)
			}
		}
	}
}

func TestOnlyWhatReadsObjectsLinksS3(t *testing.T) {
	t.Parallel()
	linked := goList(t, "Deps")
	for path, want := range map[string]bool{"cmd/coordinator": true, "cmd/worker": false, "model": false, "internal/training/recipe": false} {
		if slices.Contains(linked[path], module+"internal/data/s3") != want {
			t.Errorf("%s links the S3 client: want %t", path, want)
		}
	}
}
