/* libruntime_v200.so, which only a job on a 950 maps. */
#include "tests/sim/libs/sqe.h"

void sqe_encode_950(const struct sqe_fields *fields, uint8_t *sqe)
{
	static const uint8_t types[TASK_KINDS] = {
		[TASK_VECTOR] = 1,	 [TASK_FFTS_PLUS] = 2,	  [TASK_COLLECTIVE] = 16,
		[TASK_COPY] = 11,	 [TASK_EVENT_RECORD] = 6, [TASK_EVENT_WAIT] = 7,
		[TASK_GRAPH_START] = 20, [TASK_NOTIFY_WAIT] = 7,
	};
	size_t is_vector = fields->kind == TASK_VECTOR;

	sqe[0] = types[fields->kind];
	sqe[1] = fields->wants_report << 3;
	sqe_put(sqe, 2, 2, fields->blocks);
	sqe_put(sqe, 4, 4, fields->task_id);
	if (fields->kind == TASK_FFTS_PLUS)
		return;
	sqe_put(sqe, 32 + 4 * is_vector, 4, fields->address);
	sqe_put(sqe, 40 + 2 * is_vector, 2, fields->address >> 32);
}
