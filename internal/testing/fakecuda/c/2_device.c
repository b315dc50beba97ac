static context *primaries[MAX_DEVICES];

static void stop_stream(stream *s);

#define DEVICE(d) \
	if ((d) < 0 || (d) >= settings[DEVICES] || (d) >= MAX_DEVICES) return violate(CUDA_ERROR_INVALID_DEVICE, "no device %d", d)

// NVIDIA's driver ends in an exit handler, which it registers when it starts.
static void shut_down(void) { initialized = false; }

CUresult cuInit(unsigned flags) {
	LOCKED;
	TRY(injected);
	TRY(settings[INIT_RESULT]);
	if (flags) return violate(CUDA_ERROR_INVALID_VALUE, "the flags are not 0");
	if (!settings[DEVICES]) return CUDA_ERROR_NO_DEVICE;
	if (!initialized) atexit(shut_down);
	initialized = true;
	return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version) {
	ENTER;
	*version = settings[VERSION];
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
	ENTER;
	*count = settings[DEVICES];
	return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
	ENTER;
	DEVICE(ordinal);
	*device = ordinal;
	return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
	ENTER;
	DEVICE(device);
	snprintf(name, size, "Fake GPU %d", device);
	return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
	ENTER;
	DEVICE(device);
	*bytes = settings[MEMORY_SIZE];
	return CUDA_SUCCESS;
}

static const unsigned max_block[3] = {1024, 1024, 64}, max_grid[3] = {0x7fffffff, 65535, 65535};

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
	ENTER;
	DEVICE(device);
#define ANSWER(a, v) \
	case CU_DEVICE_ATTRIBUTE_##a: *value = v; return CUDA_SUCCESS;
	switch (attribute) {
		ANSWER(MAX_THREADS_PER_BLOCK, 1024)
		ANSWER(MAX_BLOCK_DIM_X, max_block[0])
		ANSWER(MAX_BLOCK_DIM_Y, max_block[1])
		ANSWER(MAX_BLOCK_DIM_Z, max_block[2])
		ANSWER(MAX_GRID_DIM_X, max_grid[0])
		ANSWER(MAX_GRID_DIM_Y, max_grid[1])
		ANSWER(MAX_GRID_DIM_Z, max_grid[2])
		ANSWER(MAX_SHARED_MEMORY_PER_BLOCK, SHARED_DEFAULT)
		ANSWER(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, SHARED_OPT_IN)
		ANSWER(WARP_SIZE, 32)
		ANSWER(MULTIPROCESSOR_COUNT, 4)
		ANSWER(INTEGRATED, 0)
		ANSWER(TCC_DRIVER, 0)
		ANSWER(COMPUTE_CAPABILITY_MAJOR, settings[CAPABILITY] / 10)
		ANSWER(COMPUTE_CAPABILITY_MINOR, settings[CAPABILITY] % 10)
	default:
		return violate(CUDA_ERROR_INVALID_VALUE, "the fake has no attribute %d", attribute);
	}
}

static context *create_context(int device) {
	context *c = create(CONTEXT, sizeof *c, NULL);
	c->device = device;
	return c;
}

// destroy_context refuses to take objects along, which would hide their leak.
static CUresult destroy_context(context *c) {
	if (c->children) return violate(CUDA_ERROR_INVALID_CONTEXT, "the context still has %ld objects", c->children);
	if (c->null_stream) {
		await_unused(c->null_stream);
		stop_stream(c->null_stream);
		free(c->null_stream);
	}
	if (primaries[c->device] == c) primaries[c->device] = NULL;
	destroy(c);
	return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *out, CUdevice device) {
	ENTER;
	DEVICE(device);
	if (!primaries[device]) primaries[device] = create_context(device);
	primaries[device]->references++;
	*out = (CUcontext)primaries[device]->handle;
	return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
	ALWAYS;
	DEVICE(device);
	context *c = primaries[device];
	if (!c || !c->references) return violate(CUDA_ERROR_INVALID_CONTEXT, "the primary context is not retained");
	if (--c->references == 0) TRY(destroy_context(c));
	return DONE;
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active) {
	ENTER;
	DEVICE(device);
	*flags = 0;
	*active = primaries[device] != NULL;
	return CUDA_SUCCESS;
}

static CUresult push(uintptr_t handle) {
	if (!find(CONTEXT, handle)) return violate(CUDA_ERROR_INVALID_CONTEXT, "no live context has the handle %#lx", handle);
	if (depth == MAX_DEPTH) return violate(CUDA_ERROR_INVALID_VALUE, "contexts are piling up on this thread");
	stack[depth++] = handle;
	live[STACKED]++;
	return CUDA_SUCCESS;
}

static uintptr_t pop(void) {
	live[STACKED]--;
	return stack[--depth];
}

// This version of the call is the one that every driver has.
CUresult cuCtxCreate_v2(CUcontext *out, unsigned flags, CUdevice device) {
	ENTER;
	DEVICE(device);
	(void)flags;
	*out = (CUcontext)create_context(device)->handle;
	return push((uintptr_t)*out);
}

CUresult cuCtxDestroy(CUcontext h) {
	ALWAYS;
	FIND(context, c, CONTEXT, h);
	if (primaries[c->device] == c) return violate(CUDA_ERROR_INVALID_CONTEXT, "the context is a primary one");
	if (depth && stack[depth - 1] == c->handle) pop();
	TRY(destroy_context(c));
	return DONE;
}

CUresult cuCtxPushCurrent(CUcontext h) {
	ENTER;
	return push((uintptr_t)h);
}

CUresult cuCtxPopCurrent(CUcontext *out) {
	ALWAYS;
	if (!depth) return CUDA_ERROR_INVALID_CONTEXT;
	uintptr_t handle = pop();
	if (out) *out = (CUcontext)handle;
	return DONE;
}

CUresult cuCtxSetCurrent(CUcontext h) {
	ENTER;
	if (depth) pop();
	return h ? push((uintptr_t)h) : CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *out) {
	ENTER;
	*out = depth ? (CUcontext)stack[depth - 1] : NULL;
	return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
	ENTER;
	CURRENT(c);
	*device = c->device;
	return CUDA_SUCCESS;
}
