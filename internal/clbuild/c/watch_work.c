/* Times on the device. They are collected during the program's own calls: a
 * callback could come after the loader has gone. */

#include "watch.h"

enum { MAX_UNFINISHED = 16384, MAX_PROPERTIES = 64 };

struct work {
	cl_event event; /* a reference */
	uint64_t id, queued;
};

bool timing;
static struct work ring[MAX_UNFINISHED];
static size_t first, count;

void forget_work(void)
{
	count = 0;
}

static bool push(struct work work)
{
	lock();
	bool room = count < MAX_UNFINISHED;
	if (room)
		ring[(first + count++) % MAX_UNFINISHED] = work;
	unlock();
	return room;
}

/* pop returns how many there were. */
static size_t pop(struct work *work)
{
	lock();
	size_t before = count;
	if (count) {
		*work = ring[first];
		first = (first + 1) % MAX_UNFINISHED;
		count--;
	}
	unlock();
	return before;
}

static cl_ulong time_of(cl_event event, cl_profiling_info moment)
{
	cl_ulong time = 0;
	return next.clGetEventProfilingInfo(event, moment, sizeof time, &time, NULL) == CL_SUCCESS ? time : 0;
}

/* The device's clock is set against the host's at the moment of queueing. */
static void retire(struct work work, bool complete)
{
	struct message message = {.kind = WORK, .work = work.id};
	if (complete) {
		cl_ulong queued = time_of(work.event, CL_PROFILING_COMMAND_QUEUED);
		cl_ulong start = time_of(work.event, CL_PROFILING_COMMAND_START);
		cl_ulong stop = time_of(work.event, CL_PROFILING_COMMAND_END);
		if (start && stop >= start) {
			message.start = work.queued + (queued && start > queued ? start - queued : 0);
			message.end = message.start + (stop - start);
		}
	}
	post(message, NULL);
	next.clReleaseEvent(work.event);
}

/* collect looks at all work, or only until it meets some that has not ended. */
static void collect(bool all)
{
	struct work work;
	for (size_t left = pop(&work); left; left = left > 1 && pop(&work) ? left - 1 : 0) {
		cl_int status = CL_INVALID_EVENT;
		next.clGetEventInfo(work.event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
		if (status <= CL_COMPLETE || !push(work))
			retire(work, status == CL_COMPLETE);
		else if (!all)
			return;
	}
}

cl_event *event_for(struct call *call, cl_event *event)
{
	if (!timing)
		return event;
	return call->event = event ? event : &call->own_event;
}

void finish(struct call *call)
{
	if (call->work) {
		struct work work = {*call->event, call->work, call->start};
		if (call->event != &call->own_event)
			next.clRetainEvent(work.event);
		if (!push(work))
			retire(work, false);
	}
	if (timing && (call->work || call->waits))
		collect(call->waits);
}

static cl_command_queue announce(cl_command_queue queue, cl_device_id device)
{
	char name[256] = "";
	if (queue) {
		next.clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name - 1, name, NULL);
		post((struct message){.kind = QUEUE, .handle = (uintptr_t)queue}, (const char *[]){name, NULL});
	}
	return queue;
}

/* A queue that cannot be made with profiling is made as the program asked. */
cl_command_queue timed_clCreateCommandQueue(cl_context context, cl_device_id device, cl_command_queue_properties flags, cl_int *status)
{
	cl_command_queue queue = timing ? next.clCreateCommandQueue(context, device, flags | CL_QUEUE_PROFILING_ENABLE, status) : NULL;
	return announce(queue ? queue : next.clCreateCommandQueue(context, device, flags, status), device);
}

cl_command_queue timed_clCreateCommandQueueWithProperties(cl_context context, cl_device_id device, const cl_queue_properties *properties, cl_int *status)
{
	cl_queue_properties timed[MAX_PROPERTIES] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE};
	size_t length = 2;
	const cl_queue_properties *at = properties;
	for (; at && at[0] && length + 2 < MAX_PROPERTIES; at += 2) {
		if (at[0] == CL_QUEUE_PROPERTIES) {
			timed[1] |= at[1];
		} else {
			timed[length++] = at[0];
			timed[length++] = at[1];
		}
	}
	cl_command_queue queue = timing && !(at && at[0]) ? next.clCreateCommandQueueWithProperties(context, device, timed, status) : NULL;
	return announce(queue ? queue : next.clCreateCommandQueueWithProperties(context, device, properties, status), device);
}
