/* An input as a job's memory. */
#pragma once

#include <errno.h>

#include "tests/fuzz/fuzz.h"

struct image {
	const uint8_t *bytes;
	size_t size;
};

/* The image repeats through half of the address space, so that random pointers lead on. */
static inline int read_image(void *context, uint64_t address, void *out, size_t size)
{
	const struct image *image = context;

	if ((int64_t)address <= 0)
		return -EFAULT;
	for (size_t done = 0, part; done < size; done += part) {
		size_t at = (address + done) % image->size;

		part = MIN(size - done, image->size - at);
		memcpy((uint8_t *)out + done, image->bytes + at, part);
	}
	return 0;
}
