/* The native frames of CPU samples, for --with-stack. */
#pragma once

#include "user/probes/programs.h"
#include "user/process/symbolizer.h"
#include "user/record/journal.h"

struct native_stacks;

/* Tells its failures. */
int native_stacks_open(const struct programs *programs, struct symbolizer *symbolizer,
		       struct journal *journal, struct native_stacks **out);
/* The rest accept NULL. */
void native_stacks_close(struct native_stacks *stacks);

/* After the events have been drained, and before they are interpreted. */
void native_stacks_drain(struct native_stacks *stacks);
/*
 * Takes a sample that has just been stored, with its kernel frames. Unless a Python stack will
 * follow, it stores the sample's stack.
 */
void native_stacks_take_sample(struct native_stacks *stacks, const struct event *sample,
			       const uint64_t *kernel_frames, size_t count, bool has_python);
/* Appends to a sample's EVENT_STACK the frames that its innermost Python function had called. */
void native_stacks_join(struct native_stacks *stacks, struct event *event);
