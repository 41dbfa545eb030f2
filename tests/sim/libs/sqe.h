/* Writes the 64-byte queue entries of each chip family. */
#pragma once

#include <stdint.h>
#include <string.h>

#define MAX_SQES_PER_TASK 4

enum task_kind {
	TASK_CUBE,
	TASK_VECTOR,
	TASK_FFTS_PLUS,
	TASK_COLLECTIVE,
	TASK_COPY,
	TASK_EVENT_RECORD,
	TASK_EVENT_WAIT,
	TASK_GRAPH_START,
	TASK_NOTIFY_WAIT,
	TASK_KINDS,
};

struct sqe_fields {
	enum task_kind kind;
	uint32_t blocks, stream_id, task_id;
	uint64_t address; /* a kernel's start, or whatever else the task points at */
	uint32_t wants_report;
};

/* `sqe` must be zeroed. */
typedef void sqe_encoder(const struct sqe_fields *fields, uint8_t *sqe);

sqe_encoder sqe_encode_910b, sqe_encode_310p;
sqe_encoder sqe_encode_950; /* in libruntime_v200.so */

/* Both host architectures are little-endian, as the device is. */
static inline void sqe_put(uint8_t *sqe, size_t offset, size_t bytes, uint64_t value)
{
	memcpy(sqe + offset, &value, bytes);
}
