// Modules and kernels, which PoCL compiles.

static const cl_icd_dispatch *cl;
static cl_device_id cl_device;
static cl_context cl_shared;

static void start_pocl(void) {
	void *lib = dlopen(POCL, RTLD_NOW | RTLD_LOCAL);
	void *(*lookup)(const char *) = lib ? dlsym(lib, "clGetExtensionFunctionAddress") : NULL;
	clIcdGetPlatformIDsKHR_fn platforms = lookup ? lookup("clIcdGetPlatformIDsKHR") : NULL;
	cl_platform_id platform;
	if (platforms && platforms(1, &platform, NULL) == CL_SUCCESS) {
		cl = *(const cl_icd_dispatch **)platform;
		if (cl->clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &cl_device, NULL) == CL_SUCCESS)
			cl_shared = cl->clCreateContext(NULL, 1, &cl_device, NULL, NULL, NULL);
	}
	if (!cl_shared) {
		fprintf(stderr, "%s does not start: %s\n", POCL, dlerror() ?: "it has no CPU device");
		abort();
	}
}

// A build is kept for the whole process, so that tests can load a module often.
typedef struct build {
	struct build *next;
	void *code;
	size_t size;
	char *flags, *log, *names[256];
	uint32_t count;
	cl_program program; // null if the build failed
} build;

static void compile(build *b) {
	char options[1024] = "-cl-kernel-arg-info", *copy = strdup(b->flags), *rest = copy;
	for (char *flag; (flag = strsep(&rest, " "));)
		if (*flag && strncmp(flag, "-ze-", 4) && strlen(options) + strlen(flag) + 2 < sizeof options) strcat(strcat(options, " "), flag);
	free(copy);

	enum { TEXT = 1 << 16 };
	b->log = calloc(1, TEXT);
	cl_int err;
	cl_program program = cl->clCreateProgramWithIL(cl_shared, b->code, b->size, &err);
	if (program && (err = cl->clBuildProgram(program, 1, &cl_device, options, NULL, NULL)))
		cl->clGetProgramBuildInfo(program, cl_device, CL_PROGRAM_BUILD_LOG, TEXT - 1, b->log, NULL);
	if (err) {
		snprintf(b->log + strlen(b->log), TEXT - strlen(b->log), "\nOpenCL error %d", err);
		return;
	}
	b->program = program;
	rest = calloc(1, TEXT);
	cl->clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, TEXT - 1, rest, NULL);
	for (char *name; b->count < 256 && (name = strsep(&rest, ";")) && *name;) b->names[b->count++] = name;
}

static build *build_of(const void *code, size_t size, const char *flags) {
	static pthread_mutex_t building = PTHREAD_MUTEX_INITIALIZER;
	static build *builds;
	pthread_mutex_lock(&building);
	if (!cl) start_pocl();
	build *b = builds;
	while (b && (b->size != size || memcmp(b->code, code, size) || strcmp(b->flags, flags))) b = b->next;
	if (!b) {
		b = calloc(1, sizeof *b);
		*b = (build){.next = builds, .code = memcpy(malloc(size), code, size), .size = size, .flags = strdup(flags)};
		compile(builds = b);
	}
	pthread_mutex_unlock(&building);
	return b;
}

// unwrap finds the SPIR-V in this driver's native format, which fakeze.Native writes.
static bool unwrap(const uint8_t **code, size_t *size) {
	const Elf64_Ehdr *header = (const void *)*code;
	if (*size < sizeof *header + 4 || memcmp(header, ELFMAG, SELFMAG) || header->e_machine != EM_INTELGT) return false;
	*code += sizeof *header, *size -= sizeof *header;
	return *(const uint32_t *)*code == 0x07230203;
}

static int float_additions(const uint32_t *words, size_t count) {
	enum { HEADER = 5, OP_ATOMIC_FADD = 6035 };
	int n = 0;
	for (size_t i = HEADER; i < count && words[i] >> 16; i += words[i] >> 16) n += (words[i] & 0xffff) == OP_ATOMIC_FADD;
	return n;
}

static ze_result_t ModuleCreate(ze_context_handle_t h, ze_device_handle_t on, const ze_module_desc_t *desc, ze_module_handle_t *made, ze_module_build_log_handle_t *log) {
	CALL;
	OBJECT(c, h, CONTEXT);
	OBJECT(d, on, DEVICE);
	TYPED(desc, MODULE_DESC);
	const uint8_t *code = desc->pInputModule;
	size_t size = desc->inputSize;
	REQUIRE((uintptr_t)code % 4 == 0 && !desc->pConstants, "the code is misaligned, or has constants");
	if (desc->format == ZE_MODULE_FORMAT_NATIVE && !unwrap(&code, &size)) return ZE_RESULT_ERROR_INVALID_NATIVE_BINARY;
	settings[FLOAT_ADDITIONS] = float_additions((const uint32_t *)code, size / 4);

	pthread_mutex_unlock(&lock);
	build *b = build_of(code, size, desc->pBuildFlags ?: "");
	pthread_mutex_lock(&lock);
	if (log) {
		object *l = make(LOG, objects, NULL);
		l->log = b->log, *log = (void *)l;
	}
	if (!b->program) return ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
	object *m = make(MODULE, c, d);
	m->build = b, *made = (void *)m;
	return ZE_RESULT_SUCCESS;
}

static ze_result_t ModuleDestroy(ze_module_handle_t h) {
	VISIT(h);
	OBJECT(m, h, MODULE);
	return unmake(m) ?: v.injected;
}

static ze_result_t ModuleGetKernelNames(ze_module_handle_t h, uint32_t *count, const char **names) {
	CALL;
	OBJECT(m, h, MODULE);
	for (uint32_t i = 0, n = room(count, names, m->build->count); i < n; i++) names[i] = m->build->names[i];
	return ZE_RESULT_SUCCESS;
}

static ze_result_t ModuleBuildLogGetString(ze_module_build_log_handle_t h, size_t *size, char *text) {
	CALL;
	OBJECT(l, h, LOG);
	if (text) snprintf(text, *size, "%s", l->log);
	*size = strlen(l->log) + 1;
	return ZE_RESULT_SUCCESS;
}

static ze_result_t ModuleBuildLogDestroy(ze_module_build_log_handle_t h) {
	VISIT(h);
	OBJECT(l, h, LOG);
	return unmake(l) ?: v.injected;
}

static ze_result_t KernelCreate(ze_module_handle_t h, const ze_kernel_desc_t *desc, ze_kernel_handle_t *made) {
	CALL;
	OBJECT(m, h, MODULE);
	TYPED(desc, KERNEL_DESC);
	cl_kernel native = cl->clCreateKernel(m->build->program, desc->pKernelName, NULL);
	if (!native) return ZE_RESULT_ERROR_INVALID_KERNEL_NAME;
	object *k = make(KERNEL, m, m->device);
	k->kernel.native = native, k->kernel.name = strdup(desc->pKernelName);
	cl->clGetKernelInfo(native, CL_KERNEL_NUM_ARGS, sizeof k->kernel.count, &k->kernel.count, NULL);
	cl->clGetKernelWorkGroupInfo(native, cl_device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof k->kernel.required, k->kernel.required, NULL);
	k->kernel.args = calloc(k->kernel.count + 1, sizeof(argument));
	*made = (void *)k;
	return ZE_RESULT_SUCCESS;
}

static ze_result_t KernelDestroy(ze_kernel_handle_t h) {
	VISIT(h);
	OBJECT(k, h, KERNEL);
	TRY(unmake(k));
	for (uint32_t i = 0; i < k->kernel.count; i++) free(k->kernel.args[i].value);
	free(k->kernel.args), free(k->kernel.name);
	cl->clReleaseKernel(k->kernel.native);
	return v.injected;
}

static ze_result_t KernelGetProperties(ze_kernel_handle_t h, ze_kernel_properties_t *p) {
	CALL;
	OBJECT(k, h, KERNEL);
	TYPED(p, KERNEL_PROPERTIES);
	cl_ulong local = 0;
	cl->clGetKernelWorkGroupInfo(k->kernel.native, cl_device, CL_KERNEL_LOCAL_MEM_SIZE, sizeof local, &local, NULL);
	const size_t *group = k->kernel.required;
	*p = (ze_kernel_properties_t){
		.stype = p->stype, .numKernelArgs = k->kernel.count, .localMemSize = local, .maxSubgroupSize = 16, .maxNumSubgroups = MAX_GROUP / 16,
		.requiredGroupSizeX = group[0], .requiredGroupSizeY = group[1], .requiredGroupSizeZ = group[2],
	};
	return ZE_RESULT_SUCCESS;
}

static ze_result_t KernelSetGroupSize(ze_kernel_handle_t h, uint32_t x, uint32_t y, uint32_t z) {
	CALL_ON(h);
	OBJECT(k, h, KERNEL);
	size_t group[3] = {x, y, z}, items = group[0] * y * z;
	if (!items || items > MAX_GROUP || (*k->kernel.required && memcmp(group, k->kernel.required, sizeof group)))
		return ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION;
	memcpy(k->kernel.group, group, sizeof group);
	return ZE_RESULT_SUCCESS;
}

static ze_result_t KernelSetArgumentValue(ze_kernel_handle_t h, uint32_t index, size_t size, const void *value) {
	CALL_ON(h);
	OBJECT(k, h, KERNEL);
	if (index >= k->kernel.count) return ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX;
	argument *arg = &k->kernel.args[index];
	free(arg->value);
	*arg = (argument){true, size, value ? memcpy(malloc(size), value, size) : NULL};
	return ZE_RESULT_SUCCESS;
}
