#include "textflag.h"

// Go's assembler lacks the vector FADD. This is FADD vd.4s, vn.4s, vm.4s.
#define VFADD(m, n, d) WORD $(0x4e20d400 | (m)<<16 | (n)<<5 | (d))

// SQUARE transposes four rows of 4 values, and stores them as four rows from R7 on.
#define SQUARE(a, b, c, d) \
	VTRN1  b.S4, a.S4, V16.S4; \
	VTRN2  b.S4, a.S4, V17.S4; \
	VTRN1  d.S4, c.S4, V18.S4; \
	VTRN2  d.S4, c.S4, V19.S4; \
	VZIP1  V18.D2, V16.D2, V20.D2; \
	VZIP1  V19.D2, V17.D2, V21.D2; \
	VZIP2  V18.D2, V16.D2, V22.D2; \
	VZIP2  V19.D2, V17.D2, V23.D2; \
	VST1.P [V20.S4], (R7)(R2); \
	VST1.P [V21.S4], (R7)(R2); \
	VST1.P [V22.S4], (R7)(R2); \
	VST1.P [V23.S4], (R7)(R2)

// func transposeNEON(dst, src []float32, d, s Walk, blocks int)
TEXT ·transposeNEON(SB), NOSPLIT, $0-88
	MOVD dst_base+0(FP), R0
	MOVD src_base+24(FP), R1
	MOVD d_Row+48(FP), R2
	MOVD d_Block+56(FP), R3
	MOVD s_Row+64(FP), R4
	MOVD s_Block+72(FP), R5
	MOVD blocks+80(FP), R6
	LSL  $2, R2
	LSL  $2, R4

block:
	MOVD R1, R8
	MOVD ZR, R9

	// Four whole rows of the source become the four columns at offset R9.
strip:
	VLD1.P (R8)(R4), [V0.S4, V1.S4, V2.S4, V3.S4]
	VLD1.P (R8)(R4), [V4.S4, V5.S4, V6.S4, V7.S4]
	VLD1.P (R8)(R4), [V8.S4, V9.S4, V10.S4, V11.S4]
	VLD1.P (R8)(R4), [V12.S4, V13.S4, V14.S4, V15.S4]
	ADD    R9, R0, R7
	SQUARE(V0, V4, V8, V12)
	SQUARE(V1, V5, V9, V13)
	SQUARE(V2, V6, V10, V14)
	SQUARE(V3, V7, V11, V15)
	ADD    $16, R9
	CMP    $64, R9
	BNE    strip

	ADD  R3<<2, R0
	ADD  R5<<2, R1
	SUBS $1, R6
	BNE  block
	RET

// func sumRowsNEON(shape Shape, sums []int32, x []float32, scale float32) uint32
TEXT ·sumRowsNEON(SB), NOSPLIT, $0-84
	MOVD  shape_Panels+0(FP), R0
	MOVD  shape_Units+8(FP), R1
	MOVD  shape_Stride+16(FP), R2
	MOVD  sums_base+24(FP), R3
	MOVD  x_base+48(FP), R4
	FMOVS scale+72(FP), F8
	LSL   $2, R2
	MOVD  ZR, R5

unit:
	MOVD  R4, R6
	MOVD  R0, R7
	VMOVI $0, V0.B16
	VMOVI $0, V1.B16
	VMOVI $0, V2.B16
	VMOVI $0, V3.B16

panel:
	VLD1.P (R6)(R2), [V4.S4, V5.S4, V6.S4, V7.S4]
	VFADD(4, 0, 0)
	VFADD(5, 1, 1)
	VFADD(6, 2, 2)
	VFADD(7, 3, 3)
	SUBS   $1, R7
	BNE    panel

	VFADD(2, 0, 0)
	VFADD(3, 1, 1)
	VFADD(1, 0, 0)
	VDUP     V0.D[1], V1.D2
	VFADD(1, 0, 0)
	VDUP     V0.S[1], V1.S4
	FADDS    F1, F0
	FMOVS    F0, R6
	ANDW     $0x7fffffff, R6
	CMPW     R5, R6
	CSELW    HI, R6, R5, R5
	FMULS    F8, F0
	FRINTNS  F0, F0 // to the nearest integer, ties to even
	FCVTZSSW F0, R6
	MOVWU    (R3), R7
	ADDW     R6, R7
	MOVW.P   R7, 4(R3)
	ADD      $64, R4
	SUBS     $1, R1
	BNE      unit

	MOVW R5, ret+80(FP)
	RET
