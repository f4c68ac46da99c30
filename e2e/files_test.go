//go:build unix

package e2e

import (
	"os"
	"testing"
)

// fed returns a machine whose commands have this text on standard input.
func (m machine) fed(text string) machine {
	m.wrapper = []string{"sh", "-c", `printf %s "$0" | "$@"`, text}
	return m
}

func TestFilesGoInAndOutWholeOrNotAtAll(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	const table = "a,b\r\n1,\xff\n"
	m.fed("old").run("lockstep files put data/new/t.csv --bytes 3")
	m.fed(table).run("lockstep files put data/new/t.csv --bytes %d", len(table))

	m.fed("a,b").start("lockstep files put data/new/t.csv --bytes 9").exits(2).says("got 3 bytes, and --bytes is 9")
	m.fed("a,b").start("lockstep files put data/new/t.csv --bytes 2").exits(2).says("was not written")
	m.fed("a,b").start("lockstep files put data/new/t.csv").exits(2).says("--bytes is needed")
	m.fed("a,b").start("lockstep files put data --bytes 3").exits(2).says("not a file's name")
	m.fed("a,b").start("lockstep files put other/ --bytes 3").exits(2).says("not a file's name")
	m.start("lockstep files get data").exits(2).says("there is no file at data")
	m.start("lockstep files get absent").exits(2).says("there is no file at absent")
	m.start("lockstep files get").exits(2).says("lockstep files get FILE")
	m.start("lockstep files fetch").exits(2).says("fetch")

	if got := m.run("lockstep files get data/new/t.csv").stdout.String(); got != table {
		t.Errorf("got %q back, want %q", got, table)
	}
	check(t, os.Mkdir(m.path("lost+found"), 0))
	if got, want := m.run("lockstep files list").stdout.String(), "           9  data/new/t.csv\n"; got != want {
		t.Errorf("listed %q, want %q", got, want)
	}
}

func TestFilesAreRemovedOnlyBelowTheWorkingDirectory(t *testing.T) {
	t.Parallel()
	m, other := newMachine(t), newMachine(t)
	other.write("kept", "")
	m.write("kept", "")
	m.fed("a").run("lockstep files put runs/old/model --bytes 1")
	check(t, os.Symlink(other.home, m.path("link")))
	for _, path := range []string{".", "runs/..", "runs/old/..", "absent", other.path("kept"), "link/kept"} {
		m.start("lockstep files remove %s", path).exits(2).says("below the working directory")
	}
	m.run("lockstep files remove runs/old")
	if m.has("runs/old") || !m.has("runs") || !m.has("kept") || !other.has("kept") {
		t.Error("want runs/old gone, and nothing else")
	}
}

func TestARunNeverWritesOverItsOwnTable(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	const table = "a,b\n1,2\n"
	m.write("holdout.csv", table)
	for _, flag := range []string{"--data", "--test-data"} {
		m.start("coordinator %s holdout.csv --target b --out %s --overwrite", flag, m.home).exits(2).says("give another --out")
	}
	if m.read("holdout.csv") != table {
		t.Error("the table has changed")
	}
}
