package serve

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"sync"

	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/predict/apply"
	"github.com/lockstep-train/lockstep/internal/predict/infer"
	"github.com/lockstep-train/lockstep/model"
)

// A loadedModel is one model, ready to answer. A request keeps to the model that it began with.
type loadedModel struct {
	sha256      string // of its file
	pool        *infer.Pool
	reading     table.Options
	json, csv   *apply.Format
	description []byte
	builders    sync.Pool
}

// description is the answer to GET /model.
type description struct {
	SHA256    string         `json:"sha256"`
	Target    string         `json:"target"`
	Task      string         `json:"task"`
	Classes   []string       `json:"classes,omitempty"`
	Positive  string         `json:"positive,omitempty"`
	Threshold float64        `json:"threshold,omitempty"`
	Columns   []model.Column `json:"columns"`
}

func (s *server) newLoadedModel(file []byte, sha256 string) (*loadedModel, error) {
	decoded, err := model.Decode(file)
	if err == nil && s.Threshold != 0 {
		decoded, err = decoded.WithThreshold(s.Threshold)
	}
	if err != nil {
		return nil, err
	}
	target := &decoded.Encoding.Target
	m := &loadedModel{sha256: sha256, reading: s.Reading, pool: infer.NewPool(s.cpu, decoded.Networks, decoded.Encoding), json: apply.JSON(target), csv: apply.CSV(target, nil)}
	m.pool.DynamicBatching = true
	m.reading.Conventions = decoded.Encoding.Conventions
	m.builders.New = func() any { return table.NewBuilder(m.pool.Wants, m.reading) }
	d := description{sha256, decoded.Target(), "classify", decoded.Classes(), decoded.Positive(), s.Threshold, decoded.Columns()}
	if d.Classes == nil {
		d.Task = "regress"
	}
	m.description, err = json.Marshal(d)
	m.description = append(m.description, '\n')
	return m, err
}

func (m *loadedModel) String() string {
	return fmt.Sprintf("the model of %q (sha256 %.12s)", m.pool.Target.Name, m.sha256)
}

func (m *loadedModel) send(w http.ResponseWriter, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.Header().Set("Lockstep-Model", m.sha256)
	_, _ = w.Write(body) // a client that has gone cannot be told
}
