package report

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// decimal spells a number with some decimals, commas between its thousands, and a true minus sign.
func decimal(x float64, decimals int) string {
	text := strconv.FormatFloat(math.Abs(x), 'f', decimals, 64)
	integer, _, _ := strings.Cut(text, ".")
	for at := len(integer) - 3; at > 0; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	if x < 0 && strings.ContainsAny(text, "123456789") {
		return "−" + text
	}
	return text
}

func whole(n int) string { return decimal(float64(n), 0) }

// count spells a number of things, whose noun may have words before it.
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return whole(n) + " " + noun
}

// significant gives three significant digits, or all those before the point.
func significant(x float64) string { return significantLike(x, x) }

// significantLike gives x as many decimals as significant gives another number.
func significantLike(x, other float64) string {
	if size := math.Abs(other); size >= 1e-5 && max(size, math.Abs(x)) < 1e12 {
		return decimal(x, max(0, 2-int(math.Floor(math.Log10(size)))))
	}
	return strings.ReplaceAll(fmt.Sprintf("%.3g", x), "-", "−")
}

// brief is significantLike without zeros that end the decimals.
func brief(x, other float64) string {
	text := significantLike(x, other)
	if strings.Contains(text, ".") && !strings.Contains(text, "e") {
		return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return text
}

// percent never rounds to none or all.
func percent(share float64) string {
	switch {
	case share == 0 || share == 1:
		return decimal(100*share, 0) + "%"
	case share > 0 && share < 0.0005:
		return "<0.1%"
	case share >= 0.9995 && share < 1:
		return ">99.9%"
	}
	return decimal(100*share, 1) + "%"
}

func duration(seconds float64) string {
	switch s := int(min(seconds, 1e9) + 0.5); {
	case seconds < 1:
		return fmt.Sprintf("%.2g s", seconds)
	case s < 60:
		return fmt.Sprintf("%d s", s)
	case s < 3600:
		return fmt.Sprintf("%d min %d s", s/60, s%60)
	default:
		return fmt.Sprintf("%d h %d min", s/3600, s/60%60)
	}
}
