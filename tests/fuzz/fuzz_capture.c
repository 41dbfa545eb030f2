/* The file and its chunks. Checksums and zlib would stop the fuzzer, so it also gets past both. */
#include <zlib.h>

#include "analysis/capture/chunk.h"
#include "analysis/capture/file.h"
#include "tests/fuzz/fuzz.h"

static int touch(void *context, const struct event *event, const void *data)
{
	for (size_t i = 0; i < event->data_size; i++)
		*(unsigned *)context += ((const uint8_t *)data)[i];
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	uLongf stored_size = compressBound(size);
	struct chunk *chunk = calloc(1, sizeof(*chunk) + stored_size);
	FILE *file = size ? fmemopen((void *)data, size, "r") : NULL;
	struct capture_condition condition;
	unsigned sum = 0;
	struct event_sink sink = { touch, &sum };

	if (file) {
		capture_read(file, sink, &condition);
		fclose(file);
	}
	if (chunk && compress2(chunk->stored, &stored_size, data, size, Z_NO_COMPRESSION) == Z_OK) {
		chunk->header =
			(struct chunk_header){ .stored_size = stored_size, .packed_size = size };
		chunk_unpack(chunk, sink);
	}
	free(chunk);
	return 0;
}
