// Package sample generates the synthetic table that a run without --data trains on.
package sample

import (
	"bytes"
	"fmt"
	"math"

	"github.com/lockstep-train/lockstep/internal/random"
)

// The sample's name in messages, its file in a run directory, and its target.
const (
	Name   = "the synthetic sample"
	File   = "synthetic.csv"
	Target = "synthetic_churn"
)

// Rows is enough to learn the sample's rule from, in a few seconds.
const Rows = 5000

// CSV returns made-up subscribers, who leave by a rule with a threshold, an
// interaction and noise. Some cells are missing, and the region means nothing.
func CSV(rows int) []byte {
	s := random.New(0, random.Sample)
	table := bytes.NewBufferString("months,monthly_fee,support_calls,hours_used,plan,region," + Target + "\n")
	for range rows {
		months, fee, calls, plan := 1+s.Below(72), 20+s.Below(100), s.Below(3)+s.Below(4), s.Below(3)
		hours := int(math.Abs(s.Normal()) * 40)

		risk := int(s.Normal()*12) + fee/(1+hours/10) - months/2 - 15*plan
		if calls >= 4 && months < 36 {
			risk += 50
		}
		churn, used := "no", fmt.Sprint(hours)
		if risk > 25 {
			churn = "yes"
		}
		if s.Below(25) == 0 {
			used = ""
		}
		fmt.Fprintf(table, "%d,%d.99,%d,%s,%s,%s,%s\n", months, fee, calls, used,
			[]string{"monthly", "yearly", "two-year"}[plan], []string{"north", "east", "south", "west"}[s.Below(4)], churn)
	}
	return table.Bytes()
}
