package main

import (
	"fmt"
	"log"
	"slices"
)

const vectorBytes = lanes * 4

// An instructionSet writes the bodies of assembly functions. Its String ends their names.
type instructionSet interface {
	fmt.Stringer
	lanewise(asm *file, p *program, constants *pool)
	fits(rows, panels int) bool
	tile(asm *file, rows, panels int, accumulate bool)
	peakLoop(asm *file)
}

func writeLanewise(set instructionSet, asm, stubs *file, programs []*program) {
	constants := new(pool)
	writeTable(stubs, set.String(), programs)
	for _, p := range programs {
		name := p.field() + set.String()
		stubs.line("\nfunc %s(%s)", name, p.parameters())
		asm.text(name, p.frameSize)
		set.lanewise(asm, p, constants)
	}
	constants.write(asm)
}

// writePeakLoop writes multiply-adds that touch no memory, the yardstick of the benchmarks.
func writePeakLoop(set instructionSet, asm, stubs *file) {
	name := "peakLoop" + set.String()
	stubs.line("\nfunc %s(turns int) (flops int)", name)
	asm.text(name, 16)
	set.peakLoop(asm)
}

// A pool collects the constants of one assembly file, under the symbol constants<>.
type pool struct{ words []uint32 }

// offset gives a constant's place in bytes, and adds some copies of the constant if it is new.
func (c *pool) offset(bits uint32, copies int) int {
	if !slices.Contains(c.words, bits) {
		c.words = append(c.words, slices.Repeat([]uint32{bits}, copies)...)
	}
	return 4 * slices.Index(c.words, bits)
}

func (c *pool) write(asm *file) {
	asm.line("")
	for i, bits := range c.words {
		asm.line("DATA constants<>+%d(SB)/4, $%#08x", 4*i, bits)
	}
	asm.line("GLOBL constants<>(SB), RODATA|NOPTR, $%d", 4*len(c.words))
}

func (p *program) loadPointers(asm *file, move string) {
	for _, o := range p.operands {
		if o.kind != scalar {
			asm.op("%s %s_base+%d(FP), %s", move, o.name, o.offset, o.place)
		}
	}
}

// nextPanel moves the pointers on, given the register that holds a matrix's stride in bytes.
func (p *program) nextPanel(asm *file, add, stride string) {
	for _, o := range p.operands {
		switch o.kind {
		case matrix:
			asm.op("%s %s, %s", add, stride, o.place)
		case vector:
			asm.op("%s $%d, %s", add, vectorBytes, o.place)
		}
	}
}

// allocate gives each value a register's number. A result never shares one
// with an argument, so an operation may take several instructions.
func (p *program) allocate(registers int) []int {
	last := p.lastUses()
	homes := make([]int, len(p.code))
	busyUntil := make([]int, registers)
	for i := range p.code {
		free := slices.IndexFunc(busyUntil, func(until int) bool { return until <= i })
		if free < 0 {
			log.Fatalf("%s needs more than %d registers", p.name, registers)
		}
		homes[i], busyUntil[free] = free, last[i]+1
	}
	return homes
}
