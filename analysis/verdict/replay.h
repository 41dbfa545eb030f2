/*
 * Plays a stretch of a job's host and device work again, with some of the host's left out. The
 * device is one queue, and its place is given as the time for which it has worked so far.
 */
#pragma once

#include "analysis/support/vec.h"

/* The host first waits for the device if it has to, then works, and then may send a task. */
struct replay_item {
	double done_ns; /* the device's place when this really ended */
	float host_ns;
	uint32_t line; /* 0: none */
	uint8_t cause;
	bool waits; /* until the device has got as far as it really had */
	bool sends;
	bool finds_idle; /* so its task began at once */
};

struct replay_task {
	double start_ns; /* the device's place when it begins */
	double sent_ns; /* in the replay at hand */
};

/* A zeroed one is empty. */
struct replay {
	VEC(struct replay_item) items;
	VEC(struct replay_task) tasks;
};

#define REPLAY_ALL UINT8_MAX

/* After the last item. Returns 0 or -ENOMEM. */
int replay_prepare(struct replay *replay);
/* How long it takes without the items of a cause or, if `line` is not 0, of that line. */
double replay_run(struct replay *replay, uint8_t cause, uint32_t line);
void replay_free(struct replay *replay);
