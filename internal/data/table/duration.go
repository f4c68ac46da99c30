package table

import (
	"encoding/binary"
	"maps"
	"regexp"
	"time"

	"github.com/parquet-go/parquet-go"
)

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

// secondsPerMonth is the average in the Gregorian calendar.
const secondsPerMonth = 2_629_746

// intervalSeconds reads an INTERVAL, which is a count of months, one of days and one of milliseconds.
func intervalSeconds(v parquet.Value) float64 {
	part := func(i int) int64 { return int64(binary.LittleEndian.Uint32(v.ByteArray()[4*i:])) }
	return float64((part(0)*secondsPerMonth+part(1)*secondsPerDay)*1000+part(2)) / 1000
}
