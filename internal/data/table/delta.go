package table

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/phrase"
)

// deltaTable is the latest version of a Delta Lake table.
type deltaTable struct {
	root       string
	columns    []string // of plain values
	partitions []string // the columns whose values are in the log
	inputs     []input  // in the order in which they were written
}

// harmlessFeatures change nothing in how a table's files are read, or are refused only where they are in use.
var harmlessFeatures = []string{"columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "vacuumProtocolCheck", "variantType"}

// newestDeltaReader is the version of the protocol that lists its features by name.
const newestDeltaReader = 3

func unsupportedDelta(root, feature string) error {
	return inputerr.Errorf("%s is a Delta Lake table that uses %s, which is not supported; %s", root, feature, exportAdvice)
}

// readDelta replays a table's log, given the names in it.
func readDelta(s storage, root string, log []string) (*deltaTable, error) {
	files, err := logFiles(root, log)
	if err != nil {
		return nil, err
	}
	var latest deltaAction
	live := map[string]*deltaFile{}
	for _, name := range files {
		actions, err := readActions(s, root+"/"+deltaLog+"/"+name)
		if err != nil {
			return nil, err
		}
		// A commit has no order, and removes and adds the same path to change its deletion vector.
		for _, a := range actions {
			if a.Remove != nil {
				delete(live, a.Remove.location())
			}
		}
		for _, a := range actions {
			if a.Add != nil {
				live[a.Add.location()] = a.Add
			}
			latest.MetaData, latest.Protocol = cmp.Or(a.MetaData, latest.MetaData), cmp.Or(a.Protocol, latest.Protocol)
		}
	}
	t := &deltaTable{root: root}
	if err := t.describe(latest.Protocol, latest.MetaData); err != nil {
		return nil, err
	}
	for _, path := range slices.SortedFunc(maps.Keys(live), func(a, b string) int {
		return cmp.Or(cmp.Compare(live[a].ModificationTime, live[b].ModificationTime), cmp.Compare(a, b))
	}) {
		f := live[path]
		if f.DeletionVector != nil && f.DeletionVector.Cardinality > 0 {
			return nil, unsupportedDelta(root, "deletion vectors")
		}
		if first, _, _ := strings.Cut(f.Path, "/"); !filepath.IsLocal(path) || strings.HasSuffix(first, ":") {
			return nil, unsupportedDelta(root, "the absolute paths of a shallow clone")
		}
		t.inputs = append(t.inputs, input{root + "/" + path, f.Size, t, f.PartitionValues})
	}
	return t, nil
}

// location is the file's path in the table's directory.
func (f *deltaFile) location() string {
	if path, err := url.PathUnescape(f.Path); err == nil {
		return path
	}
	return f.Path
}

// describe takes in the table's columns, unless it needs something that is not supported.
func (t *deltaTable) describe(protocol *deltaProtocol, metadata *deltaMetadata) error {
	if protocol == nil || metadata == nil {
		return inputerr.Errorf("the log of the Delta Lake table %s has no schema or no protocol; copy the whole table again", t.root)
	}
	if protocol.MinReaderVersion > newestDeltaReader {
		return unsupportedDelta(t.root, fmt.Sprint("reader version ", protocol.MinReaderVersion))
	}
	for _, feature := range protocol.ReaderFeatures {
		if !slices.Contains(harmlessFeatures, feature) {
			return unsupportedDelta(t.root, "the feature "+phrase.Printable(feature))
		}
	}
	if mode := metadata.Configuration["delta.columnMapping.mode"]; mode != "" && !strings.EqualFold(mode, "none") {
		return unsupportedDelta(t.root, "column mapping")
	}
	for _, f := range sparkFields(metadata.SchemaString) {
		if kind, plain := f.Type.(string); plain && kind != "variant" && !parquetIndexName.MatchString(f.Name) && !indexName.MatchString(f.Name) {
			t.columns = append(t.columns, f.Name)
		}
	}
	if t.partitions = metadata.PartitionColumns; t.columns == nil {
		return inputerr.Errorf("the Delta Lake table %s has no columns of plain values; flatten its nested ones", t.root)
	}
	return nil
}

// complete gives one of the table's files the table's columns. Those that it does not store have
// one value throughout: its partition's, or none if the column was added after it was written.
func (t *deltaTable) complete(stored *file, partition map[string]string) *file {
	rows := &deltaRows{rowSource: stored.rowSource}
	for _, name := range t.columns {
		position, err := stored.find(name)
		if err != nil || slices.Contains(t.partitions, name) {
			position = -1
		}
		rows.columns = append(rows.columns, deltaColumn{position, partition[name]})
	}
	f := named(stored.name, t.columns)
	f.origin, f.rowSource, f.firstLine = stored.origin, rows, stored.firstLine
	return f
}

// deltaRows adds constant columns to a file's rows.
type deltaRows struct {
	rowSource
	columns   []deltaColumn
	constants map[int]string // by field
}

type deltaColumn struct {
	position int // in the file, or -1 for a constant
	constant string
}

func (r *deltaRows) choose(fields []*field, positions []int) {
	r.constants = map[int]string{}
	stored := make([]int, len(positions))
	for i, position := range positions {
		if stored[i] = r.columns[position].position; stored[i] < 0 {
			r.constants[i] = r.columns[position].constant
		}
	}
	r.rowSource.choose(fields, stored)
}

func (r *deltaRows) split(b *block, room *scratch) {
	r.rowSource.split(b, room)
	for i, text := range r.constants {
		b.columns[i] = constantCells(text, b.rows)
	}
}
