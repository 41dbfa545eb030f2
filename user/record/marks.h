/* Pairs the starts and ends of a job's ranges, names their domains, and applies the filters. */
#pragma once

#include "analysis/support/map.h"
#include "bpf/events.h"

/* Each is a list with commas, or NULL. */
struct domain_filter {
	const char *included, *excluded;
};

/* A zeroed one is new. */
struct marks {
	struct map starts; /* by thread: the range whose id has yet to be returned */
	struct map open; /* by that id. Both own a struct open_range */
	struct map domains; /* handle -> its text's id, below a bit for whether it is left out */
	unsigned unnamed_domains;
};

struct recorder;
struct process;

/* Both return whether the event is to be stored. The second takes a CALL_RANGE. */
bool marks_take(struct recorder *recorder, struct process *process, struct event *event,
		const char *text);
bool marks_take_id(struct recorder *recorder, struct process *process, const struct event *call);
void marks_free(struct marks *marks);
