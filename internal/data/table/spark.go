package table

import "encoding/json"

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
