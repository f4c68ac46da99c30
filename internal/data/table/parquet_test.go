package table

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

func parquetOf[T any](rows []T, options ...parquet.WriterOption) string {
	var out bytes.Buffer
	must(0, parquet.Write(&out, rows, options...))
	return out.String()
}

func TestParquetReadsLikeItsTwin(t *testing.T) {
	type row struct {
		Index  int64     `parquet:"__index_level_0__"`
		Small  float32   `parquet:"small"`
		Tags   []string  `parquet:"tags,list"`
		Maybe  *int32    `parquet:"maybe,optional"`
		Big    uint64    `parquet:"big"`
		Price  int64     `parquet:"price,decimal(2:12)"`
		Wide   [2]byte   `parquet:"wide,decimal(1:4)"`
		Flag   bool      `parquet:"flag"`
		Day    int32     `parquet:"day,date"`
		At     time.Time `parquet:"at,timestamp(millisecond)"`
		Label  string    `parquet:"label,dict"`
		Amount string    `parquet:"amount"`
	}
	file := parquetOf([]row{
		{0, 0.1, []string{"a"}, new(int32(-7)), 1 << 63, -5, [2]byte{0xff, 0xfe}, true, 19753, time.UnixMilli(-1500), `"q"`, "1,5"},
		{1, 2, nil, nil, 1, 123450, [2]byte{1, 0}, false, -1, time.UnixMilli(86400000), " NA ", "1,250"},
	})
	twin := "small;maybe;big;price;wide;flag;day;at;label;amount\n" +
		`0.1;-7;9223372036854775808;-0.05;-0.2;true;2024-01-31;1969-12-31 23:59:58.5;"""q""";1,5` + "\n" +
		"2;;1;1234.50;25.6;false;1969-12-31;1970-01-02 00:00:00;NA;1,250\n"
	checkReads(t, file, show(must(read(twin, chunkBytes))))
	checkReads(t, file, `maybe=["-7"][0 -1] maybe=[-7 NaN] price=["-0.05" "1234.50"]`, Want{"maybe", Category}, Want{"maybe", Number}, Want{"price", Text})

	note := ""
	if must(openWith(Options{Note: func(s string) { note += s }}, file, 0)); !strings.Contains(note, `"tags" is nested`) {
		t.Errorf("got note %q", note)
	}
	_, err := NewReader("pipe", bytes.NewBufferString(file), Options{})
	checkInputError(t, err, "cannot be piped")

	// Whichever byte is damaged, nothing panics.
	for i := range len(file) / 7 {
		damaged := []byte(file)
		damaged[7*i] ^= 0x15
		if _, err := read(string(damaged), chunkBytes); err != nil {
			checkInputError(t, err, "t.csv")
		}
	}
	checkRefuses(t, file[:len(file)-9], "cut short or damaged")
}

func TestParquetFromPandas(t *testing.T) {
	type row struct {
		S     int64 `parquet:"s"`
		NS    int64 `parquet:"ns"`
		Month int64 `parquet:"month"`
		Index int32 `parquet:"__index_level_0__,date"`
	}
	file := parquetOf([]row{{90, 90e9, 648, 19753}, {-2, -15e8, 649, 19754}}, parquet.KeyValueMetadata("pandas", `{"columns": [
		{"field_name": "s", "numpy_type": "timedelta64[s]"}, {"field_name": "ns", "numpy_type": "timedelta64[ns]"},
		{"field_name": "month", "numpy_type": "period[M]"}]}`))
	checkReads(t, file, `s=[90 -2] ns=[90 -1.5] month=[648 649] column1=[2024-01-31 2024-02-01]`)
	checkReads(t, file, `ns=["90" "-1.5"]`, Want{"ns", Text})
	note := ""
	if must(openWith(Options{Note: func(s string) { note += s }}, file, 0)); !strings.Contains(note, `"month" holds periods`) {
		t.Errorf("got note %q", note)
	}
}

func TestParquetAcrossPagesAndGroups(t *testing.T) {
	type row struct {
		X float64 `parquet:"x"`
		S string  `parquet:"s,zstd"`
	}
	rows, twin := make([]row, 60_000), []byte("x,s\n")
	for i := range rows {
		rows[i] = row{float64(i) / 7, fmt.Sprint("k", i%300)}
		twin = fmt.Appendf(twin, "%v,%s\n", rows[i].X, rows[i].S)
	}
	options := []parquet.WriterOption{parquet.MaxRowsPerRowGroup(7000), parquet.PageBufferSize(5000)}
	if show(must(read(parquetOf(rows, options...), 0))) != show(must(read(string(twin), chunkBytes))) {
		t.Error("the twins differ")
	}
	rows[59_000].X = math.Inf(-1)
	_, err := read(parquetOf(rows, options...), 0)
	checkInputError(t, err, `row 59001, column "x": "-Inf" is infinite`)
}

func TestParquetDurationsAreSeconds(t *testing.T) {
	type row struct {
		S  int64 `parquet:"s"`
		MS int64 `parquet:"ms"`
		US int64 `parquet:"us"`
		NS int64 `parquet:"ns"`
		N  int64 `parquet:"n"`
	}
	for writer, c := range map[string]struct{ key, schema, want string }{
		"pyarrow": {"ARROW:schema", "/////zABAAAQAAAAAAAKAAwABgAFAAgACgAAAAABBAAMAAAACAAIAAAABAAIAAAABAAAAAUAAADQAAAAlAAAAGgAAAA8AAAABAAAAFT///8AAAECEAAAABwAAAAEAAAAAAAAAAEAAABuAAAACAAMAAgABwAIAAAAAAAAAUAAAACI////AAABEhAAAAAUAAAABAAAAAAAAAACAAAAbnMAAHr///8AAAMAsP///wAAARIQAAAAFAAAAAQAAAAAAAAAAgAAAHVzAACi////AAACANj///8AAAESEAAAABgAAAAEAAAAAAAAAAIAAABtcwAABAAEAAQAAAAQABQACAAGAAcADAAAABAAEAAAAAAAARIQAAAAGAAAAAQAAAAAAAAAAQAAAHMABgAIAAYABgAAAAAAAAAAAAAA",
			`s=[1500] ms=[1.5] us=[0.0015] ns=[1.5e-06] n=[1500]`},
		"Polars": {"ARROW:schema", "/////9MAAAAEAAAA8v///xQAAAAEAAEAAAAKAAsACAAKAAQA+P///wwAAAAIAAgAAAAEAAMAAABsAAAAPAAAAAQAAACM////KAAAABAAAAAIAAAAAQIAAAAAAAD0////QAAAAAEAAAAIAAkABAAIAAEAAABuAAAAwP///yAAAAAQAAAACAAAAAESAAAAAAAA+v///wIABgAGAAQAAgAAAHVzAADs////LAAAACAAAAAYAAAAARIAABAAEgAEABAAEQAIAAAADAAAAAAA/P///wQABAACAAAAbXMA",
			`s=[1500] ms=[1.5] us=[0.0015] ns=[1500] n=[1500]`},
		"Spark": {"org.apache.spark.sql.parquet.row.metadata", `{"fields": [{"name": "us", "type": "interval day to second"}, {"name": "n", "type": "long"}]}`,
			`s=[1500] ms=[1500] us=[0.0015] ns=[1500] n=[1500]`},
	} {
		t.Run(writer, func(t *testing.T) {
			file := parquetOf([]row{{1500, 1500, 1500, 1500, 1500}}, parquet.KeyValueMetadata(c.key, c.schema))
			checkReads(t, file, c.want)
			if old := must(readWith(Options{Conventions: Conventions{DurationCounts: true}}, file, 1)); show(old) != "s=[1500] ms=[1500] us=[1500] ns=[1500] n=[1500]" {
				t.Errorf("a model of version 2 reads %s", show(old))
			}
		})
	}
	checkRefuses(t, parquetOf([]row{{}}, parquet.KeyValueMetadata("ARROW:schema", "/////zABAAAQAAAA")), "damaged")

	type spans struct {
		Interval [12]byte `parquet:"interval,interval"`
		Clock    int64    `parquet:"clock,time(microsecond)"`
	}
	checkReads(t, parquetOf([]spans{{[12]byte{4: 2, 8: 250}, 90e9}, {[12]byte{0: 12}, 1}},
		parquet.KeyValueMetadata("pandas", `{"columns": [{"field_name": "clock", "numpy_type": "timedelta64[ns]"}]}`)),
		`interval=[172800.25 3.1556952e+07] clock=[90000 1e-06]`)
}

// withChunk returns a Parquet file with another description of its first column, and garbage for that column's pages.
func withChunk(file string, change func(*format.ColumnChunk)) string {
	metadata := must(parquet.OpenFile(strings.NewReader(file), int64(len(file)))).Metadata()
	change(&metadata.RowGroups[0].Columns[0])
	footer := must(thrift.Marshal(new(thrift.CompactProtocol), metadata))
	footer = binary.LittleEndian.AppendUint32(footer, uint32(len(footer)))
	return parquetMagic + "\xff\xff\xff" + file[8:] + string(footer) + "PAR1"
}

func TestParquetFeaturesThatAreLackingAreNamed(t *testing.T) {
	type row struct{ A, B int64 }
	file := parquetOf([]row{{1, 2}})
	for feature, change := range map[string]func(*format.ColumnChunk){
		`is Parquet with LZO compression for the column "A"`: func(c *format.ColumnChunk) { c.MetaData.Codec = format.LZO },
		"deprecated LZ4 compression":                         func(c *format.ColumnChunk) { c.MetaData.Codec = format.Lz4 },
		"compression codec number 20":                        func(c *format.ColumnChunk) { c.MetaData.Codec = 20 },
		"encoding number 30":                                 func(c *format.ColumnChunk) { c.MetaData.Encoding[0] = 30 },
		"values in another file":                             func(c *format.ColumnChunk) { c.FilePath = "part.parquet" },
		"damaged":                                            func(*format.ColumnChunk) {},
	} {
		checkRefuses(t, withChunk(file, change), feature)
		checkReads(t, withChunk(file, change), "B=[2]", Want{"B", Auto})
		if got, err := read(withChunk(file, change), 1, Want{"B", Auto}, Want{"A", Optional}); err != nil || got.Columns[1] != nil {
			t.Errorf("%s, in an optional column: %v", feature, err)
		}
	}

	for _, encryptedFooter := range []bool{true, false} {
		config := &parquet.EncryptionConfig{FooterKey: make([]byte, 16), EncryptedFooter: encryptedFooter}
		checkRefuses(t, parquetOf([]row{{1, 2}}, parquet.WithEncryption(config)), "is Parquet with encryption")
	}
	checkReads(t, "PARENT,b\n1,2\n", "PARENT=[1] b=[2]")
}
