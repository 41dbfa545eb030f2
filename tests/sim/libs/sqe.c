#include "tests/sim/libs/sqe.h"

void sqe_encode_910b(const struct sqe_fields *fields, uint8_t *sqe)
{
	static const uint8_t types[TASK_KINDS] = {
		[TASK_COPY] = 11,	 [TASK_EVENT_RECORD] = 4, [TASK_EVENT_WAIT] = 5,
		[TASK_GRAPH_START] = 20, [TASK_NOTIFY_WAIT] = 7,
	};

	sqe[0] = types[fields->kind];
	sqe[1] = fields->wants_report << 6;
	sqe_put(sqe, 2, 2, fields->blocks);
	sqe_put(sqe, 4, 2, fields->stream_id);
	sqe_put(sqe, 6, 2, fields->task_id);
	if (fields->kind == TASK_FFTS_PLUS || fields->kind == TASK_COLLECTIVE) {
		sqe[8] = 4;
		sqe_put(sqe, 24, 2, 3); /* contexts */
		/* Their descriptors are built anew for each launch. */
		sqe_put(sqe, 40, 8, 0x120000000000ULL + fields->task_id * 0x200ULL);
		return;
	}
	sqe[8] = fields->kind == TASK_VECTOR;
	sqe_put(sqe, 32, 6, fields->address);
}

void sqe_encode_310p(const struct sqe_fields *fields, uint8_t *sqe)
{
	static const uint8_t types[TASK_KINDS] = {
		[TASK_VECTOR] = 66,	 [TASK_COLLECTIVE] = 1, [TASK_COPY] = 5,
		[TASK_EVENT_RECORD] = 2, [TASK_EVENT_WAIT] = 3, [TASK_GRAPH_START] = 13,
		[TASK_NOTIFY_WAIT] = 14,
	};

	sqe_put(sqe, 0, 2, fields->stream_id);
	sqe_put(sqe, 2, 2, fields->task_id);
	sqe_put(sqe, 6, 2, types[fields->kind]);
	sqe[13] = fields->wants_report;
	sqe_put(sqe, 16, 8, fields->address);
}
