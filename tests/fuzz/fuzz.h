#pragma once

#include <stdlib.h>
#include <string.h>

#include "analysis/support/base.h"

int LLVMFuzzerTestOneInput(const uint8_t *data,
			   size_t size); // NOLINT(readability-identifier-naming)

/* The caller frees it. */
static inline char *fuzz_text(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size);

	if (!text)
		abort();
	return text;
}
