// NVIDIA's assembler takes its own absolute value of a NaN for a number that is at least 0.
static float gantry_fabs(float x) {
#ifdef __NV_CL_C_VERSION
	__asm__("and.b32 %0, %1, 0x7fffffff;" : "=f"(x) : "f"(x));
	return x;
#else
	return fabs(x);
#endif
}
