// The driver, its devices, contexts and memory.

enum { DISCRETE, INTEGRATED, NPU };
enum { COPY_GROUP, COMPUTE_GROUP, GROUPS, QUEUES = 2, MAX_GROUP = 256, LOCAL_MEMORY = 64 << 10, CLOCK_HERTZ = 19200000 };
static const uint64_t max_alloc[MAX_DEVICES] = {[DISCRETE] = 8UL << 30, [INTEGRATED] = 1UL << 30};

static long model(const object *device) { return device - &objects[FIRST_DEVICE]; }

static ze_result_t Init(ze_init_flags_t) { return ZE_RESULT_SUCCESS; }

static ze_result_t list_drivers(uint32_t *count, ze_driver_handle_t *drivers) {
	if (room(count, drivers, 1)) *drivers = (void *)objects;
	return ZE_RESULT_SUCCESS;
}

static ze_result_t DriverGet(uint32_t *count, ze_driver_handle_t *drivers) {
	fake_set(OLD_STARTS, fake_get(OLD_STARTS) + 1);
	return list_drivers(count, drivers);
}

static ze_result_t InitDrivers(uint32_t *count, ze_driver_handle_t *drivers, ze_init_driver_type_desc_t *desc) {
	TYPED(desc, INIT_DRIVER_TYPE_DESC);
	return fake_get(OLD_START) ? ZE_RESULT_ERROR_UNSUPPORTED_FEATURE : list_drivers(count, drivers);
}

static ze_result_t DriverGetApiVersion(ze_driver_handle_t, ze_api_version_t *version) {
	*version = ZE_API_VERSION_1_9;
	return ZE_RESULT_SUCCESS;
}

static ze_result_t DriverGetExtensionProperties(ze_driver_handle_t, uint32_t *count, ze_driver_extension_properties_t *p) {
	if (room(count, p, !fake_get(NO_EXTENSIONS))) *p = (ze_driver_extension_properties_t){ZE_FLOAT_ATOMICS_EXT_NAME, ZE_FLOAT_ATOMICS_EXT_VERSION_1_0};
	return ZE_RESULT_SUCCESS;
}

static ze_result_t DriverGetProperties(ze_driver_handle_t h, ze_driver_properties_t *p) {
	CALL;
	OBJECT(driver, h, DRIVER);
	REQUIRE(p->stype == ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES, "the struct has the wrong type"); // the loader chains another
	p->driverVersion = 0x1030001;
	return ZE_RESULT_SUCCESS;
}

static ze_result_t DeviceGet(ze_driver_handle_t h, uint32_t *count, ze_device_handle_t *devices) {
	CALL;
	OBJECT(driver, h, DRIVER);
	for (uint32_t i = 0, n = room(count, devices, settings[DEVICES]); i < n; i++) devices[i] = (void *)&objects[FIRST_DEVICE + i];
	return ZE_RESULT_SUCCESS;
}

static ze_result_t DeviceGetProperties(ze_device_handle_t h, ze_device_properties_t *p) {
	CALL;
	OBJECT(d, h, DEVICE);
	bool in_hertz = p->stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2;
	if (!in_hertz) TYPED(p, DEVICE_PROPERTIES);
	*p = (ze_device_properties_t){
		.stype = p->stype, .type = model(d) == NPU ? ZE_DEVICE_TYPE_VPU : ZE_DEVICE_TYPE_GPU, .vendorId = 0x8086,
		.flags = model(d) == DISCRETE ? 0 : ZE_DEVICE_PROPERTY_FLAG_INTEGRATED, .maxMemAllocSize = max_alloc[model(d)],
		.numThreadsPerEU = 7, .physicalEUSimdWidth = 8, .numEUsPerSubslice = 16, .numSubslicesPerSlice = 3, .numSlices = 2,
		.timerResolution = in_hertz ? CLOCK_HERTZ : 1000000000 / CLOCK_HERTZ, .timestampValidBits = 32,
	};
	snprintf(p->name, sizeof p->name, "Test device %ld", model(d));
	return ZE_RESULT_SUCCESS;
}

static ze_result_t DeviceGetComputeProperties(ze_device_handle_t h, ze_device_compute_properties_t *p) {
	CALL;
	OBJECT(d, h, DEVICE);
	TYPED(p, DEVICE_COMPUTE_PROPERTIES);
	*p = (ze_device_compute_properties_t){
		.stype = p->stype, .maxTotalGroupSize = MAX_GROUP, .maxSharedLocalMemory = LOCAL_MEMORY,
		.maxGroupSizeX = MAX_GROUP, .maxGroupSizeY = MAX_GROUP, .maxGroupSizeZ = MAX_GROUP / 4,
		.maxGroupCountX = UINT32_MAX, .maxGroupCountY = UINT32_MAX, .maxGroupCountZ = UINT16_MAX,
		.numSubGroupSizes = model(d) == INTEGRATED ? 2 : 0, .subGroupSizes = {8, 16},
	};
	return ZE_RESULT_SUCCESS;
}

static ze_result_t DeviceGetModuleProperties(ze_device_handle_t h, ze_device_module_properties_t *p) {
	CALL;
	OBJECT(d, h, DEVICE);
	REQUIRE(p->stype == ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES, "the struct has the wrong type");
	ze_float_atomic_ext_properties_t *atomics = p->pNext;
	if (atomics) {
		REQUIRE(!settings[NO_EXTENSIONS], "the driver lists no extension");
		TYPED(atomics, FLOAT_ATOMIC_EXT_PROPERTIES);
		uint32_t global = model(d) == DISCRETE ? ZE_DEVICE_FP_ATOMIC_EXT_FLAG_GLOBAL_ADD : 0;
		atomics->fp16Flags = 0, atomics->fp32Flags = global | ZE_DEVICE_FP_ATOMIC_EXT_FLAG_LOCAL_ADD, atomics->fp64Flags = global;
	}
	*p = (ze_device_module_properties_t){
		.stype = p->stype, .pNext = atomics, .spirvVersionSupported = ZE_MAKE_VERSION(1, 4), .maxArgumentsSize = 2048,
		.fp32flags = model(d) == DISCRETE ? ZE_DEVICE_FP_FLAG_ROUNDED_DIVIDE_SQRT | ZE_DEVICE_FP_FLAG_DENORM : 0,
		.flags = ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS | (model(d) == DISCRETE ? ZE_DEVICE_MODULE_FLAG_FP64 : 0),
	};
	return ZE_RESULT_SUCCESS;
}

static ze_result_t DeviceGetMemoryProperties(ze_device_handle_t h, uint32_t *count, ze_device_memory_properties_t *p) {
	CALL;
	OBJECT(d, h, DEVICE);
	if (!room(count, p, 1)) return ZE_RESULT_SUCCESS;
	TYPED(p, DEVICE_MEMORY_PROPERTIES);
	*p = (ze_device_memory_properties_t){.stype = p->stype, .totalSize = 2 * max_alloc[model(d)]};
	return ZE_RESULT_SUCCESS;
}

static ze_result_t DeviceGetCommandQueueGroupProperties(ze_device_handle_t h, uint32_t *count, ze_command_queue_group_properties_t *p) {
	CALL;
	OBJECT(d, h, DEVICE);
	for (uint32_t i = 0, n = room(count, p, GROUPS); i < n; i++) {
		TYPED(&p[i], COMMAND_QUEUE_GROUP_PROPERTIES);
		p[i].flags = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY | (i == COMPUTE_GROUP ? ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE : 0);
		p[i].maxMemoryFillPatternSize = 4, p[i].numQueues = QUEUES;
	}
	return ZE_RESULT_SUCCESS;
}

static ze_result_t ContextCreate(ze_driver_handle_t h, const ze_context_desc_t *desc, ze_context_handle_t *made) {
	CALL;
	OBJECT(driver, h, DRIVER);
	TYPED(desc, CONTEXT_DESC);
	*made = make(CONTEXT, driver, NULL);
	return ZE_RESULT_SUCCESS;
}

static ze_result_t ContextDestroy(ze_context_handle_t h) {
	VISIT(h);
	OBJECT(c, h, CONTEXT);
	return unmake(c) ?: v.injected;
}

static ze_result_t ContextGetStatus(ze_context_handle_t h) {
	CALL;
	OBJECT(c, h, CONTEXT);
	return ZE_RESULT_SUCCESS;
}

static object *allocations;

// holder returns the context's allocation that has the whole range, or null.
static object *holder(const object *context, const void *start, size_t size) {
	for (object *m = allocations; m; m = m->memory.next) {
		uintptr_t offset = (uintptr_t)start - (uintptr_t)m->memory.start;
		if (m->context == context && offset < m->memory.size && size <= m->memory.size - offset) return m;
	}
	return NULL;
}

static ze_result_t allocate(object *context, object *device, size_t size, size_t alignment, void **start) {
	REQUIRE(alignment <= 4096, "the alignment is %zu", alignment);
	if (size > max_alloc[device ? model(device) : DISCRETE]) return ZE_RESULT_ERROR_UNSUPPORTED_SIZE;
	*start = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (*start == MAP_FAILED) return ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
	memset(*start, 0xa5, size < 4096 ? size : 4096); // no zeros are promised
	object *m = make(MEMORY, context, device);
	m->memory.start = *start, m->memory.size = size, m->memory.type = device ? ZE_MEMORY_TYPE_DEVICE : ZE_MEMORY_TYPE_HOST;
	m->memory.next = allocations, allocations = m;
	return ZE_RESULT_SUCCESS;
}

static ze_result_t MemAllocDevice(ze_context_handle_t h, const ze_device_mem_alloc_desc_t *desc, size_t size, size_t alignment, ze_device_handle_t on, void **start) {
	CALL;
	OBJECT(c, h, CONTEXT);
	OBJECT(d, on, DEVICE);
	TYPED(desc, DEVICE_MEM_ALLOC_DESC);
	REQUIRE(desc->ordinal == 0, "the device has no memory %u", desc->ordinal);
	return allocate(c, d, size, alignment, start);
}

static ze_result_t MemAllocHost(ze_context_handle_t h, const ze_host_mem_alloc_desc_t *desc, size_t size, size_t alignment, void **start) {
	CALL;
	OBJECT(c, h, CONTEXT);
	TYPED(desc, HOST_MEM_ALLOC_DESC);
	return allocate(c, NULL, size, alignment, start);
}

static ze_result_t ContextMakeMemoryResident(ze_context_handle_t h, ze_device_handle_t on, void *start, size_t size) {
	CALL;
	object *m = holder((object *)h, start, size);
	REQUIRE(m && m->device == (object *)on, "the range is not in the device's memory");
	return ZE_RESULT_SUCCESS;
}

static ze_result_t MemFree(ze_context_handle_t h, void *start) {
	VISIT(NULL);
	object *m = holder((object *)h, start, 1), **link = &allocations;
	REQUIRE(m && m->memory.start == start, "no allocation of the context starts at %p", start);
	TRY(unmake(m));
	while (*link != m) link = &(*link)->memory.next;
	*link = m->memory.next;
	munmap(start, m->memory.size);
	return v.injected;
}

static ze_result_t MemGetAllocProperties(ze_context_handle_t h, const void *at, ze_memory_allocation_properties_t *p, ze_device_handle_t *on) {
	CALL;
	OBJECT(c, h, CONTEXT);
	TYPED(p, MEMORY_ALLOCATION_PROPERTIES);
	object *m = holder(c, at, 1);
	*p = (ze_memory_allocation_properties_t){.stype = p->stype, .type = m ? m->memory.type : ZE_MEMORY_TYPE_UNKNOWN, .pageSize = 4096};
	if (m && on) *on = (void *)m->device;
	return ZE_RESULT_SUCCESS;
}

static ze_result_t MemGetAddressRange(ze_context_handle_t h, const void *at, void **start, size_t *size) {
	CALL;
	object *m = holder((object *)h, at, 1);
	REQUIRE(m, "%p is not in the context's memory", at);
	*start = m->memory.start, *size = m->memory.size;
	return ZE_RESULT_SUCCESS;
}
