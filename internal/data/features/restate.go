package features

import (
	"maps"
	"slices"
)

// This file has what it takes to restate an encoding in another runtime.

// Largest is the magnitude within which a scaled number is held.
const Largest = largest

// Synonyms lists the keys of Folded, or for Exact the labels, that the match takes for one of its own keys.
func (m Match) Synonyms(key string) []string {
	if m != YesNo || yesNo[key] != key {
		return []string{key}
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(yesNo)), func(word string) bool { return yesNo[word] != key })
}
