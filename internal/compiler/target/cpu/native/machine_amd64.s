#include "textflag.h"

// The frame makes the assembler check the stack, which is where Go preempts, and save BP.
TEXT ·call(SB), 0, $256-16
	MOVQ code+0(FP), AX
	MOVQ context+8(FP), R15
	CALL AX
	RET
