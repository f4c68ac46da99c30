package main

import (
	"fmt"
	"slices"
)

// tileRows is the height of the tallest tile: 6 rows fill 12 of AVX2's 16
// registers and 24 of NEON's 32 with one panel, and 24 of AVX-512's 32 with four.
const tileRows = 6

// unroll is the number of steps along the depth in one turn of the inner loop.
const unroll = 4

// fields names those of a struct that is a kernel's only argument, a word each. go vet checks their offsets.
type fields []string

func (f fields) at(name string) string {
	i := slices.Index(f, name)
	if i < 0 {
		panic("no field " + name)
	}
	return fmt.Sprintf("t_%s+%d(FP)", name, 8*i)
}

// result names the uint32 that follows the struct.
func (f fields) result() string { return fmt.Sprintf("ret+%d(FP)", 8*len(f)) }

func (f fields) size() int { return 8*len(f) + 4 }

// tileFields lists the kernel package's tileArgs.
var tileFields = fields{"a", "b", "c", "bias", "aRow", "aGroup", "bPanel", "cRow", "cPanel", "rows", "depth", "count", "scale"}

// writeTiles writes both kinds of product for every tile that fits in the registers, widest first.
func writeTiles(set instructionSet, asm, stubs *file) {
	table := fmt.Sprintf("\nvar tiles%s = [tileRows][]tile{\n", set)
	for rows := 1; rows <= tileRows; rows++ {
		table += "{"
		for _, panels := range []int{4, 2, 1} {
			if !set.fits(rows, panels) {
				continue
			}
			table += fmt.Sprintf("{%d", panels)
			for _, kind := range []string{"multiply", "accumulate"} {
				name := fmt.Sprintf("%s%dx%d%s", kind, rows, panels, set)
				stubs.line("\nfunc %s(t tileArgs) uint32", name)
				asm.text(name, tileFields.size())
				set.tile(asm, rows, panels, kind == "accumulate")
				table += ", " + name
			}
			table += "}, "
		}
		table += "},\n"
	}
	stubs.line("%s}", table)
}

// A tileWriter writes a loop over tiles of rows × panels outputs, each held in
// registers for the whole depth. SI and DI walk rows 0 and 3 of A, whose stride
// is in R8. BX walks B, with panel strides in R9 and R10. R11 and R12 mark the
// tile in B and C, and R13 counts tiles.
type tileWriter struct {
	x86
	*file
	rows, panels int
}

// The registers hold sums, then a row of B, one number of A, and the largest magnitude.
func (t tileWriter) columns() int            { return t.panels * t.parts() }
func (t tileWriter) cell(row, col int) int   { return row*t.columns() + col }
func (t tileWriter) sum(row, col int) string { return t.register(t.cell(row, col)) }
func (t tileWriter) b(col int) string        { return t.sum(t.rows, col) }
func (t tileWriter) a() string               { return t.sum(t.rows+1, 0) }
func (t tileWriter) peak() int               { return (t.rows+1)*t.columns() + 1 }

// column addresses one register's worth of a row that starts at base, in panels R9 bytes apart.
func (t tileWriter) column(base string, col, shift int) string {
	return fmt.Sprintf("%d(%s)%s", shift+col%t.parts()*t.width, base, panelIndex[col/t.parts()])
}

func (t tileWriter) usePanelStride(field string) {
	t.op("MOVQ %s, R9\n\tLEAQ (R9)(R9*2), R10", tileFields.at(field))
}

func (x x86) fits(rows, panels int) bool {
	return tileWriter{x, nil, rows, panels}.peak() < x.registers
}

func (x x86) tile(asm *file, rows, panels int, accumulate bool) {
	t := tileWriter{x, asm, rows, panels}
	t.op("MOVQ %s, R8\n\tMOVQ %s, R11", tileFields.at("aRow"), tileFields.at("b"))
	t.op("MOVQ %s, R12\n\tMOVQ %s, R13", tileFields.at("c"), tileFields.at("count"))
	t.op("VXORPS %s, %[1]s, %[1]s", t.register(t.peak()))
	t.line("tile:")
	t.start(accumulate)
	t.sumOverDepth()
	t.op("LEAQ (R11)(R9*%d), R11", t.panels)
	if accumulate {
		t.op("VBROADCASTSS %s, %s", tileFields.at("scale"), t.a())
		t.eachOutput(func(sum, place string) { t.addRounded(asm, sum, place, t.a(), t.b(0), t.peak()) })
	} else {
		t.eachOutput(func(sum, place string) { t.op("VMOVUPS %s, %s", sum, place) })
	}
	t.op("LEAQ (R12)(R9*%d), R12\n\tDECQ R13\n\tJNZ tile", t.panels)
	if accumulate {
		t.returnPeak(asm, t.peak(), tileFields)
	} else {
		t.op("MOVL $0, %s\n\tVZEROUPPER\n\tRET", tileFields.result())
	}
}

// start sets each sum to its row's bias and asks early for the outputs that will be added to.
func (t tileWriter) start(accumulate bool) {
	if accumulate {
		t.eachOutput(func(sum, place string) { t.op("VXORPS %s, %[1]s, %[1]s\n\tPREFETCHT0 %s", sum, place) })
		return
	}
	t.op("MOVQ %s, AX", tileFields.at("bias"))
	for row := range t.rows {
		for col := range t.columns() {
			t.op("VBROADCASTSS %d(AX), %s", 4*row, t.sum(row, col))
		}
	}
}

// sumOverDepth takes whole groups of 16 steps, after each of which A jumps by DX, and then the rest singly.
func (t tileWriter) sumOverDepth() {
	t.usePanelStride("bPanel")
	t.op("MOVQ %s, SI\n\tLEAQ (SI)(R8*2), DI\n\tADDQ R8, DI\n\tMOVQ R11, BX", tileFields.at("a"))
	t.op("MOVQ %s, DX\n\tSUBQ $%d, DX", tileFields.at("aGroup"), vectorBytes)
	t.op("MOVQ %s, CX\n\tSUBQ $%d, CX\n\tJL rest", tileFields.at("depth"), lanes)
	t.line("group:")
	t.op("MOVL $%d, AX\n\tPCALIGN $32", lanes/unroll)
	t.line("steps:")
	t.steps(unroll)
	t.op("DECL AX\n\tJNZ steps\n\tADDQ DX, SI\n\tADDQ DX, DI\n\tSUBQ $%d, CX\n\tJGE group", lanes)
	t.line("rest:")
	t.op("ADDQ $%d, CX\n\tJZ done", lanes)
	t.line("step:")
	t.steps(1)
	t.op("DECQ CX\n\tJNZ step")
	t.line("done:")
}

func (t tileWriter) steps(n int) {
	for k := range n {
		for col := range t.columns() {
			t.op("VMOVUPS %s, %s", t.column("BX", col, k*vectorBytes), t.b(col))
		}
		for row := range t.rows {
			place := []string{"(SI)", "(SI)(R8*1)", "(SI)(R8*2)", "(DI)", "(DI)(R8*1)", "(DI)(R8*2)"}[row]
			t.op("VBROADCASTSS %d%s, %s", 4*k, place, t.a())
			for col := range t.columns() {
				t.multiplyAdd(t.file, t.cell(row, col), t.cell(t.rows+1, 0), t.cell(t.rows, col))
			}
		}
	}
	t.op("ADDQ $%d, SI\n\tADDQ $%[1]d, DI\n\tADDQ $%d, BX", 4*n, n*vectorBytes)
}

// eachOutput visits every sum with its address in C, and leaves C's panel stride in R9.
func (t tileWriter) eachOutput(visit func(sum, place string)) {
	t.usePanelStride("cPanel")
	t.op("MOVQ R12, AX\n\tMOVQ %s, CX", tileFields.at("cRow"))
	for row := range t.rows {
		if row > 0 {
			t.op("ADDQ CX, AX")
		}
		for col := range t.columns() {
			visit(t.sum(row, col), t.column("AX", col, 0))
		}
	}
}

// addRounded is the epilogue that turns a block's gradient into integers. It
// compares magnitudes as doubled bit patterns, among which NaN is the largest.
func (x x86) addRounded(asm *file, sum, place, scale, scratch string, peak int) {
	asm.op("VPADDD %s, %[1]s, %s\n\tVPMAXUD %[2]s, %s, %[3]s", sum, scratch, x.register(peak))
	asm.op("VMULPS %s, %s, %[2]s\n\tVCVTPS2DQ %[2]s, %[2]s", scale, sum)
	asm.op("VPADDD %s, %s, %[2]s\n\tVMOVUPS %[2]s, %[1]s", place, sum)
}

// returnPeak ends a kernel with the bits of the largest magnitude that addRounded has seen.
func (x x86) returnPeak(asm *file, peak int, f fields) {
	asm.op("VPSRLD $1, %s, %s", x.register(peak), x.register(0))
	if x.parts() == 1 {
		asm.op("VEXTRACTI64X4 $1, Z0, Y1\n\tVPMAXUD Y1, Y0, Y0")
	}
	for _, fold := range []string{"VEXTRACTI128 $1, Y0", "VPSHUFD $0x0e, X0", "VPSHUFD $0x01, X0"} {
		asm.op("%s, X1\n\tVPMAXUD X1, X0, X0", fold)
	}
	asm.op("VMOVSS X0, %s\n\tVZEROUPPER\n\tRET", f.result())
}

func (x x86) peakLoop(asm *file) {
	const chains = 12 // more than any core's latency times its multiply-add ports
	flops := chains * 2 * x.width / 4
	if x == bf16 {
		flops *= 2
	}
	asm.op("MOVQ turns+0(FP), CX\n\tIMUL3Q $%d, CX, AX\n\tMOVQ AX, flops+8(FP)\n\tVZEROALL", flops)
	asm.line("turn:")
	for chain := range chains {
		x.multiplyAdd(asm, chain, chains, chains)
	}
	asm.op("DECQ CX\n\tJNZ turn\n\tVZEROUPPER\n\tRET")
}
