package table

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// A formatter appends a Parquet value that is not null as a CSV cell would have it.
type formatter func([]byte, parquet.Value) []byte

const (
	clockLayout = "15:04:05.999999999"
	stampLayout = time.DateOnly + " " + clockLayout
	// unixJulianDay is 1 January 1970, for INT96 timestamps.
	unixJulianDay = 2440588
)

func logicalType(t parquet.Type) format.LogicalTypeValue {
	if logical := t.LogicalType(); logical != nil {
		return logical.Value
	}
	return nil
}

func holdsText(t parquet.Type) bool {
	_, decimal := logicalType(t).(*format.DecimalType)
	return t.Kind() == parquet.ByteArray && !decimal
}

// indexKind is a type's kind as nameIndex wants it.
func indexKind(t parquet.Type) Kind {
	switch logicalType(t).(type) {
	case *format.DateType, *format.TimeType, *format.TimestampType:
		return Time
	case nil, *format.IntType:
		switch t.Kind() {
		case parquet.Int96:
			return Time
		case parquet.Int32, parquet.Int64:
			return Number
		}
	}
	return Category
}

// numberOf returns how to get the number that a value's spelling would be read
// as, or nil if there is no short way.
func numberOf(t parquet.Type) func(parquet.Value) float64 {
	logical := logicalType(t)
	if integer, ok := logical.(*format.IntType); logical != nil && (!ok || !integer.IsSigned) {
		return nil
	}
	switch t.Kind() {
	case parquet.Float:
		return func(v parquet.Value) float64 { return widen(v.Float()) }
	case parquet.Double:
		return parquet.Value.Double
	case parquet.Int32, parquet.Int64:
		return func(v parquet.Value) float64 { return float64(signed(v)) }
	}
	return nil
}

func signed(v parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func formatterOf(t parquet.Type) formatter {
	switch logical := logicalType(t).(type) {
	case *format.StringType:
		return func(b []byte, v parquet.Value) []byte { return append(b, v.ByteArray()...) }
	case *format.DecimalType:
		return func(b []byte, v parquet.Value) []byte { return appendDecimal(b, v, int(logical.Scale)) }
	case *format.DateType:
		return timeFormatter(secondsPerDay*time.Second, time.DateOnly)
	case *format.TimeType:
		return timeFormatter(logical.Unit.Value.Duration(), clockLayout)
	case *format.TimestampType:
		return timeFormatter(logical.Unit.Value.Duration(), stampLayout)
	case *format.UUIDType:
		return appendUUID
	case *format.IntType:
		if !logical.IsSigned {
			return appendUnsigned
		}
	}
	return appendPhysical
}

func timeFormatter(unit time.Duration, layout string) formatter {
	perSecond, seconds := int64(max(1, time.Second/unit)), int64(max(1, unit/time.Second))
	return func(b []byte, v parquet.Value) []byte {
		n := signed(v)
		return time.Unix(n/perSecond*seconds, n%perSecond*int64(unit)).UTC().AppendFormat(b, layout)
	}
}

func appendUnsigned(b []byte, v parquet.Value) []byte {
	if v.Kind() == parquet.Int32 {
		return strconv.AppendUint(b, uint64(v.Uint32()), 10)
	}
	return strconv.AppendUint(b, v.Uint64(), 10)
}

func appendUUID(b []byte, v parquet.Value) []byte {
	id := v.ByteArray()
	return fmt.Appendf(b, "%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:])
}

func appendPhysical(b []byte, v parquet.Value) []byte {
	switch v.Kind() {
	case parquet.Boolean:
		return strconv.AppendBool(b, v.Boolean())
	case parquet.Int32, parquet.Int64:
		return strconv.AppendInt(b, signed(v), 10)
	case parquet.Int96:
		parts := v.Int96()
		day, nanoseconds := int64(int32(parts[2]))-unixJulianDay, int64(parts[1])<<32|int64(parts[0])
		return time.Unix(day*secondsPerDay, nanoseconds).UTC().AppendFormat(b, stampLayout)
	case parquet.Float:
		return appendFloat(b, float64(v.Float()), 32)
	case parquet.Double:
		return appendFloat(b, v.Double(), 64)
	}
	if !utf8.Valid(v.ByteArray()) {
		return hex.AppendEncode(b, v.ByteArray())
	}
	return append(b, v.ByteArray()...) // old writers do not mark their strings
}

// appendFloat writes whole numbers in full, since they may be codes.
func appendFloat(b []byte, x float64, bits int) []byte {
	if x == math.Trunc(x) && math.Abs(x) < 1e21 {
		return strconv.AppendFloat(b, x, 'f', -1, bits)
	}
	return strconv.AppendFloat(b, x, 'g', -1, bits)
}

// appendHalf spells a 16-bit float, which has 5 bits of exponent and 10 of fraction.
func appendHalf(b []byte, v parquet.Value) []byte {
	half := binary.LittleEndian.Uint16(v.ByteArray())
	exponent, fraction := int(half>>10&31), float64(half&1023)
	x := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		x = math.Ldexp(fraction, -24)
	case exponent == 31 && fraction == 0:
		x = math.Inf(1)
	case exponent == 31:
		x = math.NaN()
	}
	if half>>15 == 1 {
		x = -x
	}
	return appendFloat(b, x, 64)
}

func appendDecimal(b []byte, v parquet.Value, scale int) []byte {
	var digits string
	if kind := v.Kind(); kind == parquet.Int32 || kind == parquet.Int64 {
		digits = strconv.FormatInt(signed(v), 10)
	} else {
		bytes := v.ByteArray() // big-endian two's complement
		n := new(big.Int).SetBytes(bytes)
		if len(bytes) > 0 && bytes[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(bytes))))
		}
		digits = n.String()
	}
	const widestScale = 76 // of a 256-bit decimal
	if scale < 0 || scale > widestScale {
		return fmt.Appendf(b, "%se%d", digits, -scale)
	}
	if digits[0] == '-' {
		b, digits = append(b, '-'), digits[1:]
	}
	digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
	if b = append(b, digits[:len(digits)-scale]...); scale > 0 {
		b = append(append(b, '.'), digits[len(digits)-scale:]...)
	}
	return b
}

// secondsPerMonth is the average in the Gregorian calendar.
const secondsPerMonth = 2_629_746

// intervalSeconds reads an INTERVAL, which is a count of months, one of days and one of milliseconds.
func intervalSeconds(v parquet.Value) float64 {
	part := func(i int) int64 { return int64(binary.LittleEndian.Uint32(v.ByteArray()[4*i:])) }
	return float64((part(0)*secondsPerMonth+part(1)*secondsPerDay)*1000+part(2)) / 1000
}

// widen returns the number that a 32-bit float's shortest spelling is read as, so that 0.1 stays 0.1.
func widen(single float32) float64 {
	x := float64(single)
	// In this range x times any power tried is exact, so rounding it finds the nearest decimal of
	// that length. The first has at most six digits, and only one such can spell a given float.
	if size := math.Abs(x); size >= 1e-4 && size < 1e6 {
		_, exponent := math.Frexp(size)
		for places := max(5-exponent*1233>>12, 0); places <= 12; places++ { // 1233/4096 is log10(2)
			power := math.Pow10(places)
			whole := math.RoundToEven(x * power)
			if float32(whole/power) != single {
				continue
			}
			if math.Abs(whole-x*power) == 0.5 {
				break // two spellings are equally near
			}
			return whole / power
		}
	}
	var room [32]byte
	x, _ = strconv.ParseFloat(view(appendFloat(room[:0], x, 32)), 64) // it reads whatever is written, NaN and Inf too
	return x
}
