package main

import "math"

// describe returns every lanewise kernel. A change to the results of an existing
// one changes trained models, so it goes with a new nn.ArithmeticVersion. A new kernel does not.
func describe() []*program {
	var programs []*program
	for _, k := range []struct {
		name, doc string
		body      func(*program)
	}{
		{"Impute", "replaces NaN in x with fill, and sets missing to 1 there and to 0 elsewhere.", impute},
		{"PiecewiseLinear", "sets each unit of y to gain times the share of its bin, from low to high, that lies between origin and x.", piecewiseLinear},
		{"Clip", "replaces x with x/√(1+bend·x²).", clip},
		{"ReLU", "replaces x with max(0, x).", activation(func(p *program, x value) value {
			return p.do("greater", p.number(0), x)
		})},
		{"ReLUBack", "multiplies delta by the slope of the ReLU whose output was y.", slope(func(p *program, d, y value) value {
			return p.do("zeroIfLess", y, p.number(0x1p-126), d)
		})},
		{"ELU", "replaces a negative x with e^x-1.", activation(func(p *program, x value) value {
			return p.add(p.do("greater", p.number(0), x), p.expLessOne(p.do("lesser", p.number(0), x)))
		})},
		{"ELUBack", "multiplies delta by the slope of the ELU whose output was y.", slope(func(p *program, d, y value) value {
			return p.mul(d, p.do("lesser", p.number(1), p.add(y, p.number(1))))
		})},
		{"SiLU", "replaces x with x/(1+e^-x), and sets slope to its slope, which the output alone does not give.", silu},
		{"Times", "multiplies delta by y.", slope(func(p *program, d, y value) value { return p.flush(p.mul(d, y)) })},
		{"Scale", "sets each unit of y to that of x times the unit's factor.", scale},
		{"Sigmoid", "replaces x with 1/(1+e^-x).", activation((*program).sigmoid)},
		{"SigmoidBack", "multiplies delta by the slope of the sigmoid whose output was y.", slope(func(p *program, d, y value) value {
			return p.flush(p.mul(d, p.mul(y, p.sub(p.number(1), y))))
		})},
		{"Tanh", "replaces x with tanh(x).", activation((*program).tanh)},
		{"TanhBack", "multiplies delta by the slope of the tanh whose output was y.", slope(func(p *program, d, y value) value {
			return p.mul(d, p.fma(p.negate(y), y, p.number(1)))
		})},
		{"Softmax", "replaces each row's units with their softmax.", softmax},
		{"SoftmaxBack", "carries delta back through the softmax whose output was y.", softmaxBack},
		{"CrossEntropy", "takes a softmax's inputs z to each row's weighted loss and its gradient in z.", crossEntropy},
		{"BinaryCrossEntropy", "takes sigmoids' inputs z to each row's weighted loss and its gradient in z.", binaryCrossEntropy},
		{"SquaredError", "takes outputs z to half of each row's weighted squared error and its gradient in z.", squaredError},
		{"Dropout", "sets y to gain·x, or to 0 where a hash of row, salt and unit, below 2^24, is under threshold.", dropout},
		{"AddInts", "adds x to sum.", addInts},
		{"Average", "moves mean towards x by a share of the way.", func(p *program) { p.average("mean", p.load(p.vector("x"))) }},
		{"SGD", "takes one step of gradient descent with momentum on the gradient sum·scale.", sgd},
		{"AdamW", "takes one step of AdamW on the gradient sum·scale. Rate and epsilon carry the bias corrections.", adamW},
	} {
		p := &program{name: k.name, doc: k.doc}
		k.body(p)
		programs = append(programs, p)
	}
	return programs
}

func impute(p *program) {
	x, missing, fill := p.vector("x"), p.vector("missing"), p.scalar("fill")
	v := p.load(x)
	isNaN := p.do("zeroIfLess", v, p.number(math.MaxFloat32), p.number(1))
	p.store(missing, isNaN)
	p.store(x, p.fma(isNaN, p.load(fill), p.do("zeroIfLess", p.number(0), isNaN, v)))
}

func piecewiseLinear(p *program) {
	y, x, low, high := p.matrix("y"), p.load(p.vector("x")), p.series("low"), p.series("high")
	origin, gain := p.load(p.scalar("origin")), p.load(p.scalar("gain"))
	p.eachUnit(func() {
		a, b := p.load(low), p.load(high)
		within := func(v value) value { return p.do("lesser", p.do("greater", v, a), b) }
		width := p.do("greater", p.sub(b, a), p.number(0x1p-126)) // edges may be equal in float32
		p.store(y, p.mul(p.div(p.sub(within(x), within(origin)), width), gain))
	})
}

func silu(p *program) {
	x, slope := p.matrix("x"), p.matrix("slope")
	p.eachUnit(func() {
		v := p.load(x)
		gate := p.sigmoid(v)
		y := p.mul(v, gate)
		p.store(x, p.negligible(y))
		p.store(slope, p.negligible(p.fma(y, p.sub(p.number(1), gate), gate)))
	})
}

func scale(p *program) {
	y, x, factor := p.matrix("y"), p.matrix("x"), p.series("factor")
	p.eachUnit(func() { p.store(y, p.mul(p.load(x), p.load(factor))) })
}

func clip(p *program) {
	x, bend := p.matrix("x"), p.load(p.scalar("bend"))
	p.eachUnit(func() {
		v := p.load(x)
		p.store(x, p.div(v, p.do("sqrt", p.fma(p.mul(v, v), bend, p.number(1)))))
	})
}

func activation(f func(p *program, x value) value) func(*program) {
	return func(p *program) {
		x := p.matrix("x")
		p.eachUnit(func() { p.store(x, f(p, p.load(x))) })
	}
}

func slope(f func(p *program, delta, y value) value) func(*program) {
	return func(p *program) {
		delta, y := p.matrix("delta"), p.matrix("y")
		p.eachUnit(func() { p.store(delta, f(p, p.load(delta), p.load(y))) })
	}
}

// exponentials stores e^(z-top) in out, where top is the row's largest z, and returns top and their total.
func (p *program) exponentials(out, z *operand) (top, total value) {
	top, total = p.variable(p.number(-math.MaxFloat32)), p.variable(p.number(0))
	p.eachUnit(func() { p.set(top, p.do("greater", top, p.load(z))) })
	p.eachUnit(func() {
		e := p.exp(p.sub(p.load(z), top))
		p.store(out, e)
		p.set(total, p.add(total, e))
	})
	return top, total
}

func softmax(p *program) {
	x := p.matrix("x")
	_, total := p.exponentials(x, x)
	p.eachUnit(func() { p.store(x, p.div(p.load(x), total)) })
}

func softmaxBack(p *program) {
	delta, y := p.matrix("delta"), p.matrix("y")
	mean := p.variable(p.number(0))
	p.eachUnit(func() { p.set(mean, p.fma(p.load(delta), p.load(y), mean)) })
	p.eachUnit(func() { p.store(delta, p.flush(p.mul(p.load(y), p.sub(p.load(delta), mean)))) })
}

// lossOperands declares what every loss takes. A row's weight is 0 where it only pads a panel.
func (p *program) lossOperands() (delta, z, target, loss *operand, weight value) {
	return p.matrix("delta"), p.matrix("z"), p.matrix("target"), p.vector("loss"), p.load(p.vector("weight"))
}

func crossEntropy(p *program) {
	delta, z, target, loss, weight := p.lossOperands()
	top, total := p.exponentials(delta, z)
	sum := p.variable(p.log(total))
	p.eachUnit(func() {
		t := p.load(target)
		p.store(delta, p.mul(p.sub(p.div(p.load(delta), total), t), weight))
		p.set(sum, p.fma(t, p.sub(top, p.load(z)), sum))
	})
	p.store(loss, p.mul(sum, weight))
}

// unitLoss builds a loss that is a sum over units of a function of output and target.
func (p *program) unitLoss(f func(z, target value) (loss, gradient value)) {
	delta, z, target, loss, weight := p.lossOperands()
	sum := p.variable(p.number(0))
	p.eachUnit(func() {
		l, gradient := f(p.load(z), p.load(target))
		p.store(delta, p.mul(gradient, weight))
		p.set(sum, p.add(sum, l))
	})
	p.store(loss, p.mul(sum, weight))
}

func binaryCrossEntropy(p *program) {
	p.unitLoss(func(z, t value) (value, value) {
		// max(0,z) - t·z + log(1+e^-|z|) never takes the log of a rounded probability.
		linear := p.fma(p.negate(t), z, p.do("greater", p.number(0), z))
		soft := p.log(p.add(p.exp(p.negate(p.abs(z))), p.number(1)))
		return p.add(linear, soft), p.sub(p.sigmoid(z), t)
	})
}

func squaredError(p *program) {
	p.unitLoss(func(y, t value) (value, value) {
		miss := p.sub(y, t)
		return p.mul(p.mul(miss, miss), p.number(0.5)), miss
	})
}

func dropout(p *program) {
	y, x := p.matrix("y"), p.matrix("x")
	row, salt := p.declare("row", "uint32", vector), p.declare("salt", "uint32", scalar)
	threshold, gain := p.load(p.scalar("threshold")), p.load(p.scalar("gain"))
	counter := p.variable(p.do("xor", p.load(row), p.load(salt)))
	p.eachUnit(func() {
		p.set(counter, p.do("addInt", counter, p.bits(0x9e3779b9))) // 2^32 over the golden ratio
		p.store(y, p.do("zeroIfLess", p.uniform(counter), threshold, p.mul(p.load(x), gain)))
	})
}

func addInts(p *program) {
	sum, x := p.declare("sum", "int32", vector), p.declare("x", "int32", vector)
	p.store(sum, p.do("addInt", p.load(sum), p.load(x)))
}

// optimizer builds weight = keep·weight - rate·direction(gradient).
func (p *program) optimizer(direction func(gradient value) value) {
	weight, sum := p.vector("weight"), p.declare("sum", "int32", vector)
	scale, rate, keep := p.scalar("scale"), p.scalar("rate"), p.scalar("keep")
	d := direction(p.mul(p.do("toFloat", p.load(sum)), p.load(scale)))
	p.store(weight, p.flush(p.fma(p.negate(p.load(rate)), d, p.mul(p.load(weight), p.load(keep)))))
}

func sgd(p *program) {
	p.optimizer(func(g value) value {
		velocity := p.vector("velocity")
		v := p.flush(p.fma(p.load(velocity), p.load(p.scalar("momentum")), g))
		p.store(velocity, v)
		return v
	})
}

// average declares a moving average and its gain, and moves it towards x.
func (p *program) average(name string, x value) value {
	moment, gain := p.vector(name), p.scalar(name+"Gain")
	old := p.load(moment)
	m := p.flush(p.fma(p.sub(x, old), p.load(gain), old))
	p.store(moment, m)
	return m
}

func adamW(p *program) {
	p.optimizer(func(g value) value {
		mean, square := p.average("mean", g), p.average("square", p.mul(g, g))
		return p.div(mean, p.add(p.do("sqrt", square), p.load(p.scalar("epsilon"))))
	})
}
