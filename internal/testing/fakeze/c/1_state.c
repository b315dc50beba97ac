// The objects, the settings, and the checks that every call makes. No call holds
// the lock while it waits or compiles.

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <elf.h>
#include <level_zero/ze_ddi.h>
#include <stdatomic.h>

// These are in the order of the Go constants.
enum { DEVICES = OWN_SETTINGS, OUTDATED, OLD_START, OLD_STARTS, NO_EXTENSIONS, FLOAT_ADDITIONS };

__attribute__((constructor)) static void set_defaults(void) { settings[DEVICES] = 2, settings[FAIL_WITH] = ZE_RESULT_ERROR_UNKNOWN; }

typedef enum { FREE, DRIVER, DEVICE, CONTEXT, LIST, POOL, EVENT, MEMORY, MODULE, LOG, KERNEL } kind;
static const char *kind_names[MAX_KINDS] = {"", "driver", "device", "context", "list", "pool", "event", "memory", "module", "log", "kernel"};

enum { MAX_ARGS = 64, MAX_USES = MAX_ARGS + 8, MAX_EVENTS = 256, MAX_OBJECTS = 1 << 15 };

typedef struct object object;
typedef struct command command;

typedef struct {
	bool set;
	size_t size;
	void *value; // a copy, or null
} argument;

struct object {
	kind kind;
	object *parent, *context, *device;
	int children, users; // the live objects made from it, and the queued commands that need it
	union {
		struct {
			bool immediate, in_order, fenced, closing;
			uint32_t ordinal;
			struct ring *ring;
			command *first, *last;
			pthread_t thread;
			cl_command_queue queue;
		} list;
		struct {
			uint32_t flags, count;
			uint64_t taken[MAX_EVENTS / 64];
		} pool;
		struct {
			uint32_t index;
			bool signalled, promised, reaches_host;
		} event;
		struct {
			char *start;
			size_t size;
			ze_memory_type_t type;
			object *next;
		} memory;
		struct build *build; // of a module
		char *log;
		struct {
			cl_kernel native;
			char *name;
			uint32_t count;
			size_t group[3], required[3];
			argument *args;
		} kernel;
	};
};

// A handle is a slot's address. Slots are reused in turn, so stale handles show.
enum { FIRST_DEVICE = 1, MAX_DEVICES = 3 };
static object objects[MAX_OBJECTS] = {{.kind = DRIVER}, {.kind = DEVICE}, {.kind = DEVICE}, {.kind = DEVICE}};
static atomic_int callers[MAX_OBJECTS];

#define VIOLATE(...) violate(ZE_RESULT_ERROR_INVALID_ARGUMENT, __VA_ARGS__)

static long slot_of(const void *handle) {
	uintptr_t offset = (uintptr_t)handle - (uintptr_t)objects;
	return offset < sizeof objects && offset % sizeof *objects == 0 ? (long)(offset / sizeof *objects) : -1;
}

static object *find(const void *handle, kind kind) {
	long slot = slot_of(handle);
	return slot >= 0 && objects[slot].kind == kind ? &objects[slot] : NULL;
}

static void *make(kind kind, object *parent, object *device) {
	static int next;
	for (int tries = 0; tries < MAX_OBJECTS; tries++) {
		object *o = &objects[next = (next + 1) % MAX_OBJECTS];
		if (o->kind != FREE) continue;
		memset(o, 0, sizeof *o);
		o->kind = kind, o->parent = parent, o->device = device;
		o->context = kind == CONTEXT ? o : parent->context;
		parent->children++, live[kind]++;
		return o;
	}
	abort();
}

// unmake refuses an object that something still needs.
static ze_result_t unmake(object *o) {
	if (o->users) return VIOLATE("queued work still uses the %s", kind_names[o->kind]);
	if (o->children) return VIOLATE("the %s still has %d objects", kind_names[o->kind], o->children);
	o->parent->children--, live[o->kind]--;
	o->kind = FREE;
	return ZE_RESULT_SUCCESS;
}

// A visit is one call. It may claim a handle that takes one thread at a time.
typedef struct {
	long slot;
	ze_result_t injected;
} visit;

static visit enter(const char *call, const void *claimed) {
	visit v = {slot_of(claimed), ZE_RESULT_SUCCESS};
	bool crowded = v.slot >= 0 && atomic_fetch_add(&callers[v.slot], 1) > 0;
	v.injected = begin_call(call);
	if (crowded) VIOLATE("another thread is in a call on the same handle");
	return v;
}

static void leave(visit *v) {
	if (v->slot >= 0) atomic_fetch_sub(&callers[v->slot], 1);
	pthread_mutex_unlock(&lock);
}

// A call that destroys begins with VISIT and ends by returning v.injected.
#define VISIT(claimed) __attribute__((cleanup(leave))) visit v = enter(__func__, claimed)
#define CALL_ON(claimed) VISIT(claimed); TRY(v.injected)
#define CALL CALL_ON(NULL)
#define REQUIRE(condition, ...) do { if (!(condition)) return VIOLATE(__VA_ARGS__); } while (0)
#define OBJECT(name, handle, kind) object *name = find(handle, kind); REQUIRE(name, "%p is no live %s", (void *)(handle), kind_names[kind])
#define TYPED(p, type) REQUIRE((p)->stype == ZE_STRUCTURE_TYPE_##type && !(p)->pNext, "the struct is no plain " #type)

// room answers the count of an enumeration, and returns how many elements to fill.
static uint32_t room(uint32_t *count, const void *array, uint32_t have) {
	bool asking = *count == 0 || !array;
	if (*count == 0 || *count > have) *count = have;
	return asking ? 0 : *count;
}
