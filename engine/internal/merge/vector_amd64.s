#include "textflag.h"

// The processor's own prefetch stops at each page.
#define AHEAD 2048

// Predicates of VCMPPS. The ordered ones are false if either side is NaN.
#define EQUAL     $0x00
#define UNORDERED $0x03
#define GREATER   $0x1e

// func addAVX2(sums *float64, values *float32, n int)
TEXT ·addAVX2(SB), NOSPLIT, $0-24
	MOVQ sums+0(FP), DI
	MOVQ values+8(FP), SI
	MOVQ n+16(FP), CX
	XORQ AX, AX

loop:
	PREFETCHT0 AHEAD(SI)(AX*4)
	VCVTPS2PD (SI)(AX*4), Y0
	VCVTPS2PD 16(SI)(AX*4), Y1
	VADDPD    (DI)(AX*8), Y0, Y0
	VADDPD    32(DI)(AX*8), Y1, Y1
	VMOVUPD   Y0, (DI)(AX*8)
	VMOVUPD   Y1, 32(DI)(AX*8)
	ADDQ      $8, AX
	CMPQ      AX, CX
	JLT       loop
	VZEROUPPER
	RET

// func challengeAVX2(best *byte, values *float32, owners, challengers *uint32, won *uint8, n int, flip uint32)
TEXT ·challengeAVX2(SB), NOSPLIT, $0-52
	MOVQ         best+0(FP), DI
	MOVQ         values+8(FP), SI
	MOVQ         owners+16(FP), R8
	MOVQ         challengers+24(FP), R9
	MOVQ         won+32(FP), R10
	MOVQ         n+40(FP), CX
	MOVL         flip+48(FP), AX
	VMOVD        AX, X12
	VPBROADCASTD X12, Y12
	XORQ         AX, AX

loop:
	PREFETCHT0 AHEAD(SI)(AX*4)
	VMOVUPS (SI)(AX*4), Y0 // offered
	VMOVUPS (DI)(AX*4), Y1 // leading
	VMOVDQU (R9)(AX*4), Y2 // challengers
	VMOVDQU (R8)(AX*4), Y3 // owners

	VXORPS Y12, Y0, Y4
	VXORPS Y12, Y1, Y5
	VCMPPS GREATER, Y5, Y4, Y4   // the offered value is better
	VCMPPS EQUAL, Y1, Y0, Y5
	VCMPPS UNORDERED, Y0, Y0, Y6
	VCMPPS UNORDERED, Y1, Y1, Y7

	VANDPS   Y6, Y7, Y8
	VORPS    Y8, Y5, Y5 // equal, or both NaN
	VPCMPGTD Y2, Y3, Y8
	VANDPS   Y8, Y5, Y5 // and the challenger is the lower task
	VANDNPS  Y7, Y6, Y6 // only the leading value is NaN
	VORPS    Y5, Y4, Y4
	VORPS    Y6, Y4, Y4

	VBLENDVPS Y4, Y0, Y1, Y1
	VBLENDVPS Y4, Y2, Y3, Y3
	VMOVUPS   Y1, (DI)(AX*4)
	VMOVDQU   Y3, (R8)(AX*4)
	VMOVMSKPS Y4, DX
	MOVB      DX, (R10)
	INCQ      R10
	ADDQ      $8, AX
	CMPQ      AX, CX
	JLT       loop
	VZEROUPPER
	RET

// func takeAVX2(dst, src *byte, won *uint8, n int)
TEXT ·takeAVX2(SB), NOSPLIT, $0-32
	MOVQ dst+0(FP), DI
	MOVQ src+8(FP), SI
	MOVQ won+16(FP), R10
	MOVQ n+24(FP), CX

	// Shifting lane i left by 31-i makes bit i its sign.
	MOVQ      $0x18191a1b1c1d1e1f, AX
	VMOVQ     AX, X2
	VPMOVZXBD X2, Y2
	XORQ      AX, AX

loop:
	PREFETCHT0 AHEAD(SI)(AX*4)
	VPBROADCASTB (R10), Y0
	VPSLLVD      Y2, Y0, Y0
	VMOVUPS      (DI)(AX*4), Y1
	VBLENDVPS    Y0, (SI)(AX*4), Y1, Y1
	VMOVUPS      Y1, (DI)(AX*4)
	INCQ         R10
	ADDQ         $8, AX
	CMPQ         AX, CX
	JLT          loop
	VZEROUPPER
	RET
