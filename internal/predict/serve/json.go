package serve

import (
	"bytes"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/lockstep-train/lockstep/internal/data/table"
	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/predict/apply"
)

const (
	jsonShape     = `{"rows": [{"column": value, ...}, ...]}`
	byteOrderMark = "\ufeff"
)

func (m *loadedModel) answerJSON(c *call, format *apply.Format) (apply.Count, error) {
	builder := m.builders.Get().(*table.Builder)
	if c.body.Len() <= largeBytes {
		defer m.builders.Put(builder)
	}
	t, err := c.json.read(c.body.Bytes(), builder)
	return apply.Write(c, format, m.pool, func(yield func(*table.Table, error) bool) { yield(t, err) })
}

// A jsonReader takes rows token by token: maps would cost more than the network does.
type jsonReader struct {
	decoder jsontext.Decoder
	text    string // the body, of which names and values are slices
	row     int    // the index of the one being read, or -1
	field   string // whose value is being read
}

var errShape = httpErrorf(http.StatusBadRequest, "the body must be %s", jsonShape)

func (r *jsonReader) read(body []byte, b *table.Builder) (*table.Table, error) {
	body = bytes.TrimPrefix(body, []byte(byteOrderMark))
	r.decoder.Reset(bytes.NewBuffer(body), jsontext.AllowDuplicateNames(true)) // the builder refuses those that matter
	r.text, r.row, r.field = string(body), -1, ""
	b.Reset(0)
	err := r.document(b)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return nil, r.explain(syntax)
	} else if errors.Is(err, io.EOF) {
		return nil, errShape
	} else if err != nil {
		return nil, err
	}
	return b.Table()
}

func (r *jsonReader) explain(syntax *jsontext.SyntacticError) error {
	advice := ""
	if strings.HasPrefix(r.text[min(int(syntax.ByteOffset), len(r.text)):], "NaN") { // as Python writes it
		advice = "; write a missing value as null"
	}
	err := inputerr.Errorf("the body is not JSON after %d bytes: %v%s", syntax.ByteOffset, syntax.Err, advice)
	if r.row < 0 {
		return err
	}
	if r.field == "" {
		return &table.CellError{Row: r.row, Err: inputerr.Errorf("row %d: %w", r.row+1, err)}
	}
	return &table.CellError{Row: r.row, Column: r.field, Err: inputerr.Errorf("row %d, column %.60q: %w", r.row+1, r.field, err)}
}

func (r *jsonReader) document(b *table.Builder) error {
	found := false
	err := r.each('{', errShape, func() error {
		name, _, err := r.value()
		switch {
		case err != nil:
			return err
		case name != "rows" || found:
			return httpErrorf(http.StatusBadRequest, "%v, and has %.60q besides or instead", errShape, name)
		}
		found = true
		return r.rows(b)
	})
	if err != nil {
		return err
	}
	if _, err := r.decoder.ReadToken(); !found || !errors.Is(err, io.EOF) {
		return errShape
	}
	return nil
}

var errNoObject = errors.New("it must be an object of columns and their values")

func (r *jsonReader) rows(b *table.Builder) error {
	err := r.each('[', errShape, func() error {
		r.row++
		err := r.each('{', errNoObject, func() (err error) {
			if r.field, _, err = r.value(); err != nil {
				return err
			}
			text, kind, err := r.value()
			if err == nil {
				b.Set(r.field, cell(text, kind))
				r.field = ""
			}
			return err
		})
		if errors.Is(err, errNoObject) {
			return &table.CellError{Row: r.row, Err: inputerr.Errorf("row %d: %w", r.row+1, err)}
		} else if err != nil {
			return err
		}
		return b.EndRow()
	})
	if err == nil {
		r.row = -1
	}
	return err
}

// each enters an object or an array and calls next until it ends. Anything else is the error wrong.
func (r *jsonReader) each(open jsontext.Kind, wrong error, next func() error) error {
	if token, err := r.decoder.ReadToken(); err != nil {
		return err
	} else if token.Kind() != open {
		return wrong
	}
	for kind := r.decoder.PeekKind(); kind != '}' && kind != ']'; kind = r.decoder.PeekKind() {
		if err := next(); err != nil {
			return err
		}
	}
	_, err := r.decoder.ReadToken()
	return err
}

// value returns the next name or value: what a string says, or how anything else is spelt.
func (r *jsonReader) value() (string, jsontext.Kind, error) {
	raw, err := r.decoder.ReadValue()
	if err != nil {
		return "", 0, err
	}
	end := int(r.decoder.InputOffset())
	text, kind := r.text[end-len(raw):end], raw.Kind()
	switch {
	case kind != '"':
		return text, kind, nil
	case strings.IndexByte(text, '\\') < 0:
		return text[1 : len(text)-1], kind, nil
	}
	unquoted, err := jsontext.AppendUnquote(nil, text)
	return string(unquoted), kind, err
}

func cell(text string, kind jsontext.Kind) table.Value {
	switch kind {
	case 'n':
		return table.Value{}
	case '0':
		return table.Numeral(text)
	case '{', '[':
		return table.Unfit("a list or an object cannot be a cell; give a number, a string, true, false or null")
	}
	return table.String(text)
}
