package serve

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/predict/apply"
)

const (
	jsonType = "application/json"
	csvType  = "text/csv; charset=utf-8"

	// A request above largeBytes takes its turn with others of its size, which bounds their memory. It
	// does not hold up small ones, and its buffers are not kept.
	largeBytes = 64 << 10

	// answerFactor bounds an answer by the body's limit: a short row can have thousands of probabilities.
	answerFactor = 16
)

// A call is a request's body and its answer, which is held back until every row has proved good.
type call struct {
	body, answer bytes.Buffer
	json         jsonReader

	ctx      context.Context
	deadline time.Time
	limit    int
}

var calls = sync.Pool{New: func() any { return new(call) }}

var errTimeUp = httpErrorf(http.StatusServiceUnavailable, "the answer was not ready within the server's --timeout; send fewer rows at a time")

// Write adds to the answer, and so ends the work on one that is too long or too late.
func (c *call) Write(text []byte) (int, error) {
	switch {
	case c.answer.Len()+len(text) > c.limit:
		return 0, httpErrorf(http.StatusRequestEntityTooLarge, "the answer would be over %d MiB; send fewer rows at a time", c.limit>>20)
	// A client that has only closed its own side looks gone, so a short answer is finished regardless.
	case c.answer.Len() > largeBytes && c.ctx.Err() != nil || time.Now().After(c.deadline):
		return 0, errTimeUp
	}
	return c.answer.Write(text)
}

func (s *server) predict(w http.ResponseWriter, r *http.Request) error {
	c := calls.Get().(*call)
	defer func() {
		c.ctx = nil
		if c.body.Len() <= largeBytes && c.answer.Len() <= answerFactor*largeBytes {
			calls.Put(c)
		}
	}()
	c.ctx, c.deadline, c.limit = r.Context(), time.Now().Add(s.Timeout), min(s.MaxBodyMiB*answerFactor, 2047)<<20
	c.answer.Reset()
	if err := s.readBody(&c.body, w, r); err != nil {
		return err
	}
	if c.body.Len() > largeBytes {
		select {
		case s.large <- struct{}{}:
			defer func() { <-s.large }()
		case <-c.ctx.Done():
			return errTimeUp
		case <-time.After(time.Until(c.deadline)):
			return errTimeUp
		}
	}

	m, inJSON := s.current.Load(), isJSON(r.Header.Get("Content-Type"), c.body.Bytes())
	format, contentType := m.csv, csvType
	if answersInJSON(r.Header.Get("Accept"), inJSON) {
		format, contentType = m.json, jsonType
	}
	keep, err := keptColumns(r)
	var count apply.Count
	switch {
	case err != nil:
	case keep != nil && (inJSON || format != m.csv):
		err = httpErrorf(http.StatusBadRequest, "keep is for CSV that is answered as CSV")
	case inJSON:
		count, err = m.answerJSON(c, format)
	default:
		count, err = m.answerCSV(c, format, keep)
	}
	if err != nil {
		return err
	}
	unknown := 0
	for _, rows := range count.Unseen {
		unknown += rows
	}
	s.metrics.rows.Add(float64(count.Rows))
	if unknown > 0 {
		s.metrics.unknown.Add(float64(unknown))
		w.Header().Set("Lockstep-Unknown-Labels", strconv.Itoa(unknown))
	}
	m.send(w, contentType, c.answer.Bytes())
	return nil
}

func (s *server) readBody(body *bytes.Buffer, w http.ResponseWriter, r *http.Request) (err error) {
	body.Reset()
	limit := int64(s.MaxBodyMiB) << 20
	if r.ContentLength <= limit { // otherwise a client that waits for 100 Continue is spared sending it
		_, err = body.ReadFrom(http.MaxBytesReader(w, r.Body, limit))
	}
	switch _, over := errors.AsType[*http.MaxBytesError](err); {
	case over || r.ContentLength > limit:
		return httpErrorf(http.StatusRequestEntityTooLarge, "the body is over the server's --max-body-mib of %d; send fewer rows at a time", s.MaxBodyMiB)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return httpErrorf(http.StatusRequestTimeout, "the body did not arrive within the server's --timeout of %v", s.Timeout)
	case err != nil:
		return httpErrorf(http.StatusBadRequest, "the body is cut short: %v", err)
	case table.Packed(body.Bytes()):
		return httpErrorf(http.StatusUnsupportedMediaType, "the body is compressed or Parquet; send plain JSON or CSV")
	case strings.HasPrefix(strings.ToLower(r.Header.Get("Content-Type")), "multipart/"): // its framing would be read as rows
		return httpErrorf(http.StatusUnsupportedMediaType, "the body is a form; send the file itself, as curl does with --data-binary @FILE")
	case body.Len() == 0:
		return httpErrorf(http.StatusBadRequest, "the body is empty; send %s, or CSV with a header", jsonShape)
	}
	return nil
}

// isJSON goes by the body where the type is neither, as when curl calls it a form.
func isJSON(contentType string, body []byte) bool {
	if contentType = strings.ToLower(contentType); strings.Contains(contentType, "json") {
		return true
	}
	body = bytes.TrimLeft(body, byteOrderMark+" \t\r\n")
	return !strings.Contains(contentType, "csv") && len(body) > 0 && (body[0] == '{' || body[0] == '[')
}

// answersInJSON keeps to the request's format, unless the client names only the other.
func answersInJSON(accept string, inJSON bool) bool {
	if json, csv := strings.Contains(accept, jsonType), strings.Contains(accept, "text/csv"); json != csv {
		return json
	}
	return inJSON
}
