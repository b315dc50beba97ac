#include "textflag.h"

TEXT ·leaf(SB), NOSPLIT, $0-16
	MOVL number+0(FP), AX
	XORL CX, CX
	CPUID
	MOVL BX, ebx+8(FP)
	MOVL CX, ecx+12(FP)
	RET
