/* The layer's entry points, and what it tells of calls and objects. */

#include "watch.h"
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define EXPORT __attribute__((visibility("default")))

table next;
static table own;
static bool stacks;

static uint64_t now(void)
{
	struct timespec time;
	(void)clock_gettime(CLOCK_MONOTONIC, &time);
	return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

void begin(struct call *call)
{
	call->start = now();
}

static size_t bytes_moved(const struct call *call)
{
	if (!call->region)
		return call->bytes;
	size_t unit = 1;
	if (call->image)
		next.clGetImageInfo(call->image, CL_IMAGE_ELEMENT_SIZE, sizeof unit, &unit, NULL);
	return unit * call->region[0] * call->region[1] * call->region[2];
}

bool end(struct call *call, cl_int status)
{
	static _Atomic uint64_t works;
	struct message message = {.kind = CALL, .status = status, .start = call->start, .end = now(), .handle = (uintptr_t)call->queue};
	char kernel[1024] = "";
	message.thread = (int32_t)syscall(SYS_gettid);
	if (status == CL_SUCCESS) {
		message.bytes = bytes_moved(call);
		message.work = call->work = call->event ? ++works : 0;
		if (call->kernel && next.clGetKernelInfo(call->kernel, CL_KERNEL_FUNCTION_NAME, sizeof kernel - 1, kernel, NULL) != CL_SUCCESS)
			memcpy(kernel, "(unnamed)", sizeof "(unnamed)");
	}
	post(message, (const char *[]){call->name, kernel, status_name(status), NULL});
	return status == CL_SUCCESS;
}

static void post_object(enum kind kind, const struct call *call, const char *noun, const void *handle, size_t bytes)
{
	struct message message = {.kind = kind, .handle = (uintptr_t)handle, .bytes = bytes};
	(stacks ? post_with_stack : post)(message, (const char *[]){call->name, noun, NULL});
}

void made(const struct call *call, const char *noun, const void *handle, size_t bytes)
{
	post_object(MADE, call, noun, handle, bytes);
}

void retained(const struct call *call, const char *noun, const void *handle)
{
	post_object(RETAINED, call, noun, handle, 0);
}

void released(const void *handle)
{
	post((struct message){.kind = RELEASED, .handle = (uintptr_t)handle}, NULL);
}

size_t size_of(cl_mem memory)
{
	size_t size = 0;
	next.clGetMemObjectInfo(memory, CL_MEM_SIZE, sizeof size, &size, NULL);
	return size;
}

EXPORT cl_int clGetLayerInfo(cl_layer_info name, size_t room, void *value, size_t *size)
{
	static const cl_layer_api_version version = CL_LAYER_API_VERSION_100;
	static const char title[] = "gantry exec";
	size_t needed = name == CL_LAYER_NAME ? sizeof title : sizeof version;
	if ((name != CL_LAYER_NAME && name != CL_LAYER_API_VERSION) || (value && room < needed))
		return CL_INVALID_VALUE;
	if (value)
		memcpy(value, name == CL_LAYER_NAME ? (const void *)title : &version, needed);
	if (size)
		*size = needed;
	return CL_SUCCESS;
}

/* An older loader has a shorter table, and gets one as short. */
EXPORT cl_int clInitLayer(cl_uint count, const table *target, cl_uint *own_count, const table **own_table)
{
	if (count <= SLOT(clSetContextDestructorCallback) || !target || !own_count || !own_table)
		return CL_INVALID_VALUE;
	if (!open_channel())
		return CL_INVALID_OPERATION;
	const char *wanted = secure_getenv("GANTRY_EXEC_RECORD");
	if (!next.clGetPlatformIDs) {
		timing = wanted && strstr(wanted, "times");
		stacks = wanted && strstr(wanted, "stacks");
	}
	*own_count = count < SLOTS ? count : SLOTS;
	for (size_t i = 0; i < *own_count; i++) {
		if (next.slots[i] != target->slots[i]) /* at a restart, calls may still be reading it */
			next.slots[i] = target->slots[i];
		own.slots[i] = target->slots[i] ? watching.slots[i] : NULL;
	}
	*own_table = &own;
	return CL_SUCCESS;
}

EXPORT cl_int clInitLayerWithProperties(cl_uint count, const table *target, cl_uint *own_count, const table **own_table,
					const cl_layer_properties *properties)
{
	return properties && *properties ? CL_INVALID_PROPERTY : clInitLayer(count, target, own_count, own_table);
}

/* It does not ask about unfinished work: at exit the driver may be half gone. */
EXPORT cl_int clDeinitLayer(void)
{
	lock();
	forget_work();
	unlock();
	return CL_SUCCESS;
}
