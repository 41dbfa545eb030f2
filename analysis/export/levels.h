/* The layers of the software stack that the vendor files each call under. */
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
/* A launch, or another task. */
const struct level *submission_level(const struct submission *submission);
