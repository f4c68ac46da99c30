package table

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"time"
)

// A Value is a cell from a source that has types, such as JSON or a Go program. The zero Value is missing.
type Value struct {
	text    string // as a CSV file would spell it; for a number, it may be left to spell
	number  float64
	numeric bool // no decimal mark but the point applies to it
	unfit   bool // text says why it cannot be a cell
}

// String is read as the same text is in a CSV file.
func String(text string) Value { return Value{text: text} }

// Float is missing if x is NaN.
func Float(x float64) Value { return Value{number: x, numeric: true} }

// Numeral is a number as JSON writes it. A category keeps that spelling, and so all of a long code's digits.
func Numeral(text string) Value {
	x, ok := ParseNumber(text)
	return Value{text: text, number: x, numeric: ok}
}

// Unfit is a value that is an error, with this problem, if a column takes it.
func Unfit(problem string) Value { return Value{text: problem, unfit: true} }

func (v Value) spelling() string {
	if v.numeric && v.text == "" {
		return string(appendFloat(nil, v.number, 64))
	}
	return v.text
}

// ValueOf converts a Go value.
func ValueOf(x any) Value {
	switch x := x.(type) {
	case nil:
		return Value{}
	case float64:
		return Float(x)
	case string:
		return String(x)
	case []byte:
		return String(string(x))
	case json.Number:
		return Numeral(string(x))
	case time.Duration: // as Parquet's are read
		return Float(x.Seconds())
	case time.Time:
		if x.IsZero() {
			return Value{}
		}
		return String(x.UTC().Format(time.RFC3339Nano))
	}
	v := reflect.ValueOf(x)
	if v.Kind() == reflect.Pointer && v.IsNil() {
		return Value{}
	}
	if valuer, ok := x.(driver.Valuer); ok {
		inner, err := valuer.Value()
		if err != nil {
			return Unfit(fmt.Sprintf("a %T gave no value: %v", x, err))
		}
		return ValueOf(inner)
	}
	switch {
	case v.Kind() == reflect.Pointer:
		return ValueOf(v.Elem().Interface())
	case v.Kind() == reflect.String:
		return String(v.String())
	case v.Kind() == reflect.Bool:
		return String(strconv.FormatBool(v.Bool()))
	case v.CanInt():
		return Numeral(strconv.FormatInt(v.Int(), 10))
	case v.CanUint():
		return Numeral(strconv.FormatUint(v.Uint(), 10))
	case v.CanFloat():
		return Numeral(string(appendFloat(nil, v.Float(), v.Type().Bits())))
	}
	return Unfit(fmt.Sprintf("a %T cannot be a cell; give a number, a string, a bool, a time.Time or nil", x))
}

// Seconds is a time as a Column holds it.
func Seconds(x float64) Value {
	const year10000 = 253402300800
	if !(math.Abs(x) < year10000) {
		return Float(x) // missing, or else refused as no time
	}
	whole, fraction := math.Modf(x)
	return String(time.Unix(int64(whole), int64(math.Round(fraction*1e9))).UTC().Format(time.RFC3339Nano))
}
