package group

import (
	"fmt"
	"strings"
	"testing"
)

func TestARunEndsOnlyAfterItsGraceOrRepeatedLosses(t *testing.T) {
	var failed stall
	failed.fail("first", 1)
	failed.fail("latest", failureGrace)
	if early, late := failed.verdict(failureGrace), failed.verdict(failureGrace+2); early != nil || !strings.HasSuffix(fmt.Sprint(late), "latest") {
		t.Errorf("got %v and then %v", early, late)
	}
	if few, many := (&stall{losses: mostLosses - 1}).verdict(1<<60), (&stall{losses: mostLosses}).verdict(0); few != nil || many == nil {
		t.Errorf("got %v and then %v", few, many)
	}
}
