package main

import "fmt"

// A neonTile writes a loop over tiles of rows × panels outputs, each held in
// registers for the whole depth. R0 up walk the rows of A, and R6 up the panels
// of B. R10 and R11 mark the tile in B and C, R12 counts tiles, and R13 holds
// the largest magnitude, doubled. R14 to R17 are scratch.
type neonTile struct {
	arm
	rows, panels int
}

// The registers hold sums, then four steps of each row of A, and the rest take turns to hold B.
func (t neonTile) columns() int         { return t.panels * neonParts }
func (t neonTile) sum(row, col int) int { return row*t.columns() + col }
func (t neonTile) a(row int) int        { return t.sum(t.rows, row) }
func (t neonTile) spare() int           { return neonRegisters - t.a(t.rows) }
func (t neonTile) b(load int) int       { return t.a(t.rows) + load%t.spare() }

func (neonTile) panelPointer(panel int) string { return fmt.Sprint("R", tileRows+panel) }

// fits asks for two registers for B, so that one loads while the other is in use.
func (neon) fits(rows, panels int) bool { return neonTile{rows: rows, panels: panels}.spare() >= 2 }

func (neon) tile(asm *file, rows, panels int, accumulate bool) {
	t := neonTile{arm{asm}, rows, panels}
	t.op("MOVD %s, R10\n\tMOVD %s, R11", tileFields.at("b"), tileFields.at("c"))
	t.op("MOVD %s, R12\n\tMOVD ZR, R13", tileFields.at("count"))
	t.line("tile:")
	t.start(accumulate)
	t.sumOverDepth()
	if accumulate {
		t.roundAndAdd()
	} else {
		t.eachOutput(func(first int) { t.op("VST1 %s, (R15)", vectorList(first)) })
	}
	t.op("MOVD $%d, R14\n\tMADD R17, R11, R14, R11\n\tSUBS $1, R12\n\tBNE tile", panels)
	t.op("LSRW $1, R13\n\tMOVW R13, %s\n\tRET", tileFields.result())
}

// vectorList names the four registers of a vector.
func vectorList(first int) string {
	return fmt.Sprintf("[V%d.S4, V%d.S4, V%d.S4, V%d.S4]", first, first+1, first+2, first+3)
}

// start sets each sum to its row's bias and asks early for the outputs that will be added to.
func (t neonTile) start(accumulate bool) {
	if accumulate {
		t.eachOutput(func(first int) {
			t.op("PRFM (R15), PSTL1KEEP")
			for part := range neonParts {
				t.zero(first + part)
			}
		})
		return
	}
	t.op("MOVD %s, R14", tileFields.at("bias"))
	for row := range t.rows {
		t.op("VLD1R.P 4(R14), [V%d.S4]", t.sum(row, 0))
		for col := 1; col < t.columns(); col++ {
			t.do("MOV", t.sum(row, col), t.sum(row, 0))
		}
	}
}

// sumOverDepth takes whole groups of 16 steps, after each of which A jumps by
// R14, and then the rest singly. It moves R10 to the next tile.
func (t neonTile) sumOverDepth() {
	t.op("MOVD %s, R0\n\tMOVD %s, R14", tileFields.at("a"), tileFields.at("aRow"))
	for row := 1; row < t.rows; row++ {
		t.op("ADD R14, R%d, R%d", row-1, row)
	}
	t.op("MOVD %s, R14", tileFields.at("bPanel"))
	for panel := range t.panels {
		t.op("MOVD R10, %s\n\tADD R14, R10", t.panelPointer(panel))
	}
	t.op("MOVD %s, R14\n\tSUB $%d, R14", tileFields.at("aGroup"), vectorBytes)
	t.op("MOVD %s, R15\n\tSUBS $%d, R15\n\tBLT rest", tileFields.at("depth"), lanes)
	t.line("group:")
	t.op("MOVD $%d, R16\n\tPCALIGN $16", lanes/neonLanes)
	t.line("steps:")
	t.steps(neonLanes, "FMOVQ")
	t.op("SUBS $1, R16\n\tBNE steps")
	for row := range t.rows {
		t.op("ADD R14, R%d", row)
	}
	t.op("SUBS $%d, R15\n\tBGE group", lanes)
	t.line("rest:")
	t.op("ADDS $%d, R15\n\tBEQ done", lanes)
	t.line("step:")
	t.steps(1, "FMOVS")
	t.op("SUBS $1, R15\n\tBNE step")
	t.line("done:")
}

// steps reads n numbers from each row of A with one move, and multiplies by
// them lane by lane. A register of B is loaded again as soon as it is free,
// which spreads the loads among the multiply-adds and ahead of their use.
func (t neonTile) steps(n int, move string) {
	loads := n * t.columns()
	loadB := func(load int) {
		if k, col := load/t.columns(), load%t.columns(); load < loads {
			t.op("FMOVQ %d(%s), F%d", k*vectorBytes+col%neonParts*neonWidth, t.panelPointer(col/neonParts), t.b(load))
		}
	}
	loadB(0)
	for row := range t.rows {
		t.op("%s.P %d(R%d), F%d", move, 4*n, row, t.a(row))
	}
	for load := 1; load < t.spare(); load++ {
		loadB(load)
	}
	for load := range loads {
		for row := range t.rows {
			t.multiplyAddLane(t.sum(row, load%t.columns()), t.b(load), t.a(row), load/t.columns())
		}
		loadB(load + t.spare())
	}
	for panel := range t.panels {
		t.op("ADD $%d, %s", n*vectorBytes, t.panelPointer(panel))
	}
}

// eachOutput visits the first register of every vector of sums, with its
// address in C in R15, and leaves C's panel stride in R17.
func (t neonTile) eachOutput(visit func(first int)) {
	t.op("MOVD R11, R14\n\tMOVD %s, R16\n\tMOVD %s, R17", tileFields.at("cRow"), tileFields.at("cPanel"))
	for row := range t.rows {
		if row > 0 {
			t.op("ADD R16, R14")
		}
		t.op("MOVD R14, R15")
		for panel := range t.panels {
			if panel > 0 {
				t.op("ADD R17, R15")
			}
			visit(t.sum(row, panel*neonParts))
		}
	}
}

// roundAndAdd is the epilogue that turns a block's gradient into integers. It
// compares magnitudes as doubled bit patterns, among which NaN is the largest.
// No tile has sums in the last 8 registers.
func (t neonTile) roundAndAdd() {
	const scale, peak, doubled, old = 24, 25, 26, 28
	t.op("MOVD $%s, R14\n\tVLD1R (R14), [V%d.S4]\n\tVDUP R13, V%d.S4", tileFields.at("scale"), scale, peak)
	t.eachOutput(func(first int) {
		t.op("VLD1 (R15), %s", vectorList(old))
		for part := range neonParts {
			sum := first + part
			t.do("ADD", doubled, sum, sum)
			t.do("UMAX", peak, peak, doubled)
			t.do("FMUL", sum, sum, scale)
			t.do("FCVTNS", sum, sum)
			t.do("ADD", sum, sum, old+part)
		}
		t.op("VST1 %s, (R15)", vectorList(first))
	})
	t.do("UMAXV", peak, peak)
	t.op("VMOV V%d.S[0], R13", peak)
}

func (neon) peakLoop(asm *file) {
	const chains = 24 // no fewer than any core's latency times its multiply-add ports
	a := arm{asm}
	a.op("MOVD turns+0(FP), R0\n\tMOVD $%d, R1\n\tMUL R0, R1\n\tMOVD R1, flops+8(FP)", chains*2*neonLanes)
	for register := range chains + 1 {
		a.zero(register)
	}
	a.line("turn:")
	for chain := range chains {
		a.do("FMLA", chain, chains, chains)
	}
	a.op("SUBS $1, R0\n\tBNE turn\n\tRET")
}
