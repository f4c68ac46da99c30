package coordinator

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/lockstep-train/lockstep/internal/fault"
	"github.com/lockstep-train/lockstep/internal/recipe"
	"github.com/lockstep-train/lockstep/internal/sample"
	"github.com/lockstep-train/lockstep/internal/table"
	"github.com/lockstep-train/lockstep/internal/wire"
)

// read returns the target column and then those that may become inputs. It
// respells the settings' column names as the header does.
func read(path string, s *recipe.Settings) (*table.Table, error) {
	reader, err := open(path, s)
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }() // it was only read

	if s.Target == "" {
		return nil, fault.Inputf("--target is needed: name the column to predict. %s has these:\n  %s", path, strings.Join(quoted(reader.Header()), "\n  "))
	}
	if s.Target, err = reader.Find(s.Target); err != nil {
		return nil, fmt.Errorf("--target: %w", err)
	}
	if s.Ignore, err = findAll(reader, s.Ignore); err != nil {
		return nil, fmt.Errorf("--ignore: %w", err)
	}
	if s.Features.Categorical, err = findAll(reader, s.Features.Categorical); err != nil {
		return nil, fmt.Errorf("--categorical: %w", err)
	}
	if slices.Contains(s.Ignore, s.Target) {
		return nil, fault.Inputf("column %q is both --target and in --ignore", s.Target)
	}

	want := func(name string) table.Want {
		if slices.Contains(s.Features.Categorical, name) {
			return table.Want{Name: name, Kind: table.Category}
		}
		return table.Want{Name: name, Kind: table.Auto}
	}
	wants := []table.Want{want(s.Target)}
	if s.Task == "regress" {
		if wants[0].Kind == table.Category {
			return nil, fault.Inputf("the target %q cannot be --categorical with --task regress", s.Target)
		}
		wants[0].Kind = table.Number
	}
	for _, name := range reader.Header() {
		if name != s.Target && !slices.Contains(s.Ignore, name) {
			wants = append(wants, want(name))
		}
	}
	return reader.ReadAll(wants)
}

func open(path string, s *recipe.Settings) (*table.Reader, error) {
	if path != "" {
		return table.Open(path)
	}
	if s.Target = cmp.Or(s.Target, sample.Target); s.Target != sample.Target {
		return nil, fault.Inputf("--data is needed: give the table that has the column %q", s.Target)
	}
	return table.NewReader(sample.Name, bytes.NewReader(sample.CSV(sample.Rows)))
}

// findAll sorts the names, since their order means nothing.
func findAll(reader *table.Reader, names []string) (found []string, err error) {
	for _, name := range names {
		if name, err = reader.Find(name); err != nil {
			return nil, err
		}
		found = append(found, name)
	}
	slices.Sort(found)
	return slices.Compact(found), nil
}

func quoted(names []string) (list []string) {
	for _, name := range names {
		list = append(list, fmt.Sprintf("%q", name))
	}
	return list
}

// fingerprint hashes a table's names and cells, so a file may be moved, compressed or saved again.
func fingerprint(t *table.Table) string {
	h := sha256.New()
	for _, c := range t.Columns {
		_, _ = fmt.Fprintf(h, "%q %v %d %q\n", c.Name, c.Kind, t.Rows, c.Values) // a hash cannot fail
		h.Write(wire.Bytes(c.Numbers))
		h.Write(wire.Bytes(c.Codes))
	}
	return hex.EncodeToString(h.Sum(nil))
}
