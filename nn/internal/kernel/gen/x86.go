package main

import (
	"fmt"
	"log"
	"slices"
)

// An x86 is one vector instruction set.
type x86 struct {
	name      string
	prefix    string // of a register's name
	width     int    // bytes in a register
	registers int
}

var (
	avx2   = x86{"AVX2", "Y", 32, 16}
	avx512 = x86{"AVX512", "Z", 64, 32}
)

const vectorBytes = lanes * 4

// parts is the number of registers that one vector takes.
func (x x86) parts() int { return vectorBytes / x.width }

func (x x86) register(n int) string { return fmt.Sprint(x.prefix, n) }

var mnemonics = map[string]string{
	"add": "VADDPS", "sub": "VSUBPS", "mul": "VMULPS", "div": "VDIVPS", "sqrt": "VSQRTPS",
	"greater": "VMAXPS", "lesser": "VMINPS", "and": "VANDPS", "xor": "VXORPS",
	"addInt": "VPADDD", "subInt": "VPSUBD", "mulInt": "VPMULLD", "toFloat": "VCVTDQ2PS",
	"shiftLeft": "VPSLLD", "shiftRight": "VPSRLD",
}

// A lanewiseWriter writes kernels that keep the panel count in BX, a unit's
// offset in AX (in a series, SI) and its limit in CX, a panel's stride in DX, and pointers from R8 up.
type lanewiseWriter struct {
	x86
	*file
	constants []uint32
	places    map[*operand]string // a pointer's register, or a scalar's address
}

func (x x86) writeLanewise(asm, stubs *file, programs []*program) {
	w := lanewiseWriter{x86: x, file: asm}
	writeTable(stubs, x.name, programs)
	for _, p := range programs {
		stubs.line("\nfunc %s%s(%s)", p.field(), x.name, p.parameters())
		w.kernel(p)
	}
	asm.line("")
	for i, bits := range w.constants {
		asm.line("DATA constants<>+%d(SB)/4, $%#08x", 4*i, bits)
	}
	asm.line("GLOBL constants<>(SB), RODATA|NOPTR, $%d", 4*len(w.constants))
}

func (w *lanewiseWriter) kernel(p *program) {
	setup, offset := []string{"MOVQ panels+0(FP), BX"}, 8
	if p.shaped() {
		setup, offset = []string{
			"MOVQ shape_Panels+0(FP), BX", "MOVQ shape_Units+8(FP), CX", "SHLQ $6, CX",
			"MOVQ shape_Stride+16(FP), DX", "SHLQ $2, DX",
		}, 24
	}
	var advance []string
	pointers := 0
	w.places = map[*operand]string{}
	for _, o := range p.operands {
		if o.kind == scalar {
			w.places[o] = fmt.Sprintf("%s+%d(FP)", o.name, offset)
			offset += 4
			continue
		}
		offset = (offset + 7) &^ 7
		pointer := fmt.Sprint("R", 8+pointers)
		pointers++
		w.places[o] = pointer
		setup = append(setup, fmt.Sprintf("MOVQ %s_base+%d(FP), %s", o.name, offset, pointer))
		if step, moves := map[operandKind]string{matrix: "ADDQ DX, ", vector: "ADDQ $64, "}[o.kind]; moves {
			advance = append(advance, step+pointer)
		}
		offset += 24
	}
	w.line("\nTEXT ·%s%s(SB), NOSPLIT, $0-%d", p.field(), w.x86.name, offset)
	for _, s := range setup {
		w.op("%s", s)
	}
	w.line("panel:")
	for part := range w.parts() {
		w.body(p, part*w.width)
	}
	for _, s := range advance {
		w.op("%s", s)
	}
	w.op("DECQ BX\n\tJNZ panel\n\tVZEROUPPER\n\tRET")
}

func (w *lanewiseWriter) address(o *operand, shift int) string {
	if o.kind == matrix {
		return fmt.Sprintf("%d(%s)(AX*1)", shift, w.places[o])
	}
	return fmt.Sprintf("%d(%s)", shift, w.places[o])
}

func (w *lanewiseWriter) constant(bits uint32) string {
	if !slices.Contains(w.constants, bits) {
		w.constants = append(w.constants, bits)
	}
	return fmt.Sprintf("constants<>+%d(SB)", 4*slices.Index(w.constants, bits))
}

// body writes the program for the lanes that start shift bytes into a vector.
// A result never shares a register with an argument, which keeps each case simple.
func (w *lanewiseWriter) body(p *program, shift int) {
	last := p.lastUses()
	names := make([]string, len(p.code))
	busyUntil := make([]int, w.registers)
	var label string
	for i, in := range p.code {
		free := slices.IndexFunc(busyUntil, func(until int) bool { return until <= i })
		if free < 0 {
			log.Fatalf("%s needs more than %d registers", p.name, w.registers)
		}
		busyUntil[free] = last[i] + 1
		result := w.register(free)
		names[i] = result
		arg := func(n int) string { return names[in.args[n]] }

		switch {
		case in.code == opConstant:
			w.op("VBROADCASTSS %s, %s", w.constant(in.bits), result)
		case in.code == opLoad && in.operand.kind == scalar:
			w.op("VBROADCASTSS %s, %s", w.places[in.operand], result)
		case in.code == opLoad && in.operand.kind == series:
			w.op("MOVQ AX, SI\n\tSHRQ $4, SI\n\tVBROADCASTSS (%s)(SI*1), %s", w.places[in.operand], result)
		case in.code == opLoad:
			w.op("VMOVUPS %s, %s", w.address(in.operand, shift), result)
		case in.code == opStore:
			w.op("VMOVUPS %s, %s", arg(0), w.address(in.operand, shift))
		case in.code == opVariable:
			w.op("VMOVAPS %s, %s", arg(0), result)
		case in.code == opSet:
			w.op("VMOVAPS %s, %s", arg(1), arg(0))
		case in.code == opLoop:
			label = fmt.Sprintf("unit%d_%d", i, shift)
			w.op("XORL AX, AX\n%s:", label)
		case in.code == opEnd:
			w.op("ADDQ $64, AX\n\tCMPQ AX, CX\n\tJB %s", label)
		case in.code == "fma":
			w.op("VMOVAPS %s, %s\n\tVFMADD231PS %s, %s, %[2]s", arg(2), result, arg(1), arg(0))
		case in.code == "zeroIfLess" && w.x86 == avx512: // predicate 5 is "not less than", true of NaN
			w.op("VCMPPS $5, %s, %s, K1\n\tVMOVAPS.Z %s, K1, %s", arg(1), arg(0), arg(2), result)
		case in.code == "zeroIfLess":
			w.op("VCMPPS $5, %s, %s, %s\n\tVANDPS %s, %[3]s, %[3]s", arg(1), arg(0), result, arg(2))
		case in.isShift():
			w.op("%s $%d, %s, %s", mnemonics[in.code], in.bits, arg(0), result)
		case len(in.args) == 1:
			w.op("%s %s, %s", mnemonics[in.code], arg(0), result)
		default:
			w.op("%s %s, %s, %s", mnemonics[in.code], arg(1), arg(0), result)
		}
	}
}
