package table

import (
	"bytes"
	"encoding/json"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/lockstep-train/lockstep/internal/inputerr"
)

const deltaLog = "_delta_log"

// deltaAction is a line of a commit or a row of a checkpoint, as Delta Lake's PROTOCOL.md defines them.
type deltaAction struct {
	Add      *deltaFile     `parquet:"add,optional"`
	Remove   *deltaFile     `parquet:"-"` // those of a checkpoint are already applied
	MetaData *deltaMetadata `parquet:"metaData,optional"`
	Protocol *deltaProtocol `parquet:"protocol,optional"`
}

type deltaFile struct {
	Path             string            `parquet:"path,optional"` // a URI
	Size             int64             `parquet:"size,optional"`
	ModificationTime int64             `parquet:"modificationTime,optional"`
	PartitionValues  map[string]string `parquet:"partitionValues,optional" parquet-value:",optional"`
	DeletionVector   *struct {
		Cardinality int64 `parquet:"cardinality,optional"`
	} `parquet:"deletionVector,optional"`
}

type deltaMetadata struct {
	SchemaString     string            `parquet:"schemaString,optional"`
	PartitionColumns []string          `parquet:"partitionColumns,optional,list" parquet-element:",optional"`
	Configuration    map[string]string `parquet:"configuration,optional" parquet-value:",optional"`
}

type deltaProtocol struct {
	MinReaderVersion int32    `parquet:"minReaderVersion,optional"`
	ReaderFeatures   []string `parquet:"readerFeatures,optional,list" parquet-element:",optional"`
}

var (
	commitName     = regexp.MustCompile(`^(\d{20})\.json$`)
	checkpointName = regexp.MustCompile(`^(\d{20})\.checkpoint(?:\.\d{10}\.(\d{10}))?\.parquet$`)
	// A V2 checkpoint has a UUID in its name.
	checkpointV2Name = regexp.MustCompile(`^\d{20}\.checkpoint\.[-0-9a-fA-F]{36}\.`)
)

// logFiles picks from a log's sorted names those to replay: the latest whole checkpoint, and the commits after it.
func logFiles(root string, names []string) (files []string, err error) {
	next := 0
	checkpoints := map[[2]string][]string{} // by version and number of parts
	for _, name := range names {
		if checkpointV2Name.MatchString(name) {
			return nil, unsupportedDelta(root, "the feature v2Checkpoint")
		}
		if match := checkpointName.FindStringSubmatch(name); match != nil {
			key := [2]string{match[1], match[2]}
			checkpoints[key] = append(checkpoints[key], name)
			if len(checkpoints[key]) == max(1, decimal(match[2])) {
				files, next = checkpoints[key], decimal(match[1])+1
			}
		}
	}
	for _, name := range names {
		if match := commitName.FindStringSubmatch(name); match != nil && decimal(match[1]) >= next {
			if decimal(match[1]) > next {
				return nil, inputerr.Errorf("the log of the Delta Lake table %s lacks version %d; copy the whole table again", root, next)
			}
			files, next = append(slices.Clip(files), name), next+1
		}
	}
	return files, nil
}

// decimal reads digits that a pattern has matched, or "" as 0.
func decimal(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// readActions reads a commit or a part of a checkpoint.
func readActions(s storage, path string) (actions []deltaAction, err error) {
	data, err := s.read(path)
	if err != nil {
		return nil, err
	}
	err = decodeSafely(path, new(readFailure), func() (err error) {
		if strings.HasSuffix(path, ".parquet") {
			actions, err = parquet.Read[deltaAction](bytes.NewReader(data), int64(len(data)))
			return err
		}
		for lines := json.NewDecoder(bytes.NewReader(data)); ; {
			var action deltaAction
			if err := lines.Decode(&action); err == io.EOF && actions != nil {
				return nil
			} else if err != nil {
				return err
			}
			actions = append(actions, action)
		}
	})
	return actions, err
}
