package main

import (
	"fmt"
	"strings"
)

func printRow(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }

func printHeader(cells ...string) {
	fmt.Println()
	printRow(cells...)
	fmt.Println(strings.Repeat("| --- ", len(cells)) + "|")
}

func brief(x float64) string { return fmt.Sprintf("%.3g", x) }

// atMost returns an error that names a target, if it is missed.
func atMost(what string, got, target float64) error {
	if got <= target {
		return nil
	}
	return fmt.Errorf("%s is %.3g, above the target of %.3g", what, got, target)
}

func atLeast(what string, got, target float64) error {
	if got >= target {
		return nil
	}
	return fmt.Errorf("%s is %.3g, below the target of %.3g", what, got, target)
}
