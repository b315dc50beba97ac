/* The extension functions that the loader itself provides. */

#include "loader.h"
#include <string.h>

static cl_int get_loader_info(cl_uint name, size_t room, void *value, size_t *size)
{
	/* From 1: the OpenCL version, and the loader's version, name and vendor. */
	static const char *const answers[] = {"OpenCL 3.1", "1.0.0", "Gantry OpenCL ICD Loader", "Gantry"};
	if (name < 1 || name > sizeof answers / sizeof *answers)
		return CL_INVALID_VALUE;
	size_t needed = strlen(answers[name - 1]) + 1;
	if (value && room < needed)
		return CL_INVALID_VALUE;
	if (value)
		memcpy(value, answers[name - 1], needed);
	if (size)
		*size = needed;
	return CL_SUCCESS;
}

/* These are found in every state, and finding them starts nothing. */
void *control_function(const char *name)
{
	if (!name)
		return NULL;
	if (strcmp(name, "clGetICDLoaderInfoOCLICD") == 0)
		return (void *)get_loader_info;
	if (strcmp(name, "clShutdownLoaderGANTRY") == 0)
		return (void *)shut_loader_down;
	if (strcmp(name, "clStartLoaderGANTRY") == 0)
		return (void *)start_loader;
	return NULL;
}

/* An extension with a slot in the table goes through the loader, so that one
 * pointer serves every vendor and passes the layers. */
void *loader_function(const char *name)
{
	if (name && (has_suffix(name, "KHR") || has_suffix(name, "EXT") || strstr(name, "GL")))
		for (size_t i = 0; i < SLOTS; i++)
			if (slot_names[i] && strcmp(name, slot_names[i]) == 0)
				return exported.slots[i];
	return control_function(name);
}
