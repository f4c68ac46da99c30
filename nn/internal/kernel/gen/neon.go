package main

import (
	"fmt"
	"log"
)

// neon is arm64's vector instruction set. Its kernels use no general register
// above R17: the platform and Go reserve R18 and R27 to R30.
type neon struct{}

const (
	neonRegisters = 32
	neonWidth     = 16 // bytes in a register
	neonLanes     = neonWidth / 4
	neonParts     = vectorBytes / neonWidth
)

func (neon) String() string { return "NEON" }

// An arm writes vector instructions on registers given by number, the result first as in Arm's manual.
type arm struct{ *file }

// encodings holds the instructions that Go's assembler lacks, on four lanes of
// 32 bits and with every register 0. The text is Arm's syntax, for a comment.
var encodings = map[string]struct {
	word uint32
	text string
}{
	"FADD":   {0x4e20d400, "v%d.4s, v%d.4s, v%d.4s"},
	"FSUB":   {0x4ea0d400, "v%d.4s, v%d.4s, v%d.4s"},
	"FMUL":   {0x6e20dc00, "v%d.4s, v%d.4s, v%d.4s"},
	"FDIV":   {0x6e20fc00, "v%d.4s, v%d.4s, v%d.4s"},
	"FCMGT":  {0x6ea0e400, "v%d.4s, v%d.4s, v%d.4s"},
	"MUL":    {0x4ea09c00, "v%d.4s, v%d.4s, v%d.4s"},
	"BIC":    {0x4e601c00, "v%d.16b, v%d.16b, v%d.16b"},
	"FSQRT":  {0x6ea1f800, "v%d.4s, v%d.4s"},
	"SCVTF":  {0x4e21d800, "v%d.4s, v%d.4s"},
	"FCVTNS": {0x4e21a800, "v%d.4s, v%d.4s"}, // to the nearest integer, ties to even
	"UMAXV":  {0x6eb0a800, "s%d, v%d.4s"},
}

// arrangements holds the instructions that Go's assembler has.
var arrangements = map[string]string{
	"ADD": "S4", "SUB": "S4", "UMAX": "S4", "FMLA": "S4", "AND": "B16", "EOR": "B16", "BSL": "B16", "MOV": "B16",
}

func (a arm) do(mnemonic string, registers ...int) {
	if e, lacking := encodings[mnemonic]; lacking {
		numbers := make([]any, len(registers))
		for i, r := range registers {
			e.word |= uint32(r) << []int{0, 5, 16}[i]
			numbers[i] = r
		}
		a.op("WORD $%#08x // %s %s", e.word, mnemonic, fmt.Sprintf(e.text, numbers...))
		return
	}
	arrangement, known := arrangements[mnemonic]
	if !known {
		log.Fatalf("no NEON instruction %q", mnemonic)
	}
	operands := fmt.Sprintf("V%d.%s", registers[0], arrangement)
	for _, r := range registers[1:] {
		operands = fmt.Sprintf("V%d.%s, %s", r, arrangement, operands)
	}
	a.op("V%s %s", mnemonic, operands)
}

// multiplyAddLane adds x times one lane of y to sum.
func (a arm) multiplyAddLane(sum, x, y, lane int) {
	word := 0x4f801000 | lane&1<<21 | y<<16 | lane>>1<<11 | x<<5 | sum
	a.op("WORD $%#08x // FMLA v%d.4s, v%d.4s, v%d.s[%d]", word, sum, x, y, lane)
}

func (a arm) zero(register int) { a.op("VMOVI $0, V%d.B16", register) }

var neonMnemonics = map[string]string{
	"add": "FADD", "sub": "FSUB", "mul": "FMUL", "div": "FDIV", "sqrt": "FSQRT", "and": "AND", "xor": "EOR",
	"addInt": "ADD", "subInt": "SUB", "mulInt": "MUL", "toFloat": "SCVTF", opVariable: "MOV",
	"shiftLeft": "VSHL", "shiftRight": "VUSHR",
}

// A neonWriter writes kernels that keep the panel count in R1, a unit's offset
// in R0 and its limit in R2, a panel's stride in R3, the pool in R4 and an address in R5.
//
// A value takes a pair of registers. That gives the core two chains to
// overlap, and room for as many values as AVX2 has.
type neonWriter struct {
	arm
	constants *pool
}

func (neon) lanewise(asm *file, p *program, constants *pool) {
	w := neonWriter{arm{asm}, constants}
	if p.shaped() {
		w.op("MOVD shape_Panels+0(FP), R1\n\tMOVD shape_Units+8(FP), R2\n\tLSL $6, R2")
		w.op("MOVD shape_Stride+16(FP), R3\n\tLSL $2, R3")
	} else {
		w.op("MOVD panels+0(FP), R1")
	}
	w.op("MOVD $constants<>(SB), R4")
	p.loadPointers(asm, "MOVD")
	w.line("panel:")
	for shift := 0; shift < vectorBytes; shift += 2 * neonWidth {
		w.body(p, shift)
	}
	p.nextPanel(asm, "ADD", "R3")
	w.op("SUBS $1, R1\n\tBNE panel\n\tRET")
}

// address may write an instruction, since a pair's load or store takes no index.
func (w neonWriter) address(o *operand, shift int) string {
	base := o.place
	if o.kind == matrix {
		w.op("ADD R0, %s, R5", base)
		base = "R5"
	}
	return fmt.Sprintf("%d(%s)", shift, base)
}

// body writes the program for the 8 lanes that start shift bytes into a vector.
func (w neonWriter) body(p *program, shift int) {
	pairs := make([][2]int, len(p.code))
	for i, home := range p.allocate(neonRegisters / 2) {
		pairs[i] = [2]int{2 * home, 2*home + 1}
	}
	var label string
	for i, in := range p.code {
		low, high := pairs[i][0], pairs[i][1]
		switch {
		case in.code == opConstant: // its copies fill a register, because a broadcasting load takes no offset
			w.op("FMOVQ %d(R4), F%d", w.constants.offset(in.bits, neonLanes), low)
			pairs[i][1] = low // the same in every lane, so one register serves as both
		case in.code == opLoad && in.operand.kind == scalar:
			w.op("MOVD $%s, R5\n\tVLD1R (R5), [V%d.S4]", in.operand.place, low)
			pairs[i][1] = low
		case in.code == opLoad && in.operand.kind == series:
			w.op("ADD R0>>4, %s, R5\n\tVLD1R (R5), [V%d.S4]", in.operand.place, low)
			pairs[i][1] = low
		case in.code == opLoad:
			w.op("FLDPQ %s, (F%d, F%d)", w.address(in.operand, shift), low, high)
		case in.code == opStore:
			w.op("FSTPQ (F%d, F%d), %s", pairs[in.args[0]][0], pairs[in.args[0]][1], w.address(in.operand, shift))
		case in.code == opLoop:
			label = fmt.Sprintf("unit%d_%d", i, shift)
			w.op("MOVD ZR, R0\n%s:", label)
		case in.code == opEnd:
			w.op("ADD $%d, R0\n\tCMP R2, R0\n\tBLO %s", vectorBytes, label)
		default:
			for half, result := range pairs[i] {
				args := make([]int, len(in.args))
				for n, arg := range in.args {
					args[n] = pairs[arg][half]
				}
				w.compute(in, result, args)
			}
		}
	}
}

// compute writes one operation on four lanes. It compares and selects, because
// FMAX and FMIN treat NaN and signed zeros otherwise than lane.go.
func (w neonWriter) compute(in instruction, result int, args []int) {
	switch {
	case in.code == opSet:
		w.do("MOV", args[0], args[1])
	case in.code == "fma":
		w.do("MOV", result, args[2])
		w.do("FMLA", result, args[0], args[1])
	case in.code == "greater":
		w.do("FCMGT", result, args[0], args[1])
		w.do("BSL", result, args[0], args[1])
	case in.code == "lesser":
		w.do("FCMGT", result, args[1], args[0])
		w.do("BSL", result, args[0], args[1])
	case in.code == "zeroIfLess":
		w.do("FCMGT", result, args[1], args[0])
		w.do("BIC", result, args[2], result)
	case neonMnemonics[in.code] == "":
		log.Fatalf("NEON has no operation %q", in.code)
	case in.isShift():
		w.op("%s $%d, V%d.S4, V%d.S4", neonMnemonics[in.code], in.bits, args[0], result)
	default:
		w.do(neonMnemonics[in.code], append([]int{result}, args...)...)
	}
}
