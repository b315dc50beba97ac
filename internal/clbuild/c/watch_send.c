/* The connection to gantry exec: one for each process. If the command has gone,
 * the program goes on unwatched. */

#include "watch.h"
#include <errno.h>
#include <execinfo.h>
#include <limits.h>
#include <link.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum { MAX_FRAMES = 16, MAX_MESSAGE = 2 * PATH_MAX };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct sockaddr_un address = {.sun_family = AF_UNIX};
static int channel = -1;
static ino_t identity; /* of the channel's socket */
static bool tried;
static atomic_ullong modules_told; /* the linker's count of loads, when they were last sent */

void lock(void)
{
	pthread_mutex_lock(&mutex);
}

void unlock(void)
{
	pthread_mutex_unlock(&mutex);
}

static ino_t socket_at(int descriptor)
{
	struct stat info;
	return fstat(descriptor, &info) == 0 && S_ISSOCK(info.st_mode) ? info.st_ino : 0;
}

/* A program may close every descriptor, as daemons do, and use the number again. */
static bool was_taken(void)
{
	return channel >= 0 && socket_at(channel) != identity;
}

static void hang_up(void)
{
	if (channel >= 0 && !was_taken())
		close(channel);
	channel = -1;
}

static void transmit(struct message message, void *const *frames, const char *const *texts)
{
	static char packet[MAX_MESSAGE];
	size_t size = sizeof message;
	for (size_t i = 0; i < message.frames; i++, size += sizeof(uint64_t))
		memcpy(packet + size, &(uint64_t){(uintptr_t)frames[i]}, sizeof(uint64_t));
	for (; texts && *texts && size < sizeof packet; texts++) {
		size_t length = strnlen(*texts, sizeof packet - size - 1);
		memcpy(packet + size, *texts, length);
		packet[size + length] = '\0';
		size += length + 1;
		message.text_size += (uint32_t)length + 1;
	}
	memcpy(packet, &message, sizeof message);
	for (size_t sent = 0; sent < size && channel >= 0;) {
		ssize_t n = send(channel, packet + sent, size - sent, MSG_NOSIGNAL);
		if (n >= 0)
			sent += (size_t)n;
		else if (errno != EINTR)
			hang_up();
	}
}

static void dial(void)
{
	tried = true;
	channel = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	identity = channel >= 0 ? socket_at(channel) : 0;
	while (channel >= 0 && connect(channel, (const struct sockaddr *)&address, sizeof address) != 0)
		if (errno != EINTR)
			hang_up();
	transmit((struct message){.kind = PROCESS, .thread = getpid()}, NULL, (const char *[]){program_invocation_short_name, NULL});
}

static void deliver(struct message message, void *const *frames, const char *const *texts)
{
	int saved = errno, cancel = 0;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
	lock();
	if (was_taken()) {
		tried = false;
		modules_told = 0;
	}
	if (!tried)
		dial();
	transmit(message, frames, texts);
	unlock();
	pthread_setcancelstate(cancel, NULL);
	errno = saved;
}

void post(struct message message, const char *const *texts)
{
	deliver(message, NULL, texts);
}

/* tell_module sends where a library's code is, unless nothing was loaded since the last time. */
static int tell_module(struct dl_phdr_info *module, size_t size, void *loads)
{
	(void)size;
	*(unsigned long long *)loads = module->dlpi_adds;
	if (module->dlpi_adds == modules_told)
		return 1;
	char path[PATH_MAX];
	if (!realpath(module->dlpi_name[0] ? module->dlpi_name : "/proc/self/exe", path))
		return 0;
	for (const ElfW(Phdr) *segment = module->dlpi_phdr; segment < module->dlpi_phdr + module->dlpi_phnum; segment++) {
		uint64_t start = module->dlpi_addr + segment->p_vaddr;
		if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X))
			post((struct message){.kind = MODULE, .handle = module->dlpi_addr, .start = start, .end = start + segment->p_memsz},
			     (const char *[]){path, NULL});
	}
	return 0;
}

void post_with_stack(struct message message, const char *const *texts)
{
	unsigned long long loads = 0;
	dl_iterate_phdr(tell_module, &loads);
	modules_told = loads;
	void *frames[MAX_FRAMES];
	message.frames = (uint16_t)backtrace(frames, MAX_FRAMES);
	deliver(message, frames, texts);
}

/* A child has a connection of its own, and none of its parent's work. */
static void after_fork(void)
{
	hang_up();
	tried = false;
	modules_told = 0;
	forget_work();
	unlock();
}

bool open_channel(void)
{
	const char *path = secure_getenv("GANTRY_EXEC_SOCKET");
	if (!path || !path[0] || strlen(path) >= sizeof address.sun_path)
		return false;
	if (!address.sun_path[0]) {
		memcpy(address.sun_path, path, strlen(path) + 1);
		pthread_atfork(lock, unlock, after_fork);
	}
	return true;
}
