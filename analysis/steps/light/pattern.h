/* What a few fully probed steps teach about the next ones. */
#pragma once

#include "analysis/steps/light/tails.h"

#define FEWEST_PATTERN_STEPS 2
#define MOST_PATTERN_STEPS 64

struct queue_pattern {
	int64_t origin; /* in the count of the pattern's `tails`, where its last step ended */
	VEC(uint8_t) classes; /* of each entry of a step; empty if steps differ in their queues */
};

struct step_pattern {
	uint64_t step_ns; /* the median */
	bool is_steady; /* most steps had the same number of entries */
	int64_t entries; /* of such a step */
	struct step_counts counts;
	uint32_t first_op, last_op;
	/* The kind of call that comes last in a step, and how often in each; 0 if that varies. */
	uint32_t anchor, anchors;
	bool ends_at_anchor;
	VEC(int64_t) sync_places; /* how many entries of a step each of its syncs follows */
	VEC(struct queue_pattern) queues; /* as job.queues */
	struct tails tails; /* read up to the end of the last step */
	int64_t origin; /* the sum of the queues' */
};

/* `steps` are in a row, and the job holds their history. Only `sources` will be seen. */
int step_pattern_learn(const struct job *job, const interval_list *steps, unsigned sources,
		       struct step_pattern *out);
void step_pattern_free(struct step_pattern *pattern);
