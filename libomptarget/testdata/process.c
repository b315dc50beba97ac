// Registration, exit and fork. PLUGINS is a folder with 0.so to 3.so, from plugin.c.
#include "check.h"
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __AMDGPU__
#pragma omp begin declare target
volatile int alive;
__attribute__((constructor)) void construct(void) { alive = 1; }
__attribute__((destructor)) void destruct(void) { alive = 0; }
#pragma omp end declare target
#endif

static int on_device(void) {
	int host = 1;
#pragma omp target map(from : host)
	host = omp_is_initial_device();
	return !host;
}

static void *cycle(void *which) {
	char path[4096];
	snprintf(path, sizeof path, "%s/%d.so", getenv("PLUGINS"), (int)(intptr_t)which);
	for (int i = 0; i < 10; i++) {
		void *library = dlopen(path, RTLD_NOW);
		CHECK(library);
		int (*count)(void) = dlsym(library, "count"), first = getenv("PLUGIN_EARLY") ? 2 : 1;
		CHECK(count() == first && on_device() && count() == first + 1);
		CHECK(!dlclose(library));
	}
	return NULL;
}

static void reloads(void) { cycle(0); }

static void races(void) {
	pthread_t all[4];
	for (intptr_t i = 0; i < 4; i++) CHECK(!pthread_create(all + i, NULL, cycle, (void *)i));
	CHECK(on_device());
	for (int i = 0; i < 4; i++) CHECK(!pthread_join(all[i], NULL));
}

static void in_child(int want) {
	int status;
	fflush(NULL);
	if (!fork()) exit(on_device() != want);
	CHECK(wait(&status) > 0 && status == 0);
}

static void forks(void) {
	in_child(1);
	CHECK(on_device());
	in_child(0);
	CHECK(on_device());
}

static void *for_ever(void *unused) {
	for (;;) on_device();
}

static void exits_while_busy(void) {
	pthread_t thread;
	CHECK(on_device() && !pthread_create(&thread, NULL, for_ever, NULL) && on_device());
}

static void *outlive(void *main_thread) {
	CHECK(!pthread_join(*(pthread_t *)main_thread, NULL));
	usleep(200000); // time for a wrong exit
	CHECK(on_device());
	puts("the last thread has ended");
	return NULL;
}

static void say_exit(void) { puts("the handlers of exit have run"); }

static void main_ends_first(void) {
	static pthread_t self, other;
	self = pthread_self();
	CHECK(!atexit(say_exit) && !pthread_create(&other, NULL, outlive, &self));
	CHECK(getenv("OFFLOAD_LATE") || on_device());
	pthread_exit(NULL);
}

static int *kept;

static void fetch_kept(void) {
	int value = 0;
	CHECK(!omp_target_memcpy(&value, kept, sizeof value, 0, 0, omp_get_initial_device(), 0));
	printf("read %d at exit\n", value);
}

// The handler is older than the device, as a static object's destructor is.
static void copies_at_exit(void) {
	CHECK(!atexit(fetch_kept) && omp_get_num_devices() > 0 && (kept = omp_target_alloc(sizeof *kept, 0)));
	CHECK(!omp_target_memcpy(kept, &(int){42}, sizeof *kept, 0, 0, 0, omp_get_initial_device()));
}

static void where(void) {
	int device = on_device();
	printf("on the %s, of %d devices\n", device ? "device" : "host", omp_get_num_devices());
}

static void sets_variables(void) {
	CHECK(!setenv("LIBOMPTARGET_INFO", "16", 1) && !unsetenv("GANTRY_LAYERS") && on_device());
}

static void has_a_child(void) { CHECK(on_device() && system("exit 0") == 0); }

// A library that the vendor's driver loaded while it started.
static void finds_the_drivers_library(void) {
	omp_get_num_devices();
	void *library = dlopen(getenv("DRIVER_LOADS"), RTLD_NOW | RTLD_NOLOAD);
	CHECK(library);
	printf("the driver's library counted %d\n", ((int (*)(void))dlsym(library, "count"))());
	on_device();
}

// Only the host's variant names threads, so the device's code lacks the first of the host's arguments.
static void bad_variants(void) {
	int threads = 2, a[4];
#pragma omp target map(threads, a)
	{
#pragma omp metadirective when(device = {kind(nohost)} : nothing) default(parallel for num_threads(threads))
		for (int i = 0; i < 4; i++) a[i] = i;
	}
}

static void variants_that_agree(void) {
	int threads = 2, a[4];
#pragma omp target map(threads, a)
	{
		(void)threads;
#pragma omp metadirective when(device = {kind(nohost)} : nothing) default(parallel for num_threads(threads))
		for (int i = 0; i < 4; i++) a[i] = i;
	}
}

MAIN(CASE(reloads), CASE(races), CASE(forks), CASE(exits_while_busy), CASE(where), CASE(sets_variables), CASE(has_a_child),
     CASE(main_ends_first), CASE(copies_at_exit), CASE(finds_the_drivers_library), CASE(bad_variants),
     CASE(variants_that_agree))
