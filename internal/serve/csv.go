package serve

import (
	"bytes"
	"net/http"
	"slices"

	"github.com/lockstep-train/lockstep/internal/apply"
	"github.com/lockstep-train/lockstep/internal/cli"
	"github.com/lockstep-train/lockstep/internal/table"
)

// keptColumns reads ?keep= as predict reads --keep.
func keptColumns(r *http.Request) (keep []string, err error) {
	if r.URL.RawQuery == "" {
		return nil, nil
	}
	for name, values := range r.URL.Query() {
		if name != "keep" { // one such as threshold must not seem to have been obeyed
			return nil, refuse(http.StatusBadRequest, "the only parameter is keep, not %.60q", name)
		}
		for _, value := range values {
			if err := cli.Names(&keep).Set(value); err != nil {
				return nil, refuse(http.StatusBadRequest, "keep: %v", err)
			}
		}
	}
	return keep, nil
}

func (e *edition) answerCSV(x *exchange, format *apply.Format, keep []string, reading table.Options) (apply.Count, error) {
	kept, err := apply.Kept(&e.pool.Target, keep)
	if err != nil {
		return apply.Count{}, err
	}
	if keep != nil {
		format = apply.CSV(&e.pool.Target, keep)
	}
	reader, err := table.NewReader("the request", bytes.NewReader(x.body.Bytes()), reading)
	if err != nil {
		return apply.Count{}, err
	}
	found := map[string]bool{}
	for _, name := range keep { // each copy of a column would take memory before the answer's limit applies
		if name, err = reader.Find(name); err != nil {
			return apply.Count{}, err
		} else if found[name] {
			return apply.Count{}, refuse(http.StatusBadRequest, "keep names the column %.60q twice", name)
		}
		found[name] = true
	}
	return apply.Write(x, format, e.pool, reader.Batches(slices.Concat(e.pool.Wants, kept)))
}
