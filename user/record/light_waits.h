/*
 * Between bursts, no tracepoint tells of spins, of descriptors that come and go, or of the code
 * that a wait returns to. This makes up for them from samples, and from what the bursts showed.
 */
#pragma once

#include "analysis/capture/sink.h"
#include "analysis/support/intervals.h"
#include "analysis/support/map.h"

/* What a wait on a descriptor was stored with. */
struct wait_file {
	uint32_t name;
	uint8_t type, role, flags;
	bool is_known;
};

/* More than one piece of a spin holds. */
#define RECENT_SAMPLES 8

/* Zeroed ones are new. */
struct light_thread {
	struct {
		uint64_t time_ns;
		uint32_t stack;
	} recent[RECENT_SAMPLES]; /* the samples that have a stack, in a ring */
	uint32_t recent_count;
	uint64_t sample_ns, spun_ns; /* its last sample; when the last sampled spin ended */
	uint32_t sample_stack;
	uint32_t spin_fd; /* 1 + what it last polled in a spin */
	uint8_t sample_class, earlier_class;
	bool has_slept; /* that was its last wait */
	struct {
		uint64_t last_ns;
		uint32_t stack;
		uint8_t count;
	} sleeps; /* in a row at one stack, since the probes last reported a spin */
	struct interval naps; /* a run of them that is yet to be stored */
	unsigned nap_count;
	uint64_t wait_ns; /* when the wait began that `wait_stack` is of; or when `wait_file`'s
			     ended */
	uint32_t wait_stack;
	struct wait_file wait_file;
	uint8_t wait_class;
	uint64_t crossing_ns; /* when the wait began that it was in as the tracepoints went */
	uint32_t crossing_stack;
};

struct light_waits {
	struct map passing_fds; /* that were opened or closed during a burst */
	struct map files, spins; /* by Python stack */
};

struct recorder;
struct process;

/* When the tracepoints go. */
void light_waits_begin(struct process *process);
/*
 * A traced wait gets its stack as its call returns, which nothing sees once the tracepoints have
 * gone. Call this just before they go, and again just after for the waits that began in between.
 */
void light_waits_keep_stacks(struct recorder *recorder);
/* Takes each event before it is interpreted. */
void light_waits_take(struct recorder *recorder, struct process *process,
		      const struct event *event);
/* Whether looking a descriptor up now would tell of another file, or of none. */
bool light_waits_doubt_fd(const struct recorder *recorder, const struct process *process,
			  uint32_t fd, uint64_t time_ns);
/* Learns the file of an interpreted wait on `fd`, or gives it what was learnt. */
void light_waits_name(struct recorder *recorder, struct process *process, struct event *wait,
		      uint32_t fd);
/* Follows a stored wait with the stack that was taken before it. */
void light_waits_add_stack(struct recorder *recorder, const struct event *wait);
void light_waits_free(struct light_waits *waits);
