/* The path of a call. It takes no lock, and reads only what never changes once
 * it is published. */

#pragma once

#include "api.gen.h"
#include <stdatomic.h>
#include <stdbool.h>

#pragma GCC visibility push(hidden)

#define EXPORT __attribute__((visibility("default"), aligned(64)))
#define APART __attribute__((noinline, aligned(64))) /* keeps the exports free of a stack frame */
#define COLD __attribute__((cold))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* In two slots of a table, this says that the driver uses cl_khr_icd 2. */
#define ICD2_TAG ((uintptr_t)0x4F50454E434C3331)

/* How every handle starts. Only cl_khr_icd 2 has the second field. */
struct object {
	const table *dispatch;
	const table *dispatch_data;
};

extern const table starting; /* starts the loader, then calls again */
extern const table routing;  /* calls the vendor; the innermost layer's target */
extern const table refusing; /* answers CL_INVALID_OPERATION */
extern const table exported;
extern const char *const slot_names[SLOTS];

/* Where calls go first. It is null while the loader runs with no layer and no
 * driver of cl_khr_icd 2, so that a handle's own table will do. */
extern const table *_Atomic front;

/* The length of the shortest table of any driver. */
extern atomic_size_t common_slots;

/* enter starts the loader if it has never run, and returns the table to call. */
const table *enter(void);
/* guard_exit follows whatever may have made a driver register exit handlers. */
void guard_exit(void);
void *control_function(const char *name);
void *loader_function(const char *name);

cl_platform_id default_platform(void);
cl_platform_id platform_in(const cl_context_properties *properties);
bool names_unknown_platform(const cl_context_properties *properties);
bool table_reaches(const table *dispatch, size_t slot);

cl_int route_clGetPlatformIDs(cl_uint room, cl_platform_id *ids, cl_uint *count);
cl_int route_clUnloadCompiler(void);
void *route_clGetExtensionFunctionAddress(const char *name);

static inline const table *first_table(void)
{
	return atomic_load_explicit(&front, memory_order_acquire);
}

static inline const table *own_table(const void *handle)
{
	return ((const struct object *)handle)->dispatch;
}

/* No driver's table ends before OpenCL 1.1's entries. */
static inline bool all_have(size_t slot)
{
	return slot < SLOT(clCreateSubDevicesEXT) || slot < atomic_load_explicit(&common_slots, memory_order_relaxed);
}

/* table_of returns a handle's table, or null if that ends before the slot. */
static inline const table *table_of(const void *handle, size_t slot)
{
	const struct object *object = handle;
	if (UNLIKELY((uintptr_t)object->dispatch->slots[SLOT(clGetPlatformIDs)] == ICD2_TAG))
		return object->dispatch_data;
	return LIKELY(all_have(slot)) || table_reaches(object->dispatch, slot) ? object->dispatch : NULL;
}

static inline void *no_object(cl_int *status, cl_int reason)
{
	if (status)
		*status = reason;
	return NULL;
}

#pragma GCC visibility pop
