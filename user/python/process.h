/* Follows the CPython in a watched process, if it has one, and tells the probes where to look. */
#pragma once

#include <sys/types.h>

#include "user/probes/programs.h"
#include "user/python/modules.h"
#include "user/python/stacks.h"
#include "user/record/journal.h"

struct python_process;

/* Reads nothing yet. NULL: out of memory. */
struct python_process *python_process_new(pid_t pid, const struct programs *programs,
					  struct journal *journal);
void python_process_free(struct python_process *python); /* accepts NULL */

/* From now on the journal is told where its GIL is, or why its Python is left out. */
void python_process_is_job(struct python_process *python);
/* Where a thread is now, read from outside; 0 if that is unknown. It should be blocked. */
uint32_t python_process_stack_of(struct python_process *python, uint32_t tid);
/* Stores the stacks of the waits that have not ended, and the threads' latest names. */
void python_process_end(struct python_process *python);
/* Takes each of the process's events. Gives an EVENT_STACK its `frame`. */
void python_process_interpret(struct python_process *python, struct event *event, const void *data);
/* The frames of that event, outermost first. Their texts hold until the next. */
size_t python_process_calls(struct python_process *python, const struct event *stack,
			    const void *data, struct python_call out[PYTHON_MAX_FRAMES]);
/* As python_module_read(). */
int python_process_module(const struct python_process *python, uint64_t object, uint64_t parent,
			  struct python_module *out);
/* Whether a thread has shown a stack. */
bool python_process_has_stacks(const struct python_process *python, uint32_t tid);

/* These two stand in for the probes where those cannot read user memory; see polls.h. */
void python_process_poll(struct python_process *python);
/* Makes the EVENT_STACK that belongs to an event that has just been stored. False if it has none.
 */
bool python_process_polled_stack(struct python_process *python, const struct event *stored,
				 struct event *out);
