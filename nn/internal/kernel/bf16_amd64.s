#include "textflag.h"

// func packBF16(dst, first, second []float32, vectors, step int, order *[32]uint16)
TEXT ·packBF16(SB), NOSPLIT, $0-96
	MOVQ         dst_base+0(FP), DI
	MOVQ         first_base+24(FP), SI
	MOVQ         second_base+48(FP), DX
	MOVQ         vectors+72(FP), CX
	MOVQ         step+80(FP), R8
	MOVQ         order+88(FP), AX
	VMOVDQU32    (AX), Z3
	MOVL         $((127-56)<<8), AX // the least magnitude, doubled
	VPBROADCASTW AX, Z4
	XORL         AX, AX

vector:
	VMOVUPS (SI)(AX*4), Z0
	VMOVUPS (DX)(AX*4), Z1
	LONG    $0x4877f262; WORD $0xc072 // VCVTNE2PS2BF16 Z0, Z1, Z0, which Go's assembler lacks
	VPERMW  Z0, Z3, Z0
	VPADDW  Z0, Z0, Z1
	VPCMPUW $5, Z4, Z1, K1

	VMOVDQU16.Z Z0, K1, Z0
	VMOVUPS     Z0, (DI)
	ADDQ        R8, AX
	ADDQ        $64, DI
	DECQ        CX
	JNZ         vector
	VZEROUPPER
	RET
