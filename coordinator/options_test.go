package coordinator

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/lockstep-train/lockstep/internal/inputerr"
)

func TestParamsMayComeFromJSON(t *testing.T) {
	o := Options{Dashboard: "off"}
	check(t, json.Unmarshal([]byte(`{"seed": 1234567, "hidden": [3, 4], "weight_decay": 1e-7, "ignore": ["a,b"], "weight": null}`), &o.Params))
	parsed, err := o.parse()
	check(t, err)
	s := parsed.Settings
	if got := fmt.Sprintf("%v %v %v %q %q %q", s.Objective.Seed, s.Hidden, s.Rule.WeightDecay, s.Ignore, s.Weight, o.Dashboard); got != `1234567 [3 4] 1e-07 ["a,b"] "" ""` {
		t.Errorf("got %s", got)
	}
}

func TestBadOptionsAreInputErrors(t *testing.T) {
	for want, o := range map[string]Options{
		"want HOST:PORT":        {Dashboard: "nowhere"},
		"negative":              {Workers: -1, Spawn: true},
		"no such option":        {Params: map[string]any{"nope": 1}},
		"Params has the target": {Target: "a", Params: map[string]any{"target": "b"}},
	} {
		if _, err := Run(t.Context(), o, nil); !inputerr.Is(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
