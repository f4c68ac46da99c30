package apply

import (
	"encoding/json"

	"github.com/lockstep-train/lockstep/internal/data/features"
)

// JSON is {"predictions": [{"prediction": ..., "probabilities": {class: p}}]}, with the digits of CSV.
// A class is a string even if it is spelt as a number, so that it is a key of the probabilities.
func JSON(target *features.Target) *Format {
	classes := make([][]byte, len(target.Classes))
	for i, class := range target.Classes {
		classes[i], _ = json.Marshal(class) // a string cannot fail
	}
	return &Format{`{"predictions":[`, ",", "]}\n", func(text []byte, _ []string, prediction []float64) []byte {
		if text = append(text, `{"prediction":`...); target.Classes == nil {
			return append(appendAmount(text, target, prediction[0]), '}')
		}
		text = append(append(text, classes[target.Decide(prediction)]...), `,"probabilities":{`...)
		for i, p := range prediction {
			text = append(appendProbability(append(append(text, classes[i]...), ':'), p), ',')
		}
		return append(text[:len(text)-1], "}}"...)
	}}
}
