package features

import (
	"math"
	"time"
)

// A Part is one of the numbers that a date or time becomes. The empty part is a plain number.
type Part string

// The parts: a trend, and the three cycles of the calendar.
const (
	Days      Part = "days"        // since 1970, with their fraction
	DayOfYear Part = "day-of-year" // from 1
	Weekday   Part = "weekday"     // Monday is 0
	Hour      Part = "hour"        // of the day, with its fraction
)

var timeParts = []Part{Days, DayOfYear, Weekday, Hour}

// of takes the part from a cell, which for a time is seconds since 1970.
func (p Part) of(x float64) float64 {
	if p == "" || x != x {
		return x
	}
	return p.ofTime(x)
}

func (p Part) ofTime(seconds float64) float64 {
	const day = 24 * 60 * 60
	days := math.Floor(seconds / day)
	switch p {
	case DayOfYear:
		return float64(time.Unix(int64(days)*day, 0).UTC().YearDay())
	case Weekday:
		return float64((int64(days)%7 + 10) % 7) // 1970 began on a Thursday
	case Hour:
		return (seconds - float64(days*day)) / 3600
	}
	return seconds / day
}
