package table

import (
	"encoding/json"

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
