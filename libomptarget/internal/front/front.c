// The front of Gantry's libomptarget, built once for each value of LLVM. It exports
// LLVM's names, notes registrations, and passes every other call to the engine, a Go
// library beside it. The engine is loaded at the first such call: Go starts threads,
// does not survive a fork, and can never be unloaded.

#include <dirent.h>
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "handlers.h"
#include "libomp.h"
#include "threads.h"

#define EXPORT __attribute__((visibility("default")))
#define ENGINE "libgantry-omp.so"

enum { PROTOCOL = 3 };

// Every parameter of every export is an integer or a pointer. The engine narrows them.
typedef intptr_t word;

// These mirror export and Frame in ../offload/calls.go.
struct export {
	const char *name;
	word handler; // the engine's to fill in
};
struct frame {
	struct export *export;
	word result, failed, args[13];
};

struct registration {
	void *descriptor;
	struct registration *next;
};

static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER; // guards queue; never held across a call
static struct registration *queue;                             // those that the engine has not seen, oldest first

static char engine_path[PATH_MAX + sizeof ENGINE];
static void (*engine)(struct frame *);
static atomic_bool started;       // Go may be in the process
static atomic_bool forked;        // and this is a child, where it cannot run
static atomic_bool behind = true; // the engine is not loaded, or queue is not empty

static _Noreturn void stop(void) {
	fflush(NULL);
	abort();
}

static _Noreturn void fail(const char *what, const char *why) {
	fprintf(stderr, "gantry omp: %s: %s\n", what, why);
	stop();
}

static word send(struct frame *f) {
	engine(f);
	if (f->failed) stop(); // here, so that a debugger shows the program's stack
	return f->result;
}

#define FRAME(name, ...) \
	static struct export export = {name, 0}; \
	struct frame frame = {&export, 0, 0, {__VA_ARGS__}}

// Starting a device and loading an image both call dlopen, and a constructor inside
// dlopen may need them. With a lock of our own, two threads could take the two in
// opposite orders. So the dynamic linker's own recursive lock is the only one: dlsym
// holds it while it runs the resolver of an indirect function.

static _Thread_local struct job {
	void (*run)(word);
	word arg;
} job;

static void (*resolve(void))(void) {
	struct job mine = job;
	job.run = NULL;
	if (mine.run) mine.run(mine.arg);
	return stop;
}

EXPORT void gantry_omp_linker_lock(void) __attribute__((ifunc("resolve")));

static void *self;

static void locked(void (*run)(word), word arg) {
	job = (struct job){run, arg};
	if (!dlsym(self, "gantry_omp_linker_lock")) fail("cannot take the dynamic linker's lock", dlerror());
}

static void resume(word task) {
	FRAME("resume", task);
	send(&frame);
}

static void resume_locked(word task) { locked(resume, task); }

static void exiting(void) {
	FRAME("exit", 0);
	if (!forked) send(&frame);
}

static void watch_exit(void) { atexit(exiting); }

static void crash(int number) {
	signal(number, SIG_DFL);
	raise(number);
}

// Go passes a fault in C code to the handler that was there before it. With none, it
// would print its own stacks and abort, and hide a crash in a region.
static void keep_crashes(void) {
	static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE};
	for (size_t i = 0; i < sizeof faults / sizeof *faults; i++) {
		struct sigaction now;
		if (sigaction(faults[i], NULL, &now) == 0 && now.sa_handler == SIG_DFL)
			sigaction(faults[i], &(struct sigaction){.sa_handler = crash, .sa_flags = SA_ONSTACK}, NULL);
	}
}

static void load_engine(void) {
	find_libomp();
	keep_crashes();
	// Go's threads inherit this mask, and so leave the program its signals.
	sigset_t all, before;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	started = true;
	void *library = dlopen(engine_path, RTLD_NOW | RTLD_LOCAL);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (!library || !(engine = (void (*)(struct frame *))dlsym(library, "gantry_omp_call")))
		fail(dlerror(), "run gantry libomptarget again, and keep its files together");
	FRAME("start", PROTOCOL, LLVM, (word)resume_locked, (word)watch_exit, (word)default_device, (word)wait_for_tasks,
	      (word)malloc, (word)free, (word)environ, (word)hold_handlers, (word)holds_handlers);
	send(&frame);
}

static void catch_up(word unused __attribute__((unused))) {
	if (!engine) load_engine();
	for (;;) {
		pthread_mutex_lock(&queue_lock);
		struct registration *r = queue;
		if (r) queue = r->next;
		else behind = false;
		pthread_mutex_unlock(&queue_lock);
		if (!r) return;
		FRAME("register", (word)r->descriptor);
		free(r);
		send(&frame);
	}
}

static void before_fork(void) { pthread_mutex_lock(&queue_lock); }
static void after_fork(void) { pthread_mutex_unlock(&queue_lock); }
static void in_child(void) {
	if (started) forked = behind = true;
	else watch_after_this_thread();
	after_fork();
}

__attribute__((constructor)) static void set_up(void) {
	// The path is resolved now, because the program may change its directory.
	Dl_info me;
	if (!dladdr((void *)set_up, &me) || !realpath(me.dli_fname, engine_path)) fail("libomptarget", "it cannot find its own file");
	strcpy(strrchr(engine_path, '/') + 1, ENGINE);
	self = dlopen(me.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
	if (pthread_key_create(&watch_key, start_watcher)) fail("libomptarget", "the process has no room for another pthread key");
	watch_after_this_thread();
	pthread_atfork(before_fork, after_fork, in_child);
}

// This runs after all the handlers of atexit, and the destructors of all that link us.
__attribute__((destructor)) static void end(void) {
	FRAME("end", 0);
	if (engine && !forked) send(&frame);
}

EXPORT word omp_target_is_present(word pointer, word device);

EXPORT void __tgt_register_lib(void *descriptor) {
	struct registration *r = calloc(1, sizeof *r), **link = &queue;
	if (!r) fail("cannot register a library", "out of memory");
	r->descriptor = descriptor;
	pthread_mutex_lock(&queue_lock);
	while (*link) link = &(*link)->next;
	*link = r;
	behind = true;
	pthread_mutex_unlock(&queue_lock);

	// libomp calls dlsym with its own lock held while it starts. If that were left to
	// the first region, a second one inside another thread's dlopen could deadlock with it.
	find_libomp();
	default_device();

	const char *early = getenv("GANTRY_OPENMP_EARLY");
	if (early && strcmp(early, "1") == 0) omp_target_is_present(0, 0); // which starts device 0
}

static void unregister(word descriptor) {
	FRAME("unregister", descriptor);
	send(&frame);
}

EXPORT void __tgt_unregister_lib(void *descriptor) {
	struct registration *r, **link = &queue;
	pthread_mutex_lock(&queue_lock);
	while ((r = *link) && r->descriptor != descriptor) link = &r->next;
	if (r) *link = r->next;
	pthread_mutex_unlock(&queue_lock);
	if (r) free(r);
	else if (started && !forked) locked(unregister, (word)descriptor);
}

// without_devices answers a forked child.
static word without_devices(word result) {
	static atomic_flag told = ATOMIC_FLAG_INIT;
	const char *why = "this process was forked after its parent had begun to offload; fork earlier, or exec";
	const char *policy = getenv("OMP_TARGET_OFFLOAD");
	if (policy && strcasecmp(policy, "mandatory") == 0) fail("OMP_TARGET_OFFLOAD is mandatory, but there is no device", why);
	if (!atomic_flag_test_and_set(&told)) fprintf(stderr, "gantry omp: regions run on the host, with the host's data: %s\n", why);
	return result;
}

static word forward(struct frame *f, word in_a_child) {
	if (behind) {
		if (forked) return without_devices(in_a_child);
		locked(catch_up, 0);
	}
	return send(f);
}

#define LIST1(T) T a
#define LIST2(T) LIST1(T), T b
#define LIST3(T) LIST2(T), T c
#define LIST4(T) LIST3(T), T d
#define LIST5(T) LIST4(T), T e
#define LIST6(T) LIST5(T), T f
#define LIST7(T) LIST6(T), T g
#define LIST8(T) LIST7(T), T h
#define LIST9(T) LIST8(T), T i
#define LIST10(T) LIST9(T), T j
#define LIST11(T) LIST10(T), T k
#define LIST12(T) LIST11(T), T l
#define LIST13(T) LIST12(T), T m

// FORWARD exports a function of n parameters, with what it returns in a forked child.
#define FORWARD(name, n, in_a_child) \
	EXPORT word name(LIST##n(word)) { \
		FRAME(#name, LIST##n()); \
		return forward(&frame, in_a_child); \
	}

// CONSTRUCT is FORWARD for a directive, whose second parameter is -1 for the default
// device. Asking libomp here saves the engine a call to C.
#define CONSTRUCT(name, n) \
	EXPORT word name(LIST##n(word)) { \
		if (b == -1) b = default_device(); \
		FRAME(#name, LIST##n()); \
		return forward(&frame, -1); \
	}

// GETTER is FORWARD for a routine that programs link from libomp, under its version.
// libomp passes it to the next library, which is not this one if that is preloaded.
#define GETTER(name, n) \
	FORWARD(name, n, 0) \
	EXPORT word first_##name(LIST##n(word)) { return name(LIST##n()); } \
	__asm__(".symver first_" #name ", " #name "@VERSION");

// NOTHING exports a function that has nothing to do here.
#define NOTHING(name) \
	EXPORT word name(void) { return 0; }

#define MISSING(name) \
	EXPORT void name(void) { fail(#name, "Gantry's libomptarget does not implement this function"); }

#include "exports.h"
