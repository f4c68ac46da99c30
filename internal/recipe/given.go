package recipe

import (
	"maps"
	"slices"

	"github.com/spf13/pflag"
)

// Given returns the flags that the user set, by whatever means, in order of name.
func (s *Settings) Given() (flags []*pflag.Flag) {
	for _, name := range slices.Sorted(maps.Keys(s.given)) {
		if f := s.given[name]; f.Changed {
			flags = append(flags, f)
		}
	}
	return flags
}
