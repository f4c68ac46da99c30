package table

import (
	"encoding/json"
	"regexp"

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

var durationType = regexp.MustCompile(`^(?:timedelta64|duration)\[(\w+)\]`)

// ticksPerSecond returns 0 for a pandas type that is no duration.
func ticksPerSecond(pandasType string) float64 {
	match := durationType.FindStringSubmatch(pandasType)
	if match == nil {
		return 0
	}
	return map[string]float64{"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[match[1]]
}
