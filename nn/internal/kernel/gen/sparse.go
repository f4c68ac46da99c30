package main

import "fmt"

// sparsePanels is the width of the widest sparse tile, which fills 12 of AVX2's registers.
const sparsePanels = 6

// chunk is the values of a row that one mask covers.
const chunk = 64

// sparseFields lists the kernel package's sparseArgs.
var sparseFields = fields{"values", "masks", "b", "ahead", "from", "c", "bPanel", "aheadRow", "fromRow", "cRow", "rows", "scale"}

// writeSparseTiles writes both kinds of sparse product for every width.
func writeSparseTiles(x x86, asm, stubs *file) {
	table := fmt.Sprintf("\nvar sparseTiles%s = []sparseTile{\n", x)
	for panels := 1; panels <= sparsePanels; panels++ {
		table += "{"
		for _, kind := range []string{"multiply", "accumulate"} {
			name := fmt.Sprintf("%sSparse%d%s", kind, panels, x)
			stubs.line("\nfunc %s(t sparseArgs) uint32", name)
			asm.text(name, sparseFields.size())
			sparseWriter{x, asm, panels}.tile(kind == "accumulate")
			table += name + ", "
		}
		table += "},\n"
	}
	stubs.line("%s}", table)
}

// A sparseWriter writes a loop over the rows of one chunk of a sparse matrix. A row's outputs stay in registers
// while the bits of its mask, in CX, pick rows of B. SI, BX, R13 and DI walk the values, the masks, and the
// outputs' first and last places. B starts at R8, R14 is what to prefetch, and R9 to R11 are 1, 3 and 5 panel strides.
type sparseWriter struct {
	x86
	*file
	panels int
}

func (w sparseWriter) tile(accumulate bool) {
	columns, field := w.panels*w.parts(), sparseFields.at
	value, scale, peak := w.register(columns), w.register(columns+1), columns+2
	eachSum := func(base string, visit func(sum, place string)) {
		for col := range columns {
			visit(w.register(col), fmt.Sprintf("%d(%s)", col*w.width, base))
		}
	}
	for _, load := range [][2]string{{"values", "SI"}, {"masks", "BX"}, {"from", "R13"}, {"c", "DI"}, {"b", "R8"}, {"ahead", "R14"}, {"bPanel", "R9"}, {"rows", "DX"}} {
		w.op("MOVQ %s, %s", field(load[0]), load[1])
	}
	w.op("LEAQ (R9)(R9*2), R10\n\tLEAQ (R9)(R9*4), R11")
	w.op("VBROADCASTSS %s, %s\n\tVXORPS %s, %[3]s, %[3]s", field("scale"), scale, w.register(peak))

	w.line("row:")
	eachSum("R13", func(sum, place string) { w.op("VMOVUPS %s, %s", place, sum) })
	for panel := range w.panels {
		if w.op("PREFETCHT1 (R14)%s", panelIndex[panel]); accumulate {
			w.op("PREFETCHT0 %d(DI)", panel*vectorBytes)
		}
	}
	w.op("MOVQ (BX), CX\n\tTESTQ CX, CX\n\tJZ done\n\tPCALIGN $32")
	w.line("step:")
	if w.op("TZCNTQ CX, AX"); w.x86 == avx512 { // vector loads are the limit, and this is none
		w.op("MOVL (SI)(AX*4), R12\n\tVPBROADCASTD R12, %s", value)
	} else {
		w.op("VBROADCASTSS (SI)(AX*4), %s", value)
	}
	w.op("SHLQ $6, AX\n\tADDQ R8, AX")
	for col := range columns {
		w.op("VFMADD231PS %d(AX)%s, %s, %s", col%w.parts()*w.width, panelIndex[col/w.parts()], value, w.register(col))
	}
	w.op("BLSRQ CX, CX\n\tJNZ step")
	w.line("done:")
	eachSum("DI", func(sum, place string) {
		if accumulate {
			w.addRounded(w.file, sum, place, scale, value, peak)
		} else {
			w.op("VMOVUPS %s, %s", sum, place)
		}
	})
	w.op("ADDQ $%d, SI\n\tADDQ $8, BX\n\tADDQ %s, R14", chunk*4, field("aheadRow"))
	w.op("ADDQ %s, R13\n\tADDQ %s, DI\n\tDECQ DX\n\tJNZ row", field("fromRow"), field("cRow"))
	w.returnPeak(w.file, peak, sparseFields)
}

// panelIndex adds a count of panel strides to an address.
var panelIndex = [sparsePanels]string{"", "(R9*1)", "(R9*2)", "(R10*1)", "(R9*4)", "(R11*1)"}
