/* Exit handlers run last to first, so a program's earlier ones run when the
 * drivers' compilers have been destroyed: PoCL then crashes in a build. A handler
 * that runs just before the drivers' refuses what may compile. Waiting, reading
 * and releasing go on. */

#include "loader.h"

/* What atexit calls. Named like this, the handler goes with the loader at
 * dlclose even where a sanitizer replaces atexit. */
extern char __dso_handle;
int __cxa_atexit(void (*handler)(void *), void *data, void *library);

static void refuse_compiling(void *unused)
{
	static const size_t compiling[] = {
		SLOT(clBuildProgram), SLOT(clCompileProgram), SLOT(clLinkProgram), SLOT(clGetProgramInfo),
		SLOT(clCreateProgramWithBinary), SLOT(clCreateProgramWithIL), SLOT(clCreateProgramWithBuiltInKernels),
		SLOT(clCreateKernel), SLOT(clCreateKernelsInProgram), SLOT(clEnqueueNDRangeKernel), SLOT(clEnqueueTask),
		SLOT(clUnloadPlatformCompiler),
	};
	static table exiting;
	(void)unused;
	const table *first = first_table();
	if (first == &starting || first == &refusing || first == &exiting)
		return;
	exiting = first ? *first : routing;
	for (size_t i = 0; i < sizeof compiling / sizeof *compiling; i++)
		exiting.slots[compiling[i]] = refusing.slots[compiling[i]];
	atomic_compare_exchange_strong(&front, &first, &exiting);
}

void guard_exit(void)
{
	enum { MAX_GUARDS = 16 }; /* each takes memory, and a compiler soon has all its parts */
	static atomic_int guards;
	if (guards < MAX_GUARDS && !setting_on("OCL_ICD_FORCE_LEGACY_TERMINATION") && __cxa_atexit(refuse_compiling, NULL, &__dso_handle) == 0)
		guards++;
}
