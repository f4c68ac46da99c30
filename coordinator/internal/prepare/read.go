package prepare

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/lockstep-train/lockstep/internal/data/sample"
	"github.com/lockstep-train/lockstep/internal/data/spool"
	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/parallel"
	"github.com/lockstep-train/lockstep/internal/phrase"
	"github.com/lockstep-train/lockstep/internal/predict/apply"
	"github.com/lockstep-train/lockstep/internal/training/recipe"
)

// columns are a table's, by what they are for.
type columns struct {
	*table.Table
	target, group, weight *table.Column // the last two are nil without their flags
	inputs                []*table.Column
	others                []*table.Column // all that can be read but the target, used or not, and as no option would change them
	header                []string        // with those that were not read
	fingerprint           string          // of the columns that are used
}

func read(o *Options, log phrase.Logger) (*columns, error) {
	reading, done := apply.Announcing(o.Reading, log)
	defer done()
	s := o.Settings
	if s.Start != nil {
		reading.Conventions = s.Start.Encoding.Conventions
	}
	reader, err := open(o.Data, reading, s)
	if err != nil {
		return nil, err
	}
	defer func() { _ = reader.Close() }() // it was only read
	var wants []table.Want
	if s.Start != nil {
		wants, err = startWants(reader, s, reading.Note)
	} else {
		wants, err = freshWants(reader, s)
	}
	if err != nil {
		return nil, err
	}
	end := len(wants)
	if s.Group != "" {
		wants = append(wants, table.Want{Name: s.Group, Kind: table.Key})
	}
	if s.Weight != "" {
		wants = append(wants, table.Want{Name: s.Weight, Kind: table.Number})
	}
	used := len(wants)
	wants, others := wantOthers(reader, wants)
	t, err := reader.ReadAll(wants)
	if err != nil {
		return nil, err
	}
	c := &columns{Table: t, target: t.Columns[0], inputs: t.Columns[1:end], header: reader.Header(), fingerprint: fingerprint(t.Columns[:used])}
	for _, i := range others {
		if t.Columns[i] != nil {
			c.others = append(c.others, t.Columns[i])
		}
	}
	if s.Group != "" {
		c.group = t.Columns[end]
	}
	if s.Weight != "" {
		c.weight = t.Columns[used-1]
	}
	return c, nil
}

// wantOthers returns the place among wants of each column but the target, which comes first, as its cells
// alone would have it read. The split goes by those, so that it is the same whichever columns are used.
func wantOthers(reader *table.Reader, wants []table.Want) (all []table.Want, places []int) {
	automatic := map[string]int{}
	for i, want := range wants {
		if want.Kind == table.Auto {
			automatic[want.Name] = i
		}
	}
	target, _ := reader.Find(wants[0].Name) // it has been found before
	for _, name := range reader.Header() {
		if i, wanted := automatic[name]; name != target && wanted {
			places = append(places, i)
		} else if name != target {
			places, wants = append(places, len(wants)), append(wants, table.Want{Name: name, Kind: table.Optional})
		}
	}
	return wants, places
}

// offered lists the columns that the options give no other use than as inputs.
func offered(reader *table.Reader, s *recipe.Settings) []string {
	return slices.DeleteFunc(slices.Clone(reader.Header()), func(name string) bool {
		return name == s.Target || name == s.Group || name == s.Weight || slices.Contains(s.Ignore, name)
	})
}

// freshWants asks for the target, and then every column that could be an input.
func freshWants(reader *table.Reader, s *recipe.Settings) (wants []table.Want, err error) {
	if err := respell(reader, s); err != nil {
		return nil, err
	}
	for _, name := range append([]string{s.Target}, offered(reader, s)...) {
		want := table.Want{Name: name, Kind: table.Auto}
		switch {
		case slices.Contains(s.Features.Numeric, name) || name == s.Target && s.Task == "regress":
			want.Kind = table.Number
		case slices.Contains(s.Features.Categorical, name):
			want.Kind = table.Category
		}
		wants = append(wants, want)
	}
	return wants, nil
}

// startWants asks for the target and the inputs of the model that the run continues from, as that model reads them.
func startWants(reader *table.Reader, s *recipe.Settings, note func(string)) (wants []table.Want, err error) {
	e := s.Start.Encoding
	wants = append([]table.Want{e.Target.Want()}, e.Wants()...)
	names := make([]string, len(wants))
	for i, want := range wants {
		if names[i], err = reader.Find(want.Name); err != nil {
			return nil, fmt.Errorf("--init needs every column of its model: %w", err)
		}
	}
	if err := respell(reader, s); err != nil {
		return nil, err
	}
	for i, want := range wants {
		if err := s.CheckStart(names[i], want); err != nil {
			return nil, err
		}
	}
	if extra := slices.DeleteFunc(offered(reader, s), func(name string) bool { return slices.Contains(names, name) }); len(extra) > 0 {
		note(fmt.Sprintf("Columns that the starting model does not have are left out: %s.", phrase.Some(extra)))
	}
	return wants, nil
}

func open(path string, reading table.Options, s *recipe.Settings) (*table.Reader, error) {
	if path != "" {
		return table.Open(path, reading)
	}
	if s.Target = cmp.Or(s.Target, sample.Target); s.Target != sample.Target {
		return nil, inputerr.Errorf("--data is needed: give the table that has the column %q", s.Target)
	}
	return table.NewReader(sample.Name, bytes.NewReader(sample.CSV(sample.Rows)), table.Options{})
}

// respell gives the settings' columns the header's spelling, sorts their lists, and checks that they agree.
func respell(reader *table.Reader, s *recipe.Settings) (err error) {
	if s.Target == "" {
		list := ""
		for _, name := range reader.Header() {
			list += fmt.Sprintf("\n  %q", name)
		}
		return inputerr.Errorf("--target is needed: name the column to predict. The table has these:%s", list)
	}
	find := func(flag string, name *string) {
		if err == nil && *name != "" {
			if *name, err = reader.Find(*name); err != nil {
				err = fmt.Errorf("--%s: %w", flag, err)
			}
		}
	}
	findAll := func(flag string, names *[]string) {
		for i := range *names {
			find(flag, &(*names)[i])
		}
		slices.Sort(*names)
		*names = slices.Compact(*names)
	}
	f := &s.Features
	find("target", &s.Target)
	find("group", &s.Group)
	find("weight", &s.Weight)
	findAll("ignore", &s.Ignore)
	findAll("categorical", &f.Categorical)
	findAll("numeric", &f.Numeric)
	findAll("keep-case", &f.KeepCase)

	both := slices.IndexFunc(f.Numeric, func(name string) bool { return slices.Contains(f.Categorical, name) })
	switch {
	case err != nil:
		return err
	case slices.Contains(s.Ignore, s.Target) || s.Group == s.Target || s.Weight == s.Target:
		return inputerr.Errorf("column %q is the --target, so it cannot be in --ignore, --group or --weight", s.Target)
	case s.Weight != "" && s.Weight == s.Group:
		return inputerr.Errorf("column %q is both --weight and --group", s.Weight)
	case s.Task == "regress" && slices.Contains(f.Categorical, s.Target):
		return inputerr.Errorf("the target %q cannot be --categorical with --task regress", s.Target)
	case both >= 0:
		return inputerr.Errorf("column %q is both --numeric and --categorical", f.Numeric[both])
	}
	return nil
}

// fingerprint hashes columns' names and cells, so a file may be moved, compressed or saved again.
func fingerprint(columns []*table.Column) string {
	parts := make([]string, len(columns))
	parallel.For(len(parts), func(i int) {
		c := columns[i]
		parts[i] = fmt.Sprintf("%q %v %x %x %x", c.Name, c.Kind, xxhash.Sum64(fmt.Appendf(nil, "%q", c.Values)),
			xxhash.Sum64(spool.Bytes(c.Numbers)), xxhash.Sum64(spool.Bytes(c.Codes)))
	})
	return fmt.Sprintf("%016x", xxhash.Sum64String(fmt.Sprint(parts)))
}
