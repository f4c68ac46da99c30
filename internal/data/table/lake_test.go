package table

import (
	"fmt"
	"io"
	"maps"
	"strings"
	"testing"
)

// bucket is a Remote whose addresses are mem://b/ and a name.
type bucket map[string]string

func (bucket) Holds(path string) bool { return strings.HasPrefix(path, "mem://") }

func (b bucket) List(address string) (map[string]int64, error) {
	sizes := map[string]int64{}
	for name, text := range b {
		if under("mem://b/"+name, strings.TrimSuffix(address, "/")) {
			sizes["mem://b/"+name] = int64(len(text))
		}
	}
	return sizes, nil
}

func (b bucket) Open(address string) (io.ReadCloser, error) {
	return io.NopCloser(strings.NewReader(b[strings.TrimPrefix(address, "mem://b/")])), nil
}

// checkEverywhere reads a path on disk and in a bucket, for a table or for part of an input error.
func checkEverywhere(t *testing.T, files map[string]string, wants map[string]string) {
	t.Helper()
	inDirectory(t, files)
	for path, want := range wants {
		paths := []string{path}
		if !strings.Contains(path, "*") {
			paths = append(paths, "mem://b/"+path)
		}
		for _, path := range paths {
			got, err := readPath(path, Options{Remote: bucket(files), Note: func(s string) { t.Errorf("%s: %s", path, s) }})
			if err != nil {
				checkInputError(t, err, want)
			} else if show(got) != want {
				t.Errorf("%s: got %s, want %s", path, show(got), want)
			}
		}
	}
}

func commit(version int) string { return fmt.Sprintf("lake/t/_delta_log/%020d.json", version) }

const deltaSchema = `{"fields":[{"name":"k","type":"string"},{"name":"x","type":"long"},{"name":"z","type":"double"},{"name":"n","type":{"type":"array"}}]}`

// deltaFiles has had x=1 replaced by x=3, and a column z added. The file with x=9 was never committed.
func deltaFiles() map[string]string {
	type before struct {
		X int64 `parquet:"x"`
	}
	type after struct {
		X int64   `parquet:"x"`
		Z float64 `parquet:"z"`
	}
	add := func(path, k string, time int) string {
		return fmt.Sprintf(`{"add":{"path":%q,"partitionValues":{"k":%s},"size":1,"modificationTime":%d}}`+"\n", path, k, time)
	}
	return map[string]string{
		"lake/t/k=a b/1.parquet": parquetOf([]before{{1}}), "lake/t/k=a b/0.parquet": parquetOf([]after{{3, 0.5}, {4, 1.5}}),
		"lake/t/k=none/2.parquet": parquetOf([]before{{2}}), "lake/t/k=none/9.parquet": parquetOf([]before{{9}}),
		commit(0): `{"protocol":{"minReaderVersion":3,"readerFeatures":["deletionVectors"]}}` + "\n" +
			fmt.Sprintf(`{"metaData":{"schemaString":%q,"partitionColumns":["k"]}}`, deltaSchema) + "\n" +
			add("k=a%20b/1.parquet", `"a b"`, 1) + add("k=none/2.parquet", "null", 2),
		commit(1): add("k=a%20b/0.parquet", `"a b"`, 3) + `{"remove":{"path":"k=a%20b/1.parquet"}}`,
	}
}

const deltaRowsNow = `k=["a b"][-1 0 0] x=[2 3 4] z=[NaN 0.5 1.5]`

func TestDeltaLakeIsReadByItsLog(t *testing.T) {
	checkEverywhere(t, deltaFiles(), map[string]string{
		"lake/t": deltaRowsNow, "lake/t/": deltaRowsNow, "lake": deltaRowsNow, "lake/*": deltaRowsNow, "lake/t/*/*.parquet": deltaRowsNow,
		"lake/t/k=a b":            `k=["a b"][0 0] x=[3 4] z=[0.5 1.5]`,
		"lake/t/*/9*":             "has no file of the latest version of the Delta Lake table",
		"lake/t/k=none/9.parquet": "x=[9]",
	})
}

func TestDeltaLakeStartsFromItsLatestWholeCheckpoint(t *testing.T) {
	const name = "lake/t/_delta_log/%020d.checkpoint.%010d.0000000002.parquet"
	files := deltaFiles()
	delete(files, commit(0))
	checkEverywhere(t, files, map[string]string{"lake/t": "lacks version 0"})

	files[fmt.Sprintf(name, 0, 1)] = parquetOf([]deltaAction{
		{Protocol: &deltaProtocol{MinReaderVersion: 1}}, {MetaData: &deltaMetadata{SchemaString: deltaSchema, PartitionColumns: []string{"k"}}},
	})
	files[fmt.Sprintf(name, 0, 2)] = parquetOf([]deltaAction{
		{Add: &deltaFile{Path: "k=a%20b/1.parquet", PartitionValues: map[string]string{"k": "a b"}}}, {Add: &deltaFile{Path: "k=none/2.parquet"}},
	})
	files[fmt.Sprintf(name, 1, 1)] = files[fmt.Sprintf(name, 0, 1)]
	checkEverywhere(t, files, map[string]string{"lake/t": deltaRowsNow})
}

func TestDeltaLakeFeaturesThatAreLackingAreNamed(t *testing.T) {
	for action, message := range map[string]string{
		`{"add":{"path":"k=none/2.parquet","deletionVector":{"cardinality":1}}}{"remove":{"path":"k=none/2.parquet"}}`: "uses deletion vectors",

		`{"metaData":{"configuration":{"delta.columnMapping.mode":"name"}}}`:      "uses column mapping",
		`{"protocol":{"minReaderVersion":3,"readerFeatures":["catalogManaged"]}}`: "uses the feature catalogManaged",
		`{"protocol":{"minReaderVersion":4}}`:                                     "uses reader version 4",
		`{"add":{"path":"file:/elsewhere/1.parquet"}}`:                            "shallow clone",
		`{"add":{"path":"../1.parquet"}}`:                                         "shallow clone",
		`{"add":{"pa`:                                                             "2.json is cut short or damaged",
	} {
		files := deltaFiles()
		files[commit(2)] = action
		checkEverywhere(t, files, map[string]string{"lake/t": message})
	}
}

func TestIcebergAndHudiAreRefusedByName(t *testing.T) {
	data := map[string]string{"lake/t/data/p/1.csv": "x\n1\n"}
	for name, message := range map[string]string{
		"metadata/v2.metadata.json": "is an Apache Iceberg table",
		".hoodie/hoodie.properties": "is an Apache Hudi table",
	} {
		files := maps.Clone(data)
		files["lake/t/"+name] = "{}"
		checkEverywhere(t, files, map[string]string{"lake": message, "lake/t": message, "lake/t/data/p": message, "lake/t/data/*/*.csv": message})
	}
	data["lake/t/metadata/2.csv"] = "x\n2\n"
	checkEverywhere(t, data, map[string]string{"lake": "x=[1 2]"})
}
