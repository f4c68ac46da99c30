package option

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A value checks its text as it is set, so that an error is reported in the terms of its source: a flag, a variable, or a line of a file.
type value[T any] struct {
	target *T
	kind   string
	parse  func(string) (T, error)
	format func(T) string
}

func (v value[T]) Type() string   { return v.kind }
func (v value[T]) String() string { return v.format(*v.target) }

// IsBoolFlag lets help show that a switch takes =true or =false.
func (v value[T]) IsBoolFlag() bool { return v.kind == "bool" }

func (v value[T]) Set(text string) error {
	x, err := v.parse(strings.TrimSpace(text))
	if err == nil {
		*v.target = x
	}
	return err
}

func sprint[T any](x T) string { return fmt.Sprint(x) }

// A Suggesting value has words that a shell can offer for it.
type Suggesting struct {
	Value
	Words []string
}

// String accepts any text, as it is.
func String(target *string) Value { return (*text)(target) }

type text string

func (t *text) Type() string       { return "string" }
func (t *text) String() string     { return string(*t) }
func (t *text) Set(s string) error { *t = text(s); return nil }

// Bool accepts true and false.
func Bool(target *bool) Value {
	return value[bool]{target, "bool", strconv.ParseBool, strconv.FormatBool}
}

// Alias is a switch that, when it is true, gives another option a value.
func Alias(other Value, text string) Value {
	return value[bool]{new(bool), "bool", func(given string) (bool, error) {
		on, err := strconv.ParseBool(given)
		if on {
			err = other.Set(text)
		}
		return on, err
	}, func(bool) string { return strconv.FormatBool(other.String() == text) }}
}

// Duration accepts a time above 0.
func Duration(target *time.Duration) Value {
	return value[time.Duration]{target, "duration", func(text string) (time.Duration, error) {
		if d, err := time.ParseDuration(text); err == nil && d > 0 {
			return d, nil
		}
		return 0, errors.New("want a time above 0, such as 5s")
	}, time.Duration.String}
}

// Choice accepts one of a few words.
func Choice[T ~string](target *T, choices ...T) Value {
	words := make([]string, len(choices))
	for i, choice := range choices {
		words[i] = string(choice)
	}
	return Suggesting{Words: words, Value: value[T]{target, strings.Join(words, "|"), func(text string) (T, error) {
		if text = strings.ToLower(text); !slices.Contains(words, text) {
			return "", fmt.Errorf("want one of %s", strings.Join(words, ", "))
		}
		return T(text), nil
	}, sprint[T]}}
}

func parseInt(text string, least, most int) (int, error) {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || n < least || n > most {
		return 0, fmt.Errorf("want a whole number from %d to %d", least, most)
	}
	return n, nil
}

// Int accepts a whole number in a range.
func Int(target *int, least, most int) Value {
	return value[int]{target, "N", func(text string) (int, error) { return parseInt(text, least, most) }, sprint[int]}
}

// Uint accepts any whole number from 0 up, in decimal even with leading zeros.
func Uint(target *uint64) Value {
	return value[uint64]{target, "N", func(text string) (uint64, error) {
		n, err := strconv.ParseUint(text, 10, 64)
		if err != nil {
			return 0, errors.New("want a whole number from 0 up")
		}
		return n, nil
	}, sprint[uint64]}
}

// IntOr accepts a whole number from 1 up, or a word that stands for 0.
func IntOr(target *int, most int, word string) Value {
	return Suggesting{Words: []string{word}, Value: value[int]{target, "N|" + word, func(text string) (int, error) {
		n, err := parseInt(text, 1, most)
		if err != nil && !strings.EqualFold(text, word) {
			return 0, fmt.Errorf("%w, or %s", err, word)
		}
		return n, nil
	}, func(n int) string { return cmp.Or(strings.TrimPrefix(fmt.Sprint(n), "0"), word) }}}
}

// Ints accepts a list of whole numbers from 1 up, or "none".
func Ints(target *[]int, most int) Value {
	return value[[]int]{target, "N,...", func(text string) (list []int, err error) {
		if text == "" || strings.EqualFold(text, "none") {
			return nil, nil
		}
		for item := range strings.SplitSeq(text, ",") {
			n, err := parseInt(item, 1, most)
			if err != nil {
				return nil, fmt.Errorf("%w between each pair of commas, or none", err)
			}
			list = append(list, n)
		}
		return list, nil
	}, func(list []int) string { return Spell(list) }}
}

func float(target *float64, want string, allowed func(float64) bool) Value {
	return value[float64]{target, "X", func(text string) (float64, error) {
		x, err := strconv.ParseFloat(text, 64)
		if err != nil || x-x != 0 || !allowed(x) {
			return 0, errors.New("want a number " + want)
		}
		return x, nil
	}, sprint[float64]}
}

// Share accepts a number from 0 up to, but not including, 1.
func Share(target *float64) Value {
	return float(target, "from 0 up to but not including 1", func(x float64) bool { return x >= 0 && x < 1 })
}

// Positive accepts a finite number above 0.
func Positive(target *float64) Value {
	return float(target, "above 0", func(x float64) bool { return x > 0 })
}

// NonNegative accepts a finite number from 0 up.
func NonNegative(target *float64) Value {
	return float(target, "from 0 up", func(x float64) bool { return x >= 0 })
}

type names struct{ value[[]string] }

// Accumulates reports whether setting a value again adds to it.
func Accumulates(v Value) bool {
	_, is := v.(names)
	return is
}

// Names accepts column names as a line of CSV, and adds to them when it is repeated.
func Names(target *[]string) Value {
	return names{value[[]string]{target, "COL,...", func(text string) ([]string, error) {
		if text == "" {
			return *target, nil
		}
		r := csv.NewReader(strings.NewReader(text))
		r.TrimLeadingSpace = true
		more, err := r.Read()
		return append(*target, more...), err
	}, func(list []string) string { return Spell(list) }}}
}

// Spell returns a Go value as it would be typed after its flag.
func Spell(x any) string {
	switch v := reflect.ValueOf(x); v.Kind() { //nolint:exhaustive // the rest print as they are typed
	case reflect.Invalid:
		return ""
	case reflect.Float64: // JSON gives whole numbers as these
		return strconv.FormatFloat(v.Float(), 'f', -1, 64)
	case reflect.Slice:
		var line strings.Builder
		items := make([]string, v.Len())
		for i := range items {
			items[i] = Spell(v.Index(i).Interface())
		}
		_ = csv.NewWriter(&line).WriteAll([][]string{items}) // a Builder cannot fail
		return strings.TrimSuffix(line.String(), "\n")
	}
	return fmt.Sprint(x)
}
