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

// An edition is one model, ready to answer. A request keeps to the edition that it began with.
type edition struct {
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

func (s *server) newEdition(file []byte, sha256 string) (*edition, error) {
	m, err := model.Decode(file)
	if err == nil && s.Threshold != 0 {
		m, err = m.WithThreshold(s.Threshold)
	}
	if err != nil {
		return nil, err
	}
	target := &m.Encoding.Target
	e := &edition{sha256: sha256, reading: s.Reading, pool: infer.NewPool(s.cpu, m.Networks, m.Encoding), json: apply.JSON(target), csv: apply.CSV(target, nil)}
	e.pool.DynamicBatching = true
	e.reading.Conventions = m.Encoding.Conventions
	e.builders.New = func() any { return table.NewBuilder(e.pool.Wants, e.reading) }
	d := description{sha256, m.Target(), "classify", m.Classes(), m.Positive(), s.Threshold, m.Columns()}
	if d.Classes == nil {
		d.Task = "regress"
	}
	e.description, err = json.Marshal(d)
	e.description = append(e.description, '\n')
	return e, err
}

func (e *edition) String() string {
	return fmt.Sprintf("the model of %q (sha256 %.12s)", e.pool.Target.Name, e.sha256)
}

func (e *edition) send(w http.ResponseWriter, contentType string, body []byte) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.Header().Set("Lockstep-Model", e.sha256)
	_, _ = w.Write(body) // a client that has gone cannot be told
}
