package table

import (
	"strings"
	"time"
)

// A parsedTime is a cell read as a time.
type parsedTime struct {
	seconds float64
	swapped float64 // with the month first if form is eitherOrder, or else the same
	form    timeForm
}

// timeForm is what a cell shows about how its column writes times.
type timeForm int

const (
	clearDate   timeForm = iota // 2024-02-01, 1 Feb 2024 or 02/02/2024
	dayFirst                    // 13/02/2024
	monthFirst                  // 02/13/2024
	eitherOrder                 // 01/02/2024
	clockOnly                   // 13:45
	timeForms
)

const (
	secondsPerDay = 24 * 60 * 60
	// firstShortYear starts the century of two-digit years, as in POSIX.
	firstShortYear = 1969
)

// parseTime reads a date, a time of day, or both. time.Parse would need a try,
// and an error allocated, for each of hundreds of layouts.
func parseTime(text string) (m parsedTime, ok bool) {
	s := timeScanner{text}
	if n := leadingDigits(text); n < len(text) && text[n] == ':' {
		clock, ok := s.clock()
		if clock < 0 {
			clock += secondsPerDay // a zone offset took it past midnight
		} else if clock >= secondsPerDay {
			clock -= secondsPerDay
		}
		return parsedTime{clock, clock, clockOnly}, ok
	}
	if m, ok = s.date(); !ok || s.rest == "" {
		return m, ok
	}
	if !s.skip("T") && !s.gap() {
		return m, false
	}
	clock, ok := s.clock()
	return parsedTime{m.seconds + clock, m.swapped + clock, m.form}, ok
}

type timeScanner struct{ rest string }

// datePart is a number, or the name of a month if it has no digits.
type datePart struct{ value, digits int }

func (p datePart) short() bool { return p.digits == 1 || p.digits == 2 }

func (s *timeScanner) date() (parsedTime, bool) {
	if m, ok := s.isoDate(); ok {
		return m, true
	}
	s.weekday()
	a := s.datePart()
	separator := s.dateSeparator()
	b := s.datePart()
	second := s.dateSeparator()
	c := s.datePart()
	numeric := a.digits > 0 && b.digits > 0
	if separator == 0 || second == 0 || numeric && (second != separator || separator == ' ') {
		return parsedTime{}, false
	}
	year := c.value
	if c.digits == 2 {
		year = firstShortYear + (year+100-firstShortYear%100)%100
	}
	switch {
	case a.digits == 4 && b.digits <= 2 && c.short():
		return calendarDate(a.value, b.value, c.value)
	case c.digits != 2 && c.digits != 4:
	case a.short() && b.digits == 0:
		return calendarDate(year, b.value, a.value)
	case a.digits == 0 && b.short():
		return calendarDate(year, a.value, b.value)
	case separator != '/' && a.digits+b.digits+c.digits < 6: // a version or a score, such as 1.2.10
	case a.short() && b.short():
		dmy, isDMY := calendarDate(year, b.value, a.value)
		mdy, isMDY := calendarDate(year, a.value, b.value)
		switch {
		case !isDMY:
			dmy, dmy.form = mdy, monthFirst
		case !isMDY:
			dmy.form = dayFirst
		case a.value != b.value:
			dmy.swapped, dmy.form = mdy.seconds, eitherOrder
		}
		return dmy, isDMY || isMDY
	}
	return parsedTime{}, false
}

// isoDate is a short cut for the commonest form.
func (s *timeScanner) isoDate() (parsedTime, bool) {
	const size = len(time.DateOnly)
	t := s.rest
	if len(t) < size || t[4] != '-' || t[7] != '-' || leadingDigits(t) != 4 || leadingDigits(t[5:]) != 2 || leadingDigits(t[8:]) != 2 {
		return parsedTime{}, false
	}
	pair := func(i int) int { return int(t[i]-'0')*10 + int(t[i+1]-'0') }
	m, ok := calendarDate(pair(0)*100+pair(2), pair(5), pair(8))
	if ok {
		s.rest = t[size:]
	}
	return m, ok
}

func calendarDate(year, month, day int) (parsedTime, bool) {
	t := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	seconds := float64(t.Unix())
	return parsedTime{seconds, seconds, clearDate}, 1 <= month && month <= 12 && day >= 1 && (day <= 28 || t.Day() == day)
}

func (s *timeScanner) weekday() {
	ahead := *s
	if word := ahead.word(); word != "" {
		for day := range time.Weekday(7) {
			if abbreviates(word, day.String()) && ahead.gap() {
				*s = ahead
			}
		}
	}
}

// datePart returns the zero value, which is no month, if there is none.
func (s *timeScanner) datePart() datePart {
	if value, digits := s.number(); digits > 0 {
		if len(s.rest) >= 2 && s.rest[0] >= 'a' && oneOf([]string{"st", "nd", "rd", "th"}, s.rest[:2]) {
			s.rest = s.rest[2:]
		}
		return datePart{value, digits}
	}
	word := s.word()
	for month := time.January; month <= time.December; month++ {
		if abbreviates(word, month.String()) {
			return datePart{value: int(month)}
		}
	}
	return datePart{}
}

func abbreviates(word, name string) bool {
	return 3 <= len(word) && len(word) <= len(name) && strings.EqualFold(word, name[:len(word)])
}

func (s *timeScanner) dateSeparator() (separator byte) {
	if s.rest != "" && (s.rest[0] == '-' || s.rest[0] == '/' || s.rest[0] == '.') {
		separator, s.rest = s.rest[0], s.rest[1:]
		s.skip(" ")
	} else if s.gap() {
		separator = ' '
	}
	return separator
}

// clock reads all that is left as seconds since midnight, less any zone offset.
func (s *timeScanner) clock() (float64, bool) {
	hour, digits := s.number()
	minute, ok := s.sixtieths()
	ok = ok && 1 <= digits && digits <= 2 && hour < 24
	second, fraction := 0, 0.0
	if strings.HasPrefix(s.rest, ":") {
		var valid bool
		second, valid = s.sixtieths()
		if ok = ok && valid; s.skip(".") || s.skip(",") {
			value, digits := s.number()
			fraction, ok = float64(value)/powersOfTen[digits], ok && digits > 0
		}
	}
	s.gap()
	word := s.word()
	if pm := strings.EqualFold(word, "PM"); pm || strings.EqualFold(word, "AM") {
		ok = ok && hour <= 12
		if hour %= 12; pm {
			hour += 12
		}
		s.gap()
		word = s.word()
	}
	offset, valid := s.offset()
	// Other names of zones are refused: CST and IST each stand for three.
	ok = ok && valid && s.rest == "" && (word == "" || oneOf([]string{"Z", "UTC", "GMT"}, word))
	return float64((hour*60+minute-offset)*60+second) + fraction, ok
}

// offset reads +02, +0200 or +02:00, if it is there, as minutes.
func (s *timeScanner) offset() (minutes int, ok bool) {
	sign := 1
	if s.skip("-") {
		sign = -1
	} else if !s.skip("+") {
		return 0, true
	}
	hours, digits := s.number()
	switch ok = digits == 2; {
	case digits == 4:
		hours, minutes, ok = hours/100, hours%100, hours%100 < 60
	case ok && s.rest != "":
		minutes, ok = s.sixtieths()
	}
	return sign * (hours*60 + minutes), ok && hours < 24
}

// sixtieths reads a colon and then minutes or seconds.
func (s *timeScanner) sixtieths() (int, bool) {
	colon := s.skip(":")
	value, digits := s.number()
	return value, colon && digits == 2 && value < 60
}

func (s *timeScanner) number() (value, digits int) {
	for ; digits < min(len(s.rest), exactDigits) && s.rest[digits]-'0' <= 9; digits++ {
		value = value*10 + int(s.rest[digits]-'0')
	}
	s.rest = s.rest[digits:]
	return value, digits
}

func (s *timeScanner) word() (word string) {
	n := 0
	for n < len(s.rest) && (s.rest[n]|0x20)-'a' <= 'z'-'a' {
		n++
	}
	word, s.rest = s.rest[:n], s.rest[n:]
	return word
}

// gap skips a comma, spaces, or both.
func (s *timeScanner) gap() (found bool) {
	found = s.skip(",")
	for s.skip(" ") || s.skip("\u00a0") || s.skip("\u202f") {
		found = true
	}
	return found
}

func (s *timeScanner) skip(prefix string) (found bool) {
	s.rest, found = strings.CutPrefix(s.rest, prefix)
	return found
}
