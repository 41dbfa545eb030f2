/* The recorder's half of bpf/stack_copy.bpf.h. */
#pragma once

#include <bpf/libbpf.h>

#include "user/probes/programs.h"

struct stack_copies {
	fd_list events;
	int extents_map;
	uint32_t extents[SEND_SITES]; /* as in that map */
};

/* Makes the perf events, which write to `buffers`. Returns 0 or -errno. */
int stack_copies_open(struct stack_copies *copies, const struct programs *programs,
		      struct perf_buffer *buffers);
void stack_copies_close(struct stack_copies *copies);

struct stack_copy {
	struct stack_reference reference;
	const char *bytes;
	size_t size;
};

/* Fills in what an event lacks, and points `*data` at its data. False: it is to be dropped. */
bool stack_copy_complete(struct stack_copies *copies, const struct stack_copy *copy,
			 struct event *event, const void **data);
