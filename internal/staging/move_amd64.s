//go:build !race

#include "textflag.h"

#define MOVE_LINE(STORE) \
	PREFETCHT1 4096(SI)   \
	MOVOU      0(SI), X0  \
	MOVOU      16(SI), X1 \
	MOVOU      32(SI), X2 \
	MOVOU      48(SI), X3 \
	STORE      X0, 0(DI)  \
	STORE      X1, 16(DI) \
	STORE      X2, 32(DI) \
	STORE      X3, 48(DI) \
	ADDQ       $64, SI    \
	ADDQ       $64, DI    \
	SUBQ       $64, CX

TEXT ·storeAround(SB), NOSPLIT, $0-24
	MOVQ to+0(FP), DI
	MOVQ from+8(FP), SI
	MOVQ n+16(FP), CX

next:
	MOVE_LINE(MOVNTO)
	JNZ next
	SFENCE // such stores are not ordered with others
	RET

TEXT ·storeAhead(SB), NOSPLIT, $0-24
	MOVQ to+0(FP), DI
	MOVQ from+8(FP), SI
	MOVQ n+16(FP), CX

next:
	LEAQ 1024(DI), AX
	BYTE $0x0f; BYTE $0x0d; BYTE $0x08 // PREFETCHW (AX)
	MOVE_LINE(MOVOU)
	JNZ  next
	RET
