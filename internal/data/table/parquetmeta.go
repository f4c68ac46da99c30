package table

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"maps"
	"regexp"
	"time"

	"github.com/parquet-go/parquet-go"
)

// pandasTypes returns the type that each column had in pandas, if that wrote the
// file. To Parquet, durations and periods are plain integers.
func pandasTypes(file *parquet.File) map[string]string {
	var metadata struct {
		Columns []struct {
			Name string `json:"field_name"`
			Type string `json:"numpy_type"`
		}
	}
	text, _ := file.Lookup("pandas")
	if json.Unmarshal([]byte(text), &metadata) != nil {
		return nil
	}
	types := map[string]string{}
	for _, column := range metadata.Columns {
		types[column.Name] = column.Type
	}
	return types
}

// sparkField is a column in the schema that Spark stores in a Parquet file, and Delta Lake in its log.
type sparkField struct {
	Name string
	Type any // a string, unless the column is nested
}

// sparkFields returns none for text that is no such schema.
func sparkFields(text string) []sparkField {
	var schema struct{ Fields []sparkField }
	if json.Unmarshal([]byte(text), &schema) != nil {
		return nil
	}
	return schema.Fields
}

var (
	pandasDuration = regexp.MustCompile(`^(?:timedelta64|duration)\[(s|ms|us|ns)\]`)
	pandasUnits    = map[string]time.Duration{"s": time.Second, "ms": time.Millisecond, "us": time.Microsecond, "ns": time.Nanosecond}
	sparkDuration  = regexp.MustCompile(`^interval (day|hour|minute|second)`)
)

// durationUnits returns the unit of each column of durations. To Parquet they are plain
// integers, so only what the writer says of its own types tells them from counts.
func durationUnits(file *parquet.File, pandas map[string]string, c Conventions) (map[string]time.Duration, error) {
	units := map[string]time.Duration{}
	for name, kind := range pandas {
		if match := pandasDuration.FindStringSubmatch(kind); match != nil {
			units[name] = pandasUnits[match[1]]
		}
	}
	if c.DurationCounts {
		return units, nil
	}
	schema, _ := file.Lookup("org.apache.spark.sql.parquet.row.metadata")
	for _, f := range sparkFields(schema) {
		if kind, _ := f.Type.(string); sparkDuration.MatchString(kind) {
			units[f.Name] = time.Microsecond
		}
	}
	schema, _ = file.Lookup("ARROW:schema")
	stored, err := arrowDurations(schema)
	maps.Copy(units, stored) // it is what was written, if pandas' type was converted
	return units, err
}

// arrowDurations returns the unit of each duration in the schema that Arrow and Polars store in a Parquet
// file. It is an IPC message, as Arrow's Message.fbs and Schema.fbs define it. A damaged one panics.
func arrowDurations(encoded string) (map[string]time.Duration, error) {
	const (
		continuation = 0xffffffff // before the length of a message
		// These number the fields of Message, Schema, Field and Duration.
		messageHeader, schemaFields, fieldName, fieldTypeTag, fieldType, durationUnit = 2, 1, 0, 2, 3, 0
		durationTag                                                                   = 18 // in the union Type
	)
	message, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(message) == 0 {
		return nil, err
	}
	if binary.LittleEndian.Uint32(message) == continuation {
		message = message[8:]
	} else if int(binary.LittleEndian.Uint32(message)) == len(message)-4 { // older writers give only a length, or neither
		message = message[4:]
	}
	b, units := flatBuffer(message), map[string]time.Duration{}
	fields := b.child(b.child(b.follow(0), messageHeader), schemaFields)
	for i := range b.uint32(fields) {
		field := b.follow(fields + 4 + 4*i)
		if tag := b.field(field, fieldTypeTag); tag == 0 || b[tag] != durationTag {
			continue
		}
		name, unit := b.child(field, fieldName), time.Millisecond // the default, which is not stored
		if at := b.field(b.child(field, fieldType), durationUnit); at != 0 {
			unit = []time.Duration{time.Second, time.Millisecond, time.Microsecond, time.Nanosecond}[b.uint16(at)]
		}
		units[string(b[name+4:][:b.uint32(name)])] = unit
	}
	return units, nil
}

// flatBuffer is read by positions in it. A vector or a string starts with its length.
type flatBuffer []byte

func (b flatBuffer) uint16(at int) int { return int(binary.LittleEndian.Uint16(b[at:])) }
func (b flatBuffer) uint32(at int) int { return int(binary.LittleEndian.Uint32(b[at:])) }

// follow returns where an offset points.
func (b flatBuffer) follow(at int) int { return at + b.uint32(at) }

// field returns where a table keeps a field, or 0 if it has its default.
func (b flatBuffer) field(table, number int) int {
	vtable := table - int(int32(b.uint32(table)))
	if entry := 4 + 2*number; entry < b.uint16(vtable) && b.uint16(vtable+entry) != 0 {
		return table + b.uint16(vtable+entry)
	}
	return 0
}

// child returns where a field that is a table, a vector or a string starts.
func (b flatBuffer) child(table, number int) int { return b.follow(b.field(table, number)) }
