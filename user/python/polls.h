/*
 * Where the probes cannot read user memory, the recorder looks at the interpreter from outside, as
 * often as the CPUs are sampled. A sample or a wait then takes what the look nearest to it saw.
 */
#pragma once

#include "analysis/support/intervals.h"
#include "analysis/support/map.h"
#include "bpf/python_state.h"
#include "user/process/memory.h"

#define PYTHON_POLL_MS (1000 / SAMPLE_HZ)
/* They need outlast only the delay of the events. */
#define KEPT_POLLS 32

struct poll_history {
	struct python_poll {
		uint64_t time_ns;
		uint32_t value, tid;
		bool is_blocked;
	} polls[KEPT_POLLS];
	size_t count; /* ever */
};

struct python_polls {
	struct poll_history collections; /* `value` is `collecting`, and `tid` the collector */
	struct map stacks; /* tid -> struct poll_history *, whose values are ids of stacks */
};

/* `threads` maps each tid to the slot of its state. */
void python_poll_collector(struct python_polls *polls, const struct memory *memory,
			   struct python_interpreter *interpreter, const struct map *threads);
/* Returns 0 or -ENOMEM. */
int python_polls_add_stack(struct python_polls *polls, uint32_t tid, uint64_t time_ns,
			   bool is_blocked, uint32_t stack);
/* When a thread's stack was last looked at, or 0. */
uint64_t python_polls_last_ns(const struct python_polls *polls, uint32_t tid);

/* These give 0 where no look is near enough. */
uint32_t python_polled_collecting(const struct python_polls *polls, uint32_t tid, uint64_t time_ns);
/* For a sample, so of a look at which the thread was not blocked. */
uint32_t python_polled_stack_near(const struct python_polls *polls, uint32_t tid, uint64_t time_ns);
uint32_t python_polled_stack_within(const struct python_polls *polls, uint32_t tid,
				    struct interval wait);

void python_polls_forget(struct python_polls *polls, uint32_t tid);
void python_polls_free(struct python_polls *polls);
