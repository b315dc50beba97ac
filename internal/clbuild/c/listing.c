/* Vendor and layer files, however an editor has saved them. */

#include "loader.h"
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_FILE = 64 << 10 };

static size_t put_utf8(unsigned char *out, uint32_t c)
{
	static const unsigned char lead[] = {0, 0xC0, 0xE0, 0xF0};
	size_t more = (size_t)(c >= 0x80) + (c >= 0x800) + (c >= 0x10000);
	for (size_t i = more; i > 0; i--, c >>= 6)
		out[i] = 0x80 | (c & 0x3F);
	out[0] = lead[more] | c;
	return more + 1;
}

/* decode follows a byte order mark, and drops it. It needs twice the room. */
static size_t decode(unsigned char *out, const unsigned char *in, size_t size)
{
	bool big = size >= 2 && in[0] == 0xFE && in[1] == 0xFF;
	if (!big && (size < 2 || in[0] != 0xFF || in[1] != 0xFE)) {
		size_t mark = size >= 3 && memcmp(in, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
		memcpy(out, in + mark, size - mark);
		return size - mark;
	}
	size_t length = 0;
	uint32_t high = 0;
	for (size_t i = 2; i + 1 < size; i += 2) {
		uint32_t unit = (uint32_t)in[i + !big] << 8 | in[i + big];
		if (unit >> 10 == 0xD800 >> 10)
			high = 0x10000 + ((unit & 0x3FF) << 10);
		else
			length += put_utf8(out + length, unit >> 10 == 0xDC00 >> 10 ? high | (unit & 0x3FF) : unit);
	}
	return length;
}

static bool is_blank(unsigned char c)
{
	return c == '\0' || c == ' ' || (c >= '\t' && c <= '\r');
}

/* first_line finds the first line that is neither blank nor a comment, and returns its length. */
static size_t first_line(unsigned char **text, const unsigned char *end)
{
	for (unsigned char *at = *text; at < end; at++) {
		if (is_blank(*at))
			continue;
		*text = at;
		while (at < end && *at != '\n' && *at != '\r')
			at++;
		if (**text == '#')
			continue;
		while (is_blank(at[-1]))
			at--;
		return (size_t)(at - *text);
	}
	return 0;
}

static bool parse(const char *path, const char *noun, unsigned char *data, size_t size, visitor *visit)
{
	unsigned char *line = data + size;
	const unsigned char *end = line + decode(line, data, size);
	size_t length = first_line(&line, end);
	if (!length)
		return skip(path, path, "the %s file is empty; it should hold a library's name", noun);
	for (size_t i = 0; i < length; i++)
		if (line[i] < ' ' || line[i] == 0x7F)
			return skip(path, path, "the %s file is not text; it should hold only a library's name", noun);
	line[length] = '\0';
	visit((const char *)line, path);
	return true;
}

static bool is_readable(const char *path, const char *noun, struct stat *info)
{
	if (stat(path, info) != 0) {
		int reason = errno;
		char target[PATH_MAX] = "";
		if (reason == ENOENT && readlink(path, target, sizeof target - 1) > 0)
			return skip(path, path, "the %s file is a dangling link to %s; reinstall its driver, or remove it", noun, target);
		return skip(path, path, "cannot read the %s file: %s", noun, strerror(reason));
	}
	if (!S_ISREG(info->st_mode)) /* reading a pipe would block */
		return skip(path, path, "the %s file is not a regular file", noun);
	if (info->st_size > MAX_FILE)
		return skip(path, path, "the %s file has %lld bytes; it should hold only a library's name", noun, (long long)info->st_size);
	return true;
}

void read_listing(const char *path, const char *noun, visitor *visit)
{
	struct stat info;
	if (!is_readable(path, noun, &info))
		return;
	unsigned char *data = calloc((size_t)info.st_size + 2, 3); /* the bytes, then their decoding */
	int fd = data ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	ssize_t size = fd < 0 ? -1 : read(fd, data, (size_t)info.st_size);
	if (size < 0)
		skip(path, path, "cannot read the %s file: %s", noun, strerror(errno));
	if (fd >= 0)
		close(fd);
	if (size >= 0)
		parse(path, noun, data, (size_t)size, visit);
	free(data);
}
