/* Starting and stopping. A thread that wins the change from a resting state does
 * the work alone. There is no mutex for a driver's call back, or a forked child,
 * to find locked. */

#include "loader.h"
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

/* How long a thread waits for another's start or stop. The other may need a lock
 * that this one holds, as inside a constructor that dlopen runs. */
#ifndef PATIENCE_MS
#define PATIENCE_MS 30000
#endif

enum state { FRESH, RUNNING, STOPPED, GONE, BUSY };

const table *_Atomic front = &starting;
static _Atomic enum state state = FRESH;

/* Who is at work while the state is BUSY. */
static _Atomic pthread_t worker;
static _Atomic pid_t worker_process;
static atomic_int worker_slack;

/* A driver may call the loader from a thread that it starts and waits for. Such
 * a thread must not wait, and the application's must. New threads inherit the
 * timer slack, so a few nanoseconds more on the worker's tell them apart. */
enum { SLACK_MARK = 7 };

static bool is_part_of_the_work(void)
{
	pid_t process = worker_process;
	int slack = worker_slack;
	return pthread_equal(worker, pthread_self()) || (slack && prctl(PR_GET_TIMERSLACK) == slack) ||
	       (process && process != getpid()); /* the worker was left behind by fork */
}

/* settled returns the state once it rests, or BUSY if this thread cannot wait for that. */
static enum state settled(void)
{
	enum state now = state;
	for (int waited = 0; now == BUSY && waited < PATIENCE_MS && !is_part_of_the_work(); waited++) {
		struct timespec pause = {.tv_nsec = 1000000};
		while (nanosleep(&pause, &pause) != 0 && errno == EINTR)
			continue;
		now = state;
	}
	return now;
}

static void start(void)
{
	if (setting_on("OCL_ICD_FORCE_LEGACY_TERMINATION"))
		pin();
	start_vendors();
	bool plain = publish_platforms();
	guard_exit();
	const table *outermost = start_layers();
	while (dlerror()) /* frees the text of the last failed look-up */
		continue;
	front = plain && outermost == &routing ? NULL : outermost;
}

/* Layers can still call down the chain while they stop. */
static void stop(bool unload)
{
	front = &refusing;
	stop_layers();
	for (struct library *library = libraries; library; library = library->earlier)
		library->in_use = false;
	withdraw_platforms();
	if (unload)
		close_libraries();
}

/* change reports false if another thread has changed the state first. */
static bool change(enum state from, enum state to, bool unload)
{
	if (!atomic_compare_exchange_strong(&state, &from, BUSY))
		return false;
	int cancel = 0, slack = prctl(PR_GET_TIMERSLACK);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
	worker = pthread_self();
	worker_process = getpid();
	if (slack > 0 && prctl(PR_SET_TIMERSLACK, (unsigned long)slack + SLACK_MARK) == 0)
		worker_slack = slack + SLACK_MARK;

	if (to == RUNNING) {
		front = &starting;
		start();
	} else {
		stop(unload);
	}

	if (atomic_exchange(&worker_slack, 0))
		prctl(PR_SET_TIMERSLACK, (unsigned long)slack);
	worker = 0;
	worker_process = 0;
	state = to;
	pthread_setcancelstate(cancel, NULL);
	return true;
}

const table *enter(void)
{
	for (;;) {
		enum state now = settled();
		const table *first = first_table();
		if (first != &starting)
			return first ? first : &routing;
		if (now == BUSY) /* routing serves handles, and lists all platforms or none */
			return &routing;
		change(FRESH, RUNNING, false);
	}
}

cl_int start_loader(void)
{
	enum state now = settled();
	while ((now == FRESH || now == STOPPED) && !change(now, RUNNING, false))
		now = settled();
	return now == BUSY || now == GONE ? CL_INVALID_OPERATION : CL_SUCCESS;
}

cl_int shut_loader_down(cl_bool unload)
{
	enum state now = settled();
	while (now != BUSY && now != GONE && !change(now, STOPPED, unload))
		now = settled();
	return now == BUSY ? CL_INVALID_OPERATION : CL_SUCCESS;
}

/* This runs at the last dlclose, and at exit after the application's handlers.
 * At exit, dlclose unmaps nothing, so threads that are still calling are safe. */
__attribute__((destructor)) static void unload_loader(void)
{
	enum state now = state;
	if (now != BUSY && !setting_on("OCL_ICD_FORCE_LEGACY_TERMINATION") && change(now, GONE, true))
		free_kept();
}
