package table

import (
	"fmt"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"

	"github.com/lockstep-train/lockstep/internal/inputerr"
)

// encryptedParquet looks for a magic number and then the length of an encrypted page header, whose top bytes are zero.
func encryptedParquet(start string) bool {
	return len(start) >= 8 && (start[:4] == "PARE" || start[:4] == "PAR1") && start[6:8] == "\x00\x00"
}

func unsupportedParquet(name, feature string) error {
	return inputerr.Errorf("%s is Parquet with %s, which is not supported; write it again without that", name, feature)
}

// unsupportedIn names what a column chunk needs and the library lacks, or returns "".
func unsupportedIn(chunk *format.ColumnChunk) string {
	if chunk.FilePath != "" {
		return "values in another file"
	}
	switch codec := chunk.MetaData.Codec; {
	case codec == format.LZO:
		return "LZO compression"
	case codec == format.Lz4:
		return "the deprecated LZ4 compression that came before LZ4_RAW"
	case codec > format.Lz4Raw:
		return fmt.Sprint("compression codec number ", int(codec))
	}
	for _, e := range chunk.MetaData.Encoding {
		if _, lacking := parquet.LookupEncoding(e).(encoding.NotSupported); lacking {
			return fmt.Sprint("encoding number ", int(e))
		}
	}
	return ""
}

// unsupported says why a column could not be read, if that is for lack of a feature and not for damage.
func (r *parquetRows) unsupported(column *parquet.Column) error {
	for _, group := range r.file.Metadata().RowGroups {
		if column.Index() >= len(group.Columns) {
			break
		}
		if feature := unsupportedIn(&group.Columns[column.Index()]); feature != "" {
			return unsupportedParquet(r.name, fmt.Sprintf("%s for the column %s", feature, quoted(column.Name())))
		}
	}
	return nil
}
