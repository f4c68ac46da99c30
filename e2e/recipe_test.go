//go:build unix

package e2e

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

// small is the default recipe on networks that train in a moment.
const small = "--target y --holdout 0 --hidden 16 --out run --overwrite "

// newLearner is for tests of what one process learns, which the race detector would only slow down.
func newLearner(t *testing.T) machine {
	if racing {
		t.Skip("too slow with the race detector")
	}
	return newMachine(t).with(oneThread)
}

// generate writes a table of two normal numbers, x and z, and the further columns that a rule gives.
func (m machine) generate(name, columns string, rows int, rule func(x, z float64, r *rand.Rand) string) {
	r, text := rand.New(rand.NewPCG(uint64(rows), 1)), &strings.Builder{}
	fmt.Fprintln(text, "x,z,"+columns)
	for range rows {
		x, z := r.NormFloat64(), r.NormFloat64()
		fmt.Fprintf(text, "%.4f,%.4f,%s\n", x, z, rule(x, z, r))
	}
	m.write(name, text.String())
}

// predicted returns each row's cell in a column, and the last that predict gives it: a value, or the last class's probability.
func (m machine) predicted(table, column string) (pairs [][2]float64) {
	for _, line := range lines(m.run("lockstep predict --model run/model.safetensors --keep %s %s", column, table).stdout.String())[1:] {
		cells := strings.Split(line, ",")
		kept, _ := strconv.ParseFloat(cells[0], 64)
		last, err := strconv.ParseFloat(cells[len(cells)-1], 64)
		check(m.t, err)
		pairs = append(pairs, [2]float64{kept, last})
	}
	return pairs
}

func sigmoid(z float64) float64 { return 1 / (1 + math.Exp(-z)) }

func TestARareClassIsCalibratedUnlessClassesAreBalanced(t *testing.T) {
	t.Parallel()
	m := newLearner(t)
	rule := func(x, z float64, r *rand.Rand) string {
		p := sigmoid(1.2*x + 0.5*z - 5.4)
		return fmt.Sprintf("%t,%g", r.Float64() < p, p)
	}
	m.generate("t.csv", "y,chance", 30_000, rule)
	m.generate("new.csv", "y,chance", 20_000, rule)
	m.run("coordinator --data t.csv --ignore chance %s", small)
	var said, truth [3]float64 // for the rows given under 0.5%, under 3%, and more
	for _, pair := range m.predicted("new.csv", "chance") {
		bin := map[bool]int{true: 1}[pair[1] > 0.005] + map[bool]int{true: 1}[pair[1] > 0.03]
		truth[bin], said[bin] = truth[bin]+pair[0], said[bin]+pair[1]
	}
	for bin := range said {
		if ratio := said[bin] / truth[bin]; !(ratio > 0.75 && ratio < 1.33) {
			t.Errorf("it expects %.1f positives where there are %.1f", said[bin], truth[bin])
		}
	}

	m.run("coordinator --data t.csv --ignore chance --class-weight balanced --epochs 5 %s", small)
	var found, positives float64
	for _, pair := range m.predicted("new.csv", "chance") {
		if positives += pair[0]; pair[1] > 0.5 {
			found += pair[0]
		}
	}
	if recall := found / positives; recall < 0.65 || recall > 0.85 { // the best balanced rule has 0.74
		t.Errorf("balanced recall is %.2f", recall)
	}
}

func TestRowsCountByTheirWeight(t *testing.T) {
	t.Parallel()
	m := newLearner(t)
	m.generate("t.csv", "y,w", 4000, func(x, _ float64, r *rand.Rand) string {
		return []string{fmt.Sprint(x, ",1000"), fmt.Sprint(x+4, ",3000"), "1e6,0"}[r.IntN(3)]
	})
	for _, recipe := range []string{"tabular", "plain --lr 0.01"} {
		m.run("coordinator --data t.csv --weight w --recipe %s %s", recipe, small).says("or a weight of 0").says("with 2 columns")
		m.write("new.csv", "x,z\n0,0\n0.5,1\n-0.5,-1\n")
		for _, pair := range m.predicted("new.csv", "x") {
			if want := pair[0] + 3; math.Abs(pair[1]-want) > 0.4 {
				t.Errorf("%s: got %g, want the weighted mean %g", recipe, pair[1], want)
			}
		}
	}
	for cell, want := range map[string]string{"-1": "line 3: the weight \"w\" is -1", "": "line 3: the weight \"w\" is missing", "heavy": "line 3"} {
		m.write("bad.csv", "x,y,w\n1,a,1\n2,b,"+cell+"\n3,a,2\n")
		m.start("coordinator --data bad.csv --weight w %s", small).exits(2).says(want)
	}
	m.start("coordinator --data t.csv --weight y %s", small).exits(2).says("is the --target")
	m.start("coordinator --data t.csv --class-weight balanced %s", small).exits(2).says("needs classes")
}

func TestASkewedTargetIsPredictedByItsMeanInItsOwnUnits(t *testing.T) {
	t.Parallel()
	m := newLearner(t)
	m.generate("t.csv", "y,mean", 8000, func(x, _ float64, r *rand.Rand) string {
		return fmt.Sprint(1e12*math.Exp(0.6*x+0.8*r.NormFloat64()), ",", 1e12*math.Exp(0.6*x+0.32))
	})
	m.run("coordinator --data t.csv --ignore mean %s", small)
	var bias, miss float64
	for _, pair := range m.predicted("t.csv", "mean") {
		bias, miss = bias+(pair[1]/pair[0]-1)/8000, miss+math.Abs(pair[1]/pair[0]-1)/8000
	}
	if math.Abs(bias) > 0.05 || miss > 0.1 { // the median would be 27% low
		t.Errorf("predictions are %.3f too high, and off by %.3f", bias, miss)
	}
}

func TestTrainingStopsOnNoiseEvenWithNoHoldout(t *testing.T) {
	t.Parallel()
	m := newLearner(t)
	m.generate("t.csv", "y", 3000, func(_, _ float64, r *rand.Rand) string { return fmt.Sprint(r.IntN(2)) })
	m.run("coordinator --data t.csv --epochs 100000 %s", small).says("validating on").says("best step")
	if got := m.metrics("run"); got.Steps > 5000 || got.Validation.Rows == 0 {
		t.Errorf("got %s", m.read("run/metrics.json"))
	}
	for _, pair := range m.predicted("t.csv", "x")[:100] {
		if math.Abs(pair[1]-0.5) > 0.15 {
			t.Fatalf("it gives noise a probability of %g", pair[1])
		}
	}
}

func TestHeldOutAnswersNeverReachTheModel(t *testing.T) {
	t.Parallel()
	m, models := newLearner(t), map[string]bool{}
	for _, flip := range []bool{false, true} {
		row := 0
		m.generate("t.csv", "y", 1000, func(x, z float64, _ *rand.Rand) string {
			row++
			return fmt.Sprint(x > z != (flip && row > 800))
		})
		m.run("coordinator --data t.csv %s", override(small, "--holdout 0.2 --split last --epochs 30"))
		models[m.model("run")] = m.metrics("run").Holdout.Accuracy > 0.9 != flip
	}
	if len(models) != 1 || !models[m.model("run")] {
		t.Errorf("got %v", models)
	}
}

func TestFewRowsOrFewPositivesDoNotMakeAModelTooSure(t *testing.T) {
	t.Parallel()
	m := newLearner(t)
	for _, c := range []struct {
		rows          int
		offset, limit float64 // the most log loss, over the constant guess's
	}{{40, 0, 1}, {150, 0, 0.9}, {500, -5.5, 1.15}} {
		rule := func(x, z float64, r *rand.Rand) string {
			return fmt.Sprint(r.Float64() < sigmoid(1.5*x-0.5*z+c.offset))
		}
		m.generate("t.csv", "y", c.rows, rule)
		m.generate("new.csv", "y", 5000, rule)
		for seed := range 2 {
			m.run("coordinator --data t.csv --test-data new.csv %s --seed %d", override(small, "--hidden 64,64"), seed)
			if s := m.metrics("run").Test; !(s.LogLoss < c.limit*s.Baseline.LogLoss) {
				t.Errorf("%d rows, seed %d: a log loss of %.3f beside a guess's %.3f", c.rows, seed, s.LogLoss, s.Baseline.LogLoss)
			}
		}
	}
}

func TestWhatOnlyTheValidationRowsShowIsLearned(t *testing.T) {
	t.Parallel()
	m, row := newLearner(t), 0
	m.generate("t.csv", "y,shop", 1000, func(x, _ float64, _ *rand.Rand) string {
		if row++; row > 900 && row%4 == 0 {
			return "-3,new"
		}
		return fmt.Sprint(x*x, ",", []string{"east", "west"}[row%2])
	})
	m.run("coordinator --data t.csv --split last %s", small)
	m.write("new.csv", "x,z,shop\n0,0,new\n")
	if got := m.predicted("new.csv", "x")[0][1]; got > -2 {
		t.Errorf("got %g, want about -3", got)
	}
}

func TestNoiseColumnsAreScreenedOutButManyWeakOnesAreKept(t *testing.T) {
	t.Parallel()
	m, others := newLearner(t), ""
	for i := range 400 {
		others += fmt.Sprint(",n", i)
	}
	for _, c := range []struct {
		pull, auc float64 // of each other column on the target
		says      string
	}{{0, 0.95, "with 33 columns"}, {1, 0.8, "with 402 columns"}} {
		m.generate("t.csv", "y"+others, 1500, func(x, z float64, r *rand.Rand) string {
			cells := make([]string, 401)
			for i := range cells[1:] {
				v := r.NormFloat64()
				cells[1+i], x = fmt.Sprintf("%.2f", v), x+c.pull*v
			}
			cells[0] = fmt.Sprint(x > z)
			return strings.Join(cells, ",")
		})
		m.run("coordinator --data t.csv %s", override(small, "--holdout 0.3 --numeric n7")).says(c.says)
		if got := m.metrics("run").Holdout.AUC; got < c.auc {
			t.Errorf("an AUC of %.3f, want %g", got, c.auc)
		}
	}
}
