/* The counters that the vendor's timeline has too, under its names and in its units. */
#pragma once

#include "analysis/counters/counters.h"
#include "analysis/export/ascend/lanes.h"

#define BYTES_PER_KB 1024.0
#define BYTES_PER_MB (1024.0 * 1024.0)
#define TRACK_NAME_SIZE 96

struct track {
	enum process_lane process;
	char name[TRACK_NAME_SIZE];
	const char *key; /* of the event's one argument */
	double unit; /* in ours */
};

/* A counter that the vendor lacks keeps our name. */
struct track track_of(const struct job *job, const struct device *device,
		      const struct series *series);
