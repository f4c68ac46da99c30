package main

import (
	"fmt"
	"log"
	"math"
	"strings"
)

// A value is 32 untyped bits in each lane, as in a register. It is named by the
// index of the instruction that makes it.
type value int

type operandKind int

const (
	matrix operandKind = iota // a vector per unit per panel, addressed inside eachUnit
	vector                    // one vector per panel
	series                    // one number per unit, the same in every lane and panel
	scalar                    // the same number in every lane
)

// An operand is one argument of a kernel.
type operand struct {
	name, element, goType string
	kind                  operandKind
	offset                int    // among the arguments, in bytes
	place                 string // in assembly: a slice's register, or a scalar's address
}

// An instruction's code is one of the structural codes below, or the name of a
// function in the kernel package's lane.go, which defines its meaning.
type instruction struct {
	code    string
	args    []value
	operand *operand // load and store
	bits    uint32   // constant, and the distance of a shift
}

const (
	opConstant = "constant"
	opLoad     = "load"
	opStore    = "store"
	opVariable = "variable"
	opSet      = "set"
	opLoop     = "loop"
	opEnd      = "end"
)

func (in instruction) isShift() bool { return strings.HasPrefix(in.code, "shift") }

// A program says what a kernel does to one lane of one panel.
type program struct {
	name, doc string
	operands  []*operand
	code      []instruction

	frameSize, slices int // the bytes of the arguments, and how many of them are slices
}

// shaped reports whether the kernel takes a whole Shape rather than a count of panels.
func (p *program) shaped() bool { return p.operands[0].kind == matrix }

// field is the kernel's name in the table of a kernel set.
func (p *program) field() string { return strings.ToLower(p.name) }

// parameters is the Go parameter list that every implementation shares.
func (p *program) parameters() string {
	list := "panels int"
	if p.shaped() {
		list = "shape Shape"
	}
	for _, o := range p.operands {
		list += ", " + o.name + " " + o.goType
	}
	return list
}

// declare adds an argument. Both architectures keep the slices' pointers in R8 to R15.
func (p *program) declare(name, element string, kind operandKind) *operand {
	o := &operand{name: name, element: element, kind: kind}
	p.operands = append(p.operands, o)
	if len(p.operands) == 1 { // it follows the count of panels, or the shape
		p.frameSize = 8
		if p.shaped() {
			p.frameSize = 24
		}
	}
	if kind == scalar {
		o.goType, o.place = element, fmt.Sprintf("%s+%d(FP)", name, p.frameSize)
		p.frameSize += 4
		return o
	}
	if p.slices == 8 {
		log.Fatalf("%s takes more than 8 slices", p.name)
	}
	o.goType, o.offset, o.place = "[]"+element, (p.frameSize+7)&^7, fmt.Sprint("R", 8+p.slices)
	p.frameSize, p.slices = o.offset+24, p.slices+1
	return o
}

func (p *program) matrix(name string) *operand { return p.declare(name, "float32", matrix) }
func (p *program) vector(name string) *operand { return p.declare(name, "float32", vector) }
func (p *program) series(name string) *operand { return p.declare(name, "float32", series) }
func (p *program) scalar(name string) *operand { return p.declare(name, "float32", scalar) }

func (p *program) emit(in instruction) value {
	p.code = append(p.code, in)
	return value(len(p.code) - 1)
}

func (p *program) do(code string, args ...value) value {
	return p.emit(instruction{code: code, args: args})
}

func (p *program) bits(b uint32) value    { return p.emit(instruction{code: opConstant, bits: b}) }
func (p *program) number(x float32) value { return p.bits(math.Float32bits(x)) }
func (p *program) load(o *operand) value  { return p.emit(instruction{code: opLoad, operand: o}) }

func (p *program) store(o *operand, v value) {
	p.emit(instruction{code: opStore, operand: o, args: []value{v}})
}

// variable makes a value that set may change, to carry a result around a loop.
func (p *program) variable(initial value) value { return p.do(opVariable, initial) }
func (p *program) set(variable, v value)        { p.do(opSet, variable, v) }

// eachUnit repeats body for the units of a panel, in order. Loops do not nest.
func (p *program) eachUnit(body func()) {
	p.do(opLoop)
	body()
	p.do(opEnd)
}

func (p *program) shift(code string, v value, distance uint32) value {
	return p.emit(instruction{code: code, args: []value{v}, bits: distance})
}

func (p *program) add(a, b value) value    { return p.do("add", a, b) }
func (p *program) sub(a, b value) value    { return p.do("sub", a, b) }
func (p *program) mul(a, b value) value    { return p.do("mul", a, b) }
func (p *program) div(a, b value) value    { return p.do("div", a, b) }
func (p *program) fma(a, b, c value) value { return p.do("fma", a, b, c) }

// lastUses gives, for each value, the last instruction that needs it. A value
// made before a loop and read inside is needed until the loop ends.
func (p *program) lastUses() []int {
	last := make([]int, len(p.code))
	loop := 0
	for i, in := range p.code {
		for _, arg := range in.args {
			last[arg] = i
		}
		switch in.code {
		case opLoop:
			loop = i
		case opEnd:
			for v := range loop {
				if last[v] > loop {
					last[v] = i
				}
			}
		}
	}
	return last
}
