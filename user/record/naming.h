/* Learns which operator runs which kernel, so that the name probes can be dropped. */
#pragma once

#include <sys/types.h>

#include "analysis/support/map.h"
#include "bpf/events.h"

struct naming {
	struct map names; /* address -> name; 0 while that is awaited, or NAMELESS */
	struct map pairs; /* (address, name) that are stored already */
	struct map latest; /* tid -> its struct launch */
	size_t awaited; /* addresses that came while the probes did not see their launch */
	uint64_t news_ns; /* when the probes last taught something */
	uint64_t sends_since_news, calls;
	bool dropped, wanted;
	bool sees_executors; /* so it is known when an aclnn operator's launch is over */
	bool has_bare_tasks; /* with neither an address nor an operator, as a collective's */
	bool tells_tasks_apart; /* some have no address, so the steps depend on their names */
};

struct recorder;
struct process;

/* Takes an EVENT_OPERATOR_CALL and its text. */
void naming_called(struct recorder *recorder, struct process *process, const struct event *call,
		   const char *name);
void naming_sent(struct recorder *recorder, struct process *process, struct event *send);
void naming_update(struct recorder *recorder, struct process *process);
/* Removes the probes until the next burst, which brings them back if they are still `wanted`. */
void naming_rest(struct process *process);
void naming_free(struct naming *naming);
