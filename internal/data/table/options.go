package table

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/lockstep-train/lockstep/internal/inputerr"
	"github.com/lockstep-train/lockstep/internal/option"
)

// Options settle what a file leaves open. The zero value suits most files.
type Options struct {
	Encoding  string // of a file that is not UTF-8 and has no byte-order mark
	Header    string // auto, yes or no; "" is auto
	Separator string // one character, or comma, semicolon, tab or bar
	Decimal   string // point or comma
	Dates     string // dmy or mdy
	// Missing and NotMissing add to and take from the usual spellings of a missing value. Each is WORD or COLUMN=WORD.
	Missing, NotMissing []string

	// Conventions are a model's. They settle only what the options above and the file leave open.
	Conventions Conventions

	// Progress, if not nil, is told the bytes of input read so far, and their
	// total or 0. It is called from the goroutine that reads.
	Progress func(done, total int64)
	// Note, if not nil, is given what the user should be told about the file.
	Note func(sentence string)
	// Remote, if not nil, gives the paths that it holds.
	Remote Remote
}

// List declares the options that a user can set.
func (o *Options) List() option.List {
	header := option.Choice(&o.Header, "auto", "yes", "no")
	return option.List{
		option.New(option.String(&o.Encoding), "encoding", "the `NAME` of the table's encoding if it is not UTF-8, such as windows-1252 or shift_jis"),
		option.New(header, "header", "whether the table starts with a line of column names"),
		option.New(option.Alias(header, "no"), "no-header", "the same as --header no: the columns are named column1, column2, ..."),
		option.New(option.String(&o.Separator), "separator", "the `CHARACTER` between cells, or comma, semicolon, tab or bar, if it is not found"),
		option.New(option.Choice(&o.Decimal, "point", "comma"), "decimal", "the decimal mark, where 1,234 or 1.234 could mean two things"),
		option.New(option.Choice(&o.Dates, "dmy", "mdy"), "dates", "the order of day and month, where 01/02/2024 could mean two things"),
		option.New(option.Names(&o.Missing), "missing", "more cells that are missing values, as `WORD,...`; COLUMN=WORD is for one column"),
		option.New(option.Names(&o.NotMissing), "not-missing", "cells such as NA that are labels and not missing values, as `WORD,...`; COLUMN=WORD is for one column"),
	}
}

func (o *Options) notef(format string, args ...any) {
	if o.Note != nil {
		o.Note(fmt.Sprintf(format, args...))
	}
}

var separatorNames = map[string]string{"comma": ",", "semicolon": ";", "tab": "\t", `\t`: "\t", "bar": "|", "pipe": "|", "space": " "}

// Check reports an invalid option before there is a file to read.
func (o *Options) Check() error {
	if _, err := o.separator(); err != nil {
		return err
	}
	_, err := newSource("", strings.NewReader(""), o.Encoding)
	return cmp.Or(err, o.checkWords())
}

// separator returns the character that Separator stands for, or "".
func (o *Options) separator() (string, error) {
	s := cmp.Or(separatorNames[strings.ToLower(o.Separator)], o.Separator)
	if len(s) > 1 || strings.ContainsAny(s, "\"\r\n") {
		return "", inputerr.Errorf("--separator %s: want one ASCII character, or comma, semicolon, tab, bar or space", quoted(s))
	}
	return s, nil
}
