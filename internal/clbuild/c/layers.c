/* cl_loader_layers. Each layer that starts becomes the outermost. */

#include "loader.h"

typedef cl_int info_function(cl_layer_info, size_t, void *, size_t *);
typedef cl_int old_init_function(cl_uint, const table *, cl_uint *, const table **);
typedef cl_int init_function(cl_uint, const table *, cl_uint *, const table **, const cl_layer_properties *);

static const table *outermost;

static bool is_layer(const struct library *library)
{
	info_function *info = (info_function *)symbol(library, "clGetLayerInfo");
	if (!info)
		return SKIP(library, "it is no layer: it has no clGetLayerInfo");
	cl_layer_api_version version = 0;
	cl_int status = info(CL_LAYER_API_VERSION, sizeof version, &version, NULL);
	if (status != CL_SUCCESS)
		return SKIP(library, "clGetLayerInfo failed with status %d", status);
	return version == CL_LAYER_API_VERSION_100 ||
	       SKIP(library, "it is for version %u of the layer interface, not %d", version, CL_LAYER_API_VERSION_100);
}

/* stack puts a layer's entries over those that it inherits. */
static const table *stack(const table *own, cl_uint count)
{
	table merged = *outermost;
	for (size_t i = 0; own && i < count && i < SLOTS; i++)
		if (own->slots[i])
			merged.slots[i] = own->slots[i];
	return keep(&merged, sizeof merged);
}

static bool start_layer(struct library *library)
{
	old_init_function *old_init = (old_init_function *)symbol(library, "clInitLayer");
	init_function *init = (init_function *)symbol(library, "clInitLayerWithProperties");
	if (old_init && setting_on("OCL_ICD_FORCE_LEGACY_TERMINATION"))
		init = NULL;
	if (!init && !old_init)
		return SKIP(library, "it has neither clInitLayerWithProperties nor clInitLayer");

	const char *how = init ? "clInitLayerWithProperties" : "clInitLayer";
	const table *own = NULL;
	cl_uint count = 0;
	cl_int status = init ? init(SLOTS, outermost, &count, &own, NULL) : old_init(SLOTS, outermost, &count, &own);
	if (status != CL_SUCCESS)
		return SKIP(library, "%s failed with status %d", how, status);
	if (init)
		library->deinit = (cl_int (*)(void))symbol(library, "clDeinitLayer");
	else
		pin(); /* it cannot be stopped, and may call down the chain from an exit handler */
	const table *merged = stack(own, count);
	if (!merged)
		return SKIP(library, "out of memory");
	outermost = merged;
	trace("%s (from %s): layer started with %s", library->name, library->source, how);
	return true;
}

static void open_layer(const char *name, const char *source)
{
	struct library *library = open_library(name, source);
	if (library && is_layer(library)) {
		library->unloadable = true;
		start_layer(library);
	}
}

const table *start_layers(void)
{
	outermost = &routing;
	discover_layers(open_layer);
	return outermost;
}

void stop_layers(void)
{
	for (struct library *library = libraries; library; library = library->earlier) {
		cl_int status = library->deinit ? library->deinit() : CL_SUCCESS;
		if (status != CL_SUCCESS)
			trace("%s: clDeinitLayer failed with status %d", library->name, status);
		library->deinit = NULL;
	}
}
