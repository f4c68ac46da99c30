#include "textflag.h"

// STRIP transposes 8 rows of 4 values at offset from into 4 rows of 8 at offset to.
// The source's rows 0 and 4 are at AX and BX, and the destination's row 0 is at DX.
#define STRIP(from, to) \
	VMOVUPS     from(AX), X0; \
	VMOVUPS     from(AX)(R8*1), X1; \
	VMOVUPS     from(AX)(R8*2), X2; \
	VMOVUPS     from(AX)(R9*1), X3; \
	VINSERTF128 $1, from(BX), Y0, Y0; \
	VINSERTF128 $1, from(BX)(R8*1), Y1, Y1; \
	VINSERTF128 $1, from(BX)(R8*2), Y2, Y2; \
	VINSERTF128 $1, from(BX)(R9*1), Y3, Y3; \
	VUNPCKLPS   Y1, Y0, Y4; \
	VUNPCKHPS   Y1, Y0, Y5; \
	VUNPCKLPS   Y3, Y2, Y6; \
	VUNPCKHPS   Y3, Y2, Y7; \
	VUNPCKLPD   Y6, Y4, Y0; \
	VUNPCKHPD   Y6, Y4, Y1; \
	VUNPCKLPD   Y7, Y5, Y2; \
	VUNPCKHPD   Y7, Y5, Y3; \
	VMOVUPS     Y0, to(DX); \
	VMOVUPS     Y1, to(DX)(R10*1); \
	VMOVUPS     Y2, to(DX)(R10*2); \
	VMOVUPS     Y3, to(DX)(R11*1)

// QUARTER fills four whole rows of the destination and moves DX past them.
#define QUARTER(from) \
	MOVQ SI, AX; \
	LEAQ (AX)(R8*4), BX; \
	STRIP(from, 0); \
	LEAQ (AX)(R8*8), AX; \
	LEAQ (BX)(R8*8), BX; \
	STRIP(from, 32); \
	LEAQ (DX)(R10*4), DX

// func transposeAVX2(dst, src []float32, d, s Walk, blocks int)
TEXT ·transposeAVX2(SB), NOSPLIT, $0-88
	MOVQ dst_base+0(FP), DI
	MOVQ src_base+24(FP), SI
	MOVQ d_Row+48(FP), R10
	MOVQ d_Block+56(FP), R12
	MOVQ s_Row+64(FP), R8
	MOVQ s_Block+72(FP), R13
	MOVQ blocks+80(FP), CX
	SHLQ $2, R8
	SHLQ $2, R10
	LEAQ (R8)(R8*2), R9
	LEAQ (R10)(R10*2), R11

block:
	MOVQ DI, DX
	QUARTER(0)
	QUARTER(16)
	QUARTER(32)
	QUARTER(48)
	LEAQ (SI)(R13*4), SI
	LEAQ (DI)(R12*4), DI
	DECQ CX
	JNZ  block
	VZEROUPPER
	RET

// func sumRowsAVX2(shape Shape, sums []int32, x []float32, scale float32) uint32
TEXT ·sumRowsAVX2(SB), NOSPLIT, $0-84
	MOVQ   shape_Panels+0(FP), R8
	MOVQ   shape_Units+8(FP), CX
	MOVQ   shape_Stride+16(FP), R9
	MOVQ   sums_base+24(FP), DI
	MOVQ   x_base+48(FP), SI
	VMOVSS scale+72(FP), X2
	VPXOR  X3, X3, X3

unit:
	MOVQ   SI, AX
	MOVQ   R8, BX
	VXORPS Y0, Y0, Y0
	VXORPS Y1, Y1, Y1

panel:
	VADDPS (AX), Y0, Y0
	VADDPS 32(AX), Y1, Y1
	LEAQ   (AX)(R9*4), AX
	DECQ   BX
	JNZ    panel

	VADDPS       Y1, Y0, Y0
	VEXTRACTF128 $1, Y0, X1
	VADDPS       X1, X0, X0
	VMOVHLPS     X0, X0, X1
	VADDPS       X1, X0, X0
	VMOVSHDUP    X0, X1
	VADDSS       X1, X0, X0
	VPADDD       X0, X0, X1 // doubling drops the sign bit
	VPMAXUD      X1, X3, X3
	VMULSS       X2, X0, X0
	VCVTSS2SI    X0, AX
	ADDL         AX, (DI)
	ADDQ         $4, DI
	ADDQ         $64, SI
	DECQ         CX
	JNZ          unit

	VPSRLD $1, X3, X3
	VMOVD  X3, AX
	MOVL   AX, ret+80(FP)
	VZEROUPPER
	RET

// func maskAVX2(values []float32, masks []uint64, a []float32, aRow, aGroup, groups int)
TEXT ·maskAVX2(SB), NOSPLIT, $0-96
	MOVQ   values_base+0(FP), DI
	MOVQ   masks_base+24(FP), R8
	MOVQ   masks_len+32(FP), R9
	MOVQ   a_base+48(FP), SI
	MOVQ   aRow+72(FP), R10
	MOVQ   aGroup+80(FP), R11
	MOVQ   groups+88(FP), R12
	VXORPS Y2, Y2, Y2

row:
	MOVQ SI, AX
	MOVQ DI, BX
	MOVQ $0, (R8)
	XORL CX, CX

group:
	VMOVUPS   (AX), Y0
	VMOVUPS   32(AX), Y1
	VMOVUPS   Y0, (BX)
	VMOVUPS   Y1, 32(BX)
	VCMPPS    $4, Y2, Y0, Y0 // "not equal", true of NaN
	VCMPPS    $4, Y2, Y1, Y1
	VMOVMSKPS Y0, DX
	VMOVMSKPS Y1, R13
	MOVB      DX, (R8)(CX*2)
	MOVB      R13, 1(R8)(CX*2)
	LEAQ      (AX)(R11*4), AX
	ADDQ      $64, BX
	INCQ      CX
	CMPQ      CX, R12
	JB        group

	LEAQ (SI)(R10*4), SI
	ADDQ $256, DI
	ADDQ $8, R8
	DECQ R9
	JNZ  row
	VZEROUPPER
	RET
