#include "analysis/export/levels.h"

const struct level levels[LEVELS] = {
	[LEVEL_RUNTIME] = { "runtime", "Runtime@", 5000 },
	[LEVEL_HCCL] = { "communication", "Communication@", 5500 },
	[LEVEL_NODE] = { "node", "Node@", 10000 },
	[LEVEL_ACL] = { "acl", "AscendCL@", 20000 },
	[LEVEL_DRIVER] = { "driver", "Driver@", 90001 },
	[LEVEL_PROBE] = { "probe", "Probe@", 90002 },
};

const struct level *call_level(uint32_t call_id)
{
	if (call_is_collective(call_id))
		return &levels[LEVEL_HCCL];
	if (call_id == CALL_COMPILE || call_id == CALL_FEED)
		return &levels[LEVEL_ACL];
	return &levels[call_id == CALL_STEP_PROBE || call_id >= CALL_USER ? LEVEL_PROBE
									  : LEVEL_RUNTIME];
}

uint32_t submission_stream(const struct job *job, const struct submission *submission)
{
	const struct queue *queue = &job->queues.items[submission->queue];

	return queue->stream < 0 ? queue->id : (uint32_t)queue->stream;
}
