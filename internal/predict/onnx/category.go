package onnx

import (
	"slices"
	"strings"

	"github.com/lockstep-train/lockstep/internal/data/features"
	pb "github.com/lockstep-train/lockstep/proto/lockstep/onnx/v1"
)

// category returns each row's value as a float32 from 1 up to count, or 0 if it sets no input.
//
// ONNX cannot trim a string, and can change its case only through the host's locale, so values are
// recognised by regular expressions. Each finds one bit of the index, so a thousand values take ten.
func (g *graph) category(c *features.Category, labels string, missing []string) (value string, count int) {
	patterns := make([]string, len(c.Values))
	for i, key := range c.Values {
		patterns[i] = labelPattern(c.Match, key)
	}
	bits := []string{g.single(0)}
	for bit := 1; bit <= len(patterns); bit *= 2 {
		var having []string
		for i, pattern := range patterns {
			if (i+1)&bit != 0 {
				having = append(having, pattern)
			}
		}
		bits = append(bits, g.do("Where", g.matches(labels, having), g.single(float32(bit)), g.single(0)))
	}
	// Unicode has a few spellings that fit two patterns, and their bits must not name a value that is not there.
	value, count = g.do("Min", g.do("Sum", bits...), g.single(float32(len(patterns)))), len(patterns)

	absent := 0
	if c.Flag {
		count++
		absent = count
	}
	return g.do("Where", g.matches(labels, []string{missingPattern(missing)}), g.single(float32(absent)), value), count
}

// patternBytes keeps one expression well within the memory that RE2 allows it.
const patternBytes = 1 << 15

// matches tells which labels, once trimmed, fit any of some patterns.
func (g *graph) matches(labels string, patterns []string) string {
	size := 0
	if end := slices.IndexFunc(patterns, func(p string) bool { size += len(p); return size > patternBytes }); end > 0 {
		return g.do("Or", g.matches(labels, patterns[:end]), g.matches(labels, patterns[end:]))
	}
	pattern := &pb.Attribute{Name: "pattern", Type: pb.AttributeType_ATTRIBUTE_TYPE_STRING, S: []byte(padded(strings.Join(patterns, "|")))}
	return g.with("RegexFullMatch", []string{labels}, pattern)
}
