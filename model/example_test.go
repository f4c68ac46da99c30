package model_test

import (
	"errors"
	"fmt"
	"log"
	"math"

	"gonum.org/v1/gonum/mat"

	"github.com/lockstep-train/lockstep/model"
)

// This model was trained on the synthetic sample, to say whether a subscriber leaves.
const churn = "testdata/version-2.safetensors"

func Example() {
	m, err := model.Load(churn)
	if err != nil {
		log.Fatal(err)
	}
	p, err := m.Predict(map[string]any{
		"months": 30, "monthly_fee": 43.99, "support_calls": "3", "hours_used": nil, "plan": "Yearly", "region": "atlantis",
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s is %q: %q have the probabilities %.3f\n", m.Target(), p.Class, m.Classes(), p.Probabilities)
	fmt.Println("unknown labels in", p.Unknown)
	// Output:
	// synthetic_churn is "no": ["no" "yes"] have the probabilities [0.797 0.203]
	// unknown labels in [region]
}

func ExampleModel_Columns() {
	m, err := model.Load(churn)
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range m.Columns() {
		fmt.Println(c.Name, c.Kind)
	}
	// Output:
	// months number
	// monthly_fee number
	// support_calls number
	// hours_used number
	// plan category
	// region category
}

func ExampleModel_PredictRows() {
	m, err := model.Load(churn)
	if err != nil {
		log.Fatal(err)
	}
	_, err = m.PredictRows([]map[string]any{
		{"months": 30, "monthly_fee": 43.99, "support_calls": 3, "hours_used": 3, "plan": "yearly", "region": "east"},
		{"months": "soon", "monthly_fee": 20, "support_calls": 0, "hours_used": 9, "plan": "monthly", "region": "west"},
	})
	if bad, ok := errors.AsType[*model.RowError](err); ok {
		fmt.Println(bad.Row, bad.Column)
		fmt.Println(bad)
	}
	// Output:
	// 1 months
	// row 2, column "months": "soon" is not a number; correct it or leave the cell empty
}

func ExampleModel_PredictMatrix() {
	// This one was trained on the same sample with --numeric-only.
	m, err := model.Load("testdata/numbers.safetensors")
	if err != nil {
		log.Fatal(err)
	}
	x := mat.NewDense(2, 4, []float64{
		2, 110.99, 5, 1,
		60, 20.99, 0, math.NaN(),
	})
	probabilities, err := m.PredictMatrix(x, []string{"months", "monthly_fee", "support_calls", "hours_used"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%q\n%.3f\n", m.Classes(), mat.Formatted(probabilities))
	// Output:
	// ["no" "yes"]
	// ⎡0.002  0.998⎤
	// ⎣1.000  0.000⎦
}

func ExampleModel_WithThreshold() {
	m, err := model.Load(churn)
	if err != nil {
		log.Fatal(err)
	}
	if m, err = m.WithThreshold(0.3); err != nil {
		log.Fatal(err)
	}
	p, err := m.Predict(map[string]any{"months": 30, "monthly_fee": 43.99, "support_calls": 3, "hours_used": 3, "plan": "yearly", "region": "east"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s, since %q has %.3f\n", p.Class, m.Positive(), p.Probabilities[1])
	// Output: yes, since "yes" has 0.322
}
