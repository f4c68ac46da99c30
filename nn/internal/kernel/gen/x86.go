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

	// bf16 has only products, whose operands hold two bfloat16 numbers in each lane.
	bf16 = x86{"BF16", "Z", 64, 32}
)

func (x x86) String() string { return x.name }

// parts is the number of registers that one vector takes.
func (x x86) parts() int { return vectorBytes / x.width }

func (x x86) register(n int) string { return fmt.Sprint(x.prefix, n) }

// multiplyAdd adds a·b to sum, on registers given by number.
func (x x86) multiplyAdd(asm *file, sum, a, b int) {
	if x != bf16 {
		asm.op("VFMADD231PS %s, %s, %s", x.register(b), x.register(a), x.register(sum))
		return
	}
	// Go's assembler lacks this one: EVEX.512.F3.0F38.W0 52 /r, whose prefix has the registers' upper bits inverted.
	not := func(register, bit int) int { return ^register >> bit & 1 }
	prefix := 0x62 | (not(sum, 3)<<7|not(b, 4)<<6|not(b, 3)<<5|not(sum, 4)<<4|2)<<8 | (^a&15<<3|6)<<16 | (0x40|not(a, 4)<<3)<<24
	asm.op("LONG $%#08x; WORD $%#04x // VDPBF16PS Z%d, Z%d, Z%d", prefix, 0x52|(0xc0|sum&7<<3|b&7)<<8, b, a, sum)
}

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
	constants *pool
}

func (x x86) lanewise(asm *file, p *program, constants *pool) {
	w := lanewiseWriter{x, asm, constants}
	if p.shaped() {
		w.op("MOVQ shape_Panels+0(FP), BX\n\tMOVQ shape_Units+8(FP), CX\n\tSHLQ $6, CX")
		w.op("MOVQ shape_Stride+16(FP), DX\n\tSHLQ $2, DX")
	} else {
		w.op("MOVQ panels+0(FP), BX")
	}
	p.loadPointers(asm, "MOVQ")
	w.line("panel:")
	for part := range w.parts() {
		w.body(p, part*w.width)
	}
	p.nextPanel(asm, "ADDQ", "DX")
	w.op("DECQ BX\n\tJNZ panel\n\tVZEROUPPER\n\tRET")
}

func (w *lanewiseWriter) address(o *operand, shift int) string {
	if o.kind == matrix {
		return fmt.Sprintf("%d(%s)(AX*1)", shift, o.place)
	}
	return fmt.Sprintf("%d(%s)", shift, o.place)
}

// body writes the program for the lanes that start shift bytes into a vector.
func (w *lanewiseWriter) body(p *program, shift int) {
	homes := p.allocate(w.registers)
	var label string
	for i, in := range p.code {
		result := w.register(homes[i])
		arg := func(n int) string { return w.register(homes[in.args[n]]) }

		switch {
		case in.code == opConstant: // a broadcast from memory costs no more than a load
			w.op("VBROADCASTSS constants<>+%d(SB), %s", w.constants.offset(in.bits, 1), result)
		case in.code == opLoad && in.operand.kind == scalar:
			w.op("VBROADCASTSS %s, %s", in.operand.place, result)
		case in.code == opLoad && in.operand.kind == series:
			w.op("MOVQ AX, SI\n\tSHRQ $4, SI\n\tVBROADCASTSS (%s)(SI*1), %s", in.operand.place, result)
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
