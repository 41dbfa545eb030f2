/* Finds a job's steps in the repetition of its tasks, live or offline, in linear time. */
#pragma once

#include "analysis/support/base.h"

enum step_item_kind {
	STEP_ITEM_KERNEL,
	STEP_ITEM_TRANSFER, /* a queued copy */
	STEP_ITEM_CONTROL, /* an event, a notify or another task that computes nothing */
	STEP_ITEM_REPLAY, /* a graph replay call; its control tasks follow as items of their own */
	STEP_ITEM_SYNC,
	STEP_ITEM_BLOCKING_COPY,
};

struct step_item {
	uint64_t time_ns; /* a task: when it was sent. A sync or blocking copy: when it returned */
	uint64_t wait_ns; /* how much of the time since the item before was a wait for the device */
	uint32_t op; /* a small number; equal for the same kernel or kind of call */
	uint32_t thread;
	uint16_t queue;
	uint8_t kind;
};

struct step_finder;

struct step_finder *step_finder_new(void);
void step_finder_free(struct step_finder *finder); /* accepts NULL */

/* Names an op, before or after its items. Some or all ops may stay unnamed. */
int step_finder_name(struct step_finder *finder, uint32_t op, const char *name);
/* Items come in time order. Returns 0 or -ENOMEM. */
int step_finder_add(struct step_finder *finder, const struct step_item *item);

#define CUE_OF_OPTIMIZER 0

/* The framework has done what it does once a step: run its optimizer or, by `source`, sync. */
int step_finder_cue(struct step_finder *finder, uint32_t source);
/* Whether such cues chose the steps. */
bool step_finder_is_told(const struct step_finder *finder);

/*
 * Live use: every item up to `now_ns` has been added. Publishes the boundaries that are now sure,
 * back to the first item, and never takes one back. Cheap enough to call every 20 ms, and keeps
 * memory bounded.
 */
int step_finder_poll(struct step_finder *finder, uint64_t now_ns);
/* No more items will come: publishes the rest. Offline use calls only this. */
int step_finder_finish(struct step_finder *finder);

/*
 * Hands over the oldest published boundary, or returns false. A boundary is the time of a step's
 * last item, and a step is (one boundary, the next]. Where the stream opens with a whole step,
 * the first boundary lies before its first item.
 */
bool step_finder_take(struct step_finder *finder, uint64_t *boundary_ns);

/* Whether many items have come in which nothing repeats, not even a layer. */
bool step_finder_sees_no_period(const struct step_finder *finder);
/* Why no steps are published or what is doubtful about them, as a sentence; else NULL. */
const char *step_finder_doubt(const struct step_finder *finder);
