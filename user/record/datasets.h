/*
 * Follows the queues of a MindSpore job's datasets. One hit of a probe leads to a tree of
 * operators, which is then polled. The probe comes back when no known tree moves.
 */
#pragma once

#include "analysis/support/map.h"
#include "analysis/support/vec.h"
#include "hal/abi/gauges.h"
#include "user/frameworks/dataset_tree.h"

/* A zeroed one is new. */
struct datasets {
	uint64_t op; /* of the tree that is polled, or 0 */
	uint64_t shape; /* a hash of its stages */
	struct map numbers; /* by that: a new epoch's tree goes on under the old one's number */
	VEC(struct polled_stage) stages;
	uint64_t since_ns, polled_ns, moved_ns;
};

struct polled_stage {
	struct dataset_stage last;
	uint64_t values[GAUGE_VALUES];
};

struct recorder;
struct process;

void datasets_saw(struct recorder *recorder, struct process *process, uint64_t op);
void datasets_poll(struct recorder *recorder, struct process *process);
/* Stores what has been polled since the last gauges. */
void datasets_store(struct recorder *recorder, struct process *process);
void datasets_free(struct datasets *datasets);
