/* Stores the waits and calls that are under way when their probes, or the recording, end. */
#pragma once

#include <sys/types.h>

#include "analysis/support/base.h"

struct recorder;

/* All of them. The events up to `end_ns` must have been passed on; later ones are dropped. */
void unfinished_store(struct recorder *recorder, uint64_t end_ns);
/* Those among these calls, a bit for each id, as ending now. */
void unfinished_cut_calls(struct recorder *recorder, pid_t pid, uint64_t calls, uint64_t now_ns);
