/* What the vendor files each call and task under. */
#pragma once

#include "analysis/trace/trace.h"

enum level_id {
	LEVEL_RUNTIME,
	LEVEL_HCCL,
	LEVEL_NODE,
	LEVEL_ACL,
	/* Ours. */
	LEVEL_DRIVER,
	LEVEL_PROBE,
	LEVELS,
};

struct level {
	const char *name; /* in api_statistic.csv and ENUM_API_TYPE */
	const char *prefix; /* in the timeline */
	int number; /* in CANN_API */
};

extern const struct level levels[LEVELS];

const struct level *call_level(uint32_t call_id);

static inline bool submission_is_launch(const struct submission *submission)
{
	return submission->class == TASK_KERNEL || submission->class == TASK_COLLECTIVE;
}

/* Where headers name no stream, its queue stands for it. */
uint32_t submission_stream(const struct job *job, const struct submission *submission);
