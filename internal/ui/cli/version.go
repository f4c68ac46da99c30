package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/lockstep-train/lockstep/nn"
)

// addVersion declares --version. In a clone, Go names the build after its tag or commit.
func addVersion(root *cobra.Command, versions []string) {
	release := ""
	if info, ok := debug.ReadBuildInfo(); ok {
		release = info.Main.Version
	}
	root.Version = fmt.Sprintf("%s, built with %s for %s/%s\n%s", cmp.Or(release, "(devel)"), runtime.Version(), runtime.GOOS, runtime.GOARCH,
		strings.Join(append([]string{fmt.Sprint("arithmetic ", nn.ArithmeticVersion)}, versions...), ", "))
}
