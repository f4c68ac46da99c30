package serve

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/inputerr"
)

// A refusal is the body of every answer but a success.
type refusal struct {
	status  int
	Message string `json:"error"`
	Row     int    `json:"row,omitempty"` // from 1
	Field   string `json:"field,omitempty"`
}

func (r *refusal) Error() string { return r.Message }

func refuse(status int, format string, args ...any) error {
	return &refusal{status: status, Message: fmt.Sprintf(format, args...)}
}

// writeError answers with an error, and returns the status that it gave.
func writeError(w http.ResponseWriter, err error) int {
	r, ok := errors.AsType[*refusal](err)
	if !ok {
		r = &refusal{status: http.StatusInternalServerError, Message: err.Error()}
		if inputerr.Is(err) {
			r.status = http.StatusBadRequest
		}
		if cell, ok := errors.AsType[*table.CellError](err); ok {
			r.Row, r.Field = cell.Row+1, cell.Column
		}
	}
	w.Header().Set("Content-Type", jsonType)
	w.WriteHeader(r.status)
	_ = json.NewEncoder(w).Encode(r) // a client that has gone cannot be told
	return r.status
}
