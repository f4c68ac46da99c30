package main

import "fmt"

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

func (x x86) String() string { return x.name }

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
	frame
	constants *pool
}

// constantCopies is 1 because a broadcast from memory costs no more than a load.
func (x86) constantCopies() int { return 1 }

func (x x86) lanewise(asm *file, p *program, f frame, constants *pool) {
	w := lanewiseWriter{x, asm, f, constants}
	if p.shaped() {
		w.op("MOVQ shape_Panels+0(FP), BX\n\tMOVQ shape_Units+8(FP), CX\n\tSHLQ $6, CX")
		w.op("MOVQ shape_Stride+16(FP), DX\n\tSHLQ $2, DX")
	} else {
		w.op("MOVQ panels+0(FP), BX")
	}
	w.loadPointers(asm, "MOVQ")
	w.line("panel:")
	for part := range w.parts() {
		w.body(p, part*w.width)
	}
	w.nextPanel(asm, "ADDQ", "DX")
	w.op("DECQ BX\n\tJNZ panel\n\tVZEROUPPER\n\tRET")
}

func (w *lanewiseWriter) address(o *operand, shift int) string {
	if o.kind == matrix {
		return fmt.Sprintf("%d(%s)(AX*1)", shift, w.places[o])
	}
	return fmt.Sprintf("%d(%s)", shift, w.places[o])
}

// body writes the program for the lanes that start shift bytes into a vector.
func (w *lanewiseWriter) body(p *program, shift int) {
	homes := p.allocate(w.registers)
	var label string
	for i, in := range p.code {
		result := w.register(homes[i])
		arg := func(n int) string { return w.register(homes[in.args[n]]) }

		switch {
		case in.code == opConstant:
			w.op("VBROADCASTSS constants<>+%d(SB), %s", w.constants.offset(in.bits), result)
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
