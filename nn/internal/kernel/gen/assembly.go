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
	lanewise(asm *file, p *program, f frame, constants *pool)
	constantCopies() int // of each constant, side by side in the pool
	fits(rows, panels int) bool
	tile(asm *file, rows, panels int, accumulate bool)
	peakLoop(asm *file)
}

func writeLanewise(set instructionSet, asm, stubs *file, programs []*program) {
	constants := &pool{copies: set.constantCopies()}
	writeTable(stubs, set.String(), programs)
	for _, p := range programs {
		name, f := p.field()+set.String(), p.frame()
		stubs.line("\nfunc %s(%s)", name, p.parameters())
		asm.text(name, f.size)
		set.lanewise(asm, p, f, constants)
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
type pool struct {
	copies int
	words  []uint32
}

// offset gives a constant's place in bytes, and adds the constant if it is new.
func (c *pool) offset(bits uint32) int {
	if !slices.Contains(c.words, bits) {
		c.words = append(c.words, slices.Repeat([]uint32{bits}, c.copies)...)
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

// A frame lays out a lanewise kernel's arguments. Both architectures keep its pointers in R8 to R15.
type frame struct {
	size   int
	slices []sliceArgument
	places map[*operand]string // a pointer's register, or a scalar's address
}

type sliceArgument struct {
	*operand
	offset int
}

func (p *program) frame() frame {
	f := frame{size: 8, places: map[*operand]string{}}
	if p.shaped() {
		f.size = 24
	}
	for _, o := range p.operands {
		if o.kind == scalar {
			f.places[o] = fmt.Sprintf("%s+%d(FP)", o.name, f.size)
			f.size += 4
			continue
		}
		if len(f.slices) == 8 {
			log.Fatalf("%s takes more than 8 slices", p.name)
		}
		offset := (f.size + 7) &^ 7
		f.places[o] = fmt.Sprint("R", 8+len(f.slices))
		f.slices = append(f.slices, sliceArgument{o, offset})
		f.size = offset + 24
	}
	return f
}

func (f frame) loadPointers(asm *file, move string) {
	for _, s := range f.slices {
		asm.op("%s %s_base+%d(FP), %s", move, s.name, s.offset, f.places[s.operand])
	}
}

// nextPanel moves the pointers on, given the register that holds a matrix's stride in bytes.
func (f frame) nextPanel(asm *file, add, stride string) {
	for _, s := range f.slices {
		switch s.kind {
		case matrix:
			asm.op("%s %s, %s", add, stride, f.places[s.operand])
		case vector:
			asm.op("%s $%d, %s", add, vectorBytes, f.places[s.operand])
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
