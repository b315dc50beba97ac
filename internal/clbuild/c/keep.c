/* Storage for what calls read. Nothing tells when the last such call has ended,
 * so it is never reused, and equal contents share a copy so that restarts do not
 * pile up. It is static: dlclose takes it away, and exit, when other threads may
 * still be calling, does not. Only an overflow goes to the heap. */

#include "loader.h"
#include <stdlib.h>
#include <string.h>

#ifndef KEEP_BYTES
#define KEEP_BYTES (1 << 20)
#endif

struct block {
	struct block *earlier;
	size_t size;
	bool on_heap;
	void *data[];
};

static _Alignas(struct block) char arena[KEEP_BYTES];
static size_t used;
static struct block *blocks;

const void *keep(const void *data, size_t size)
{
	for (const struct block *block = blocks; block; block = block->earlier)
		if (block->size == size && memcmp((const void *)block->data, data, size) == 0)
			return (const void *)block->data;

	size_t room = sizeof(struct block) + (size + sizeof(void *) - 1) / sizeof(void *) * sizeof(void *);
	bool on_heap = room > sizeof arena - used;
	struct block *block = on_heap ? malloc(room) : (void *)(arena + used);
	if (!block)
		return NULL;
	used += on_heap ? 0 : room;
	*block = (struct block){blocks, size, on_heap};
	blocks = block;
	return memcpy((void *)block->data, data, size);
}

void free_kept(void)
{
	while (blocks) {
		struct block *block = blocks;
		blocks = block->earlier;
		if (block->on_heap)
			free(block);
	}
}
