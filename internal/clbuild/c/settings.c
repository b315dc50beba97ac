/* The variables, and the trace. */

#include "loader.h"
#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A set-uid program finds none, since its caller must not choose code. */
const char *setting(const char *name)
{
	const char *value = secure_getenv(name);
	return value ? value + strspn(value, " \t\r\n") : "";
}

static size_t without_final_space(const char *text, size_t length)
{
	while (length && isspace((unsigned char)text[length - 1]))
		length--;
	return length;
}

bool setting_on(const char *name)
{
	static const char *const off[] = {"", "0", "f", "false", "no", "off"};
	const char *value = setting(name);
	size_t length = without_final_space(value, strlen(value));
	for (size_t i = 0; i < sizeof off / sizeof *off; i++)
		if (length == strlen(off[i]) && strncasecmp(value, off[i], length) == 0)
			return false;
	return true;
}

bool next_entry(const char **list, char *entry, size_t size)
{
	while (**list) {
		const char *start = *list;
		size_t length = strcspn(start, ":");
		*list += length + (start[length] == ':');
		if (!start[length])
			length = without_final_space(start, length);
		if (length >= size) {
			trace("%.40s...: skipped: the path is too long", start);
		} else if (length) {
			memcpy(entry, start, length);
			entry[length] = '\0';
			return true;
		}
	}
	return false;
}

void trace(const char *format, ...)
{
	if (!setting_on("OCL_ICD_ENABLE_TRACE"))
		return;
	char line[2048];
	va_list args;
	va_start(args, format);
	(void)vsnprintf(line, sizeof line, format, args);
	va_end(args);
	(void)fprintf(stderr, "gantry: libOpenCL: %s\n", line);
}

bool skip(const char *name, const char *source, const char *reason, ...)
{
	char text[1024];
	va_list args;
	va_start(args, reason);
	(void)vsnprintf(text, sizeof text, reason, args);
	va_end(args);
	trace("%.400s (from %.400s): skipped: %s", name, source, text);
	return false;
}
