//go:build unix

package e2e

import (
	"os"
	"testing"
)

func TestExportReplacesOnlyAnExport(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	command := "lockstep export --model " + storedModel(t, 2) + " --onnx %s"
	const table = "a,b\n1,2\n"
	m.write("table.csv", table)
	check(t, os.Symlink("table.csv", m.path("link.onnx")))
	for _, name := range []string{"table.csv", "link.onnx"} {
		m.start(command, name).exits(2).says("not an earlier export")
	}
	if m.read("table.csv") != table {
		t.Error("the table was changed")
	}
	m.write("model.onnx", "") // as mktemp leaves it
	m.run(command, "model.onnx")
	m.run(command, "model.onnx")
}
