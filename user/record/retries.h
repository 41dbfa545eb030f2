/*
 * The runtime sends a task again and again until a full ring takes it. Probes that cannot read the
 * task emit every try, so the recorder folds them as they otherwise do.
 */
#pragma once

#include "analysis/support/vec.h"
#include "user/record/journal.h"

struct last_send {
	uint32_t pid, tid;
	uint16_t device, queue;
	uint64_t header;
	uint64_t first_try_ns, last_try_ns; /* the last is 0 if there was one try */
};

/* Of each thread that sends; a process has few. */
typedef VEC(struct last_send) last_send_list;

/* Whether a send only repeats its thread's last. If not, that one's tries are stored first. */
bool retries_fold(last_send_list *sends, struct journal *journal, const struct event *send);
/* Stores the tries that are still open, of one thread or, if `tid` is 0, of all. */
void retries_end(last_send_list *sends, struct journal *journal, uint32_t tid);
