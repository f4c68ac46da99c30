package serve

import (
	"bytes"
	"cmp"
	"net/http"
	"net/url"
	"slices"

	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/option"
	"github.com/lockstep-train/lockstep/internal/predict/apply"
)

// keptColumns reads ?keep= as predict reads --keep.
func keptColumns(r *http.Request) (keep []string, err error) {
	if r.URL.RawQuery == "" {
		return nil, nil
	}
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, httpErrorf(http.StatusBadRequest, "the query cannot be read: %v", err)
	}
	for name, values := range query {
		if name != "keep" { // one such as threshold must not seem to have been obeyed
			return nil, httpErrorf(http.StatusBadRequest, "the only parameter is keep, not %.60q", name)
		}
		for _, value := range values {
			if err := option.Names(&keep).Set(value); err != nil {
				return nil, httpErrorf(http.StatusBadRequest, "keep: %v", err)
			}
		}
	}
	return keep, nil
}

func (m *loadedModel) answerCSV(c *call, format *apply.Format, keep []string) (apply.Count, error) {
	kept, err := apply.Kept(&m.pool.Target, keep)
	if err != nil {
		return apply.Count{}, err
	}
	if keep != nil {
		format = apply.CSV(&m.pool.Target, keep)
	}
	reader, err := table.NewReader("the request", bytes.NewReader(c.body.Bytes()), m.reading)
	if err != nil {
		return apply.Count{}, err
	}
	found := map[string]bool{}
	for _, name := range keep { // each copy of a column would take memory before the answer's limit applies
		if name, err = reader.Find(name); err != nil {
			return apply.Count{}, err
		} else if found[name] {
			return apply.Count{}, httpErrorf(http.StatusBadRequest, "keep names the column %.60q twice", name)
		}
		found[name] = true
	}
	count, err := apply.Write(c, format, m.pool, reader.Batches(slices.Concat(m.pool.Wants, kept)))
	if err != nil {
		err = cmp.Or(m.absentColumn(reader, c.body.Bytes()), err)
	}
	return count, err
}

// absentColumn refuses a header for the first of the model's columns that it lacks, if any.
func (m *loadedModel) absentColumn(reader *table.Reader, body []byte) error {
	for _, want := range m.pool.Wants {
		if _, err := reader.Find(want.Name); err != nil {
			r := &httpError{status: http.StatusBadRequest, Message: err.Error(), Field: want.Name}
			if !bytes.ContainsAny(body, "\r\n") {
				r.Message += ". The body has no line break: give curl a file with --data-binary, since -d drops them"
			}
			return r
		}
	}
	return nil
}
