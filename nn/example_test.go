package nn_test

import (
	"fmt"
	"log"
	"slices"

	"github.com/lockstep-train/lockstep/nn"
)

// A network with one hidden layer learns XOR, and one with none learns the gates that a line can separate.
func Example() {
	learn := func(name string, widths []int, truthTable [][]float32) {
		net, err := nn.NewNetwork(nn.Architecture{Widths: widths, Hidden: nn.Tanh, Output: nn.Sigmoid})
		if err != nil {
			log.Fatal(err)
		}
		cpu, err := nn.NewCPU(1, "")
		if err != nil {
			log.Fatal(err)
		}
		defer cpu.Close()
		engine, err := nn.NewEngine(net, nn.Objective{Loss: nn.BinaryCrossEntropy}, cpu)
		if err != nil {
			log.Fatal(err)
		}
		rule := nn.Rule{Method: nn.SGD, Momentum: 0.9}
		optimizer := nn.NewOptimizer(net, rule, cpu)
		state := net.NewState(net.Initialize(nn.Init{Weights: nn.FanIn, Biases: nn.Zero, Scale: 1}, 1), rule)

		examples := &nn.Examples{Layout: nn.Layout{Numbers: net.Inputs()}, Cells: slices.Concat(truthTable...)}
		blocks := []nn.Block{{Examples: examples, Rows: []int32{0, 1, 2, 3}[:examples.Len()]}}
		for sum := net.NewSum(); state.Step < 2000; {
			engine.Gradient(sum, state, blocks)
			if _, _, err := optimizer.Apply(state, sum, examples.Len(), len(blocks), 0.5); err != nil {
				log.Fatal(err)
			}
		}
		fmt.Printf("%s %.2f\n", name, nn.NewPredictor(cpu, nn.Trained{Network: net, Weights: state.Weights}).Predict(examples))
	}

	// Each row is the inputs and then the answer.
	learn("AND", []int{2, 1}, [][]float32{{0, 0, 0}, {0, 1, 0}, {1, 0, 0}, {1, 1, 1}})
	learn("OR ", []int{2, 1}, [][]float32{{0, 0, 0}, {0, 1, 1}, {1, 0, 1}, {1, 1, 1}})
	learn("NOT", []int{1, 1}, [][]float32{{0, 1}, {1, 0}})
	learn("XOR", []int{2, 4, 1}, [][]float32{{0, 0, 0}, {0, 1, 1}, {1, 0, 1}, {1, 1, 0}})
	// Output:
	// AND [0.00 0.00 0.00 1.00]
	// OR  [0.00 1.00 1.00 1.00]
	// NOT [1.00 0.00]
	// XOR [0.00 1.00 1.00 0.00]
}
