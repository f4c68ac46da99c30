package exchange

import (
	"strings"
	"testing"
	"time"
)

func TestTimingsDivideAStep(t *testing.T) {
	var spent timings
	for range 3 {
		spent.computed(time.Second) // in an attempt that is void
		spent.begin()
		spent.computed(9 * time.Millisecond)
		spent.computed(11 * time.Millisecond)
		spent.endRound(14*time.Millisecond, 1)
	}
	if want := "10 ms of computing, 3 ms of exchanging and 1 ms of waiting"; !strings.Contains(spent.String(), want) {
		t.Errorf("got %q, want %q", &spent, want)
	}
}
