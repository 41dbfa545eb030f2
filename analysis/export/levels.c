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

const struct level *submission_level(const struct submission *submission)
{
	bool is_launch = submission->class == TASK_KERNEL || submission->class == TASK_COLLECTIVE;

	return &levels[is_launch ? LEVEL_NODE : LEVEL_DRIVER];
}
