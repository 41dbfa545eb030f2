/*
 * What the probes could not read of a process's memory, the recorder reads when the event reaches
 * it, a few milliseconds later. Each kind of read has its own guard against what changed meanwhile.
 */
#pragma once

#include "analysis/support/map.h"
#include "bpf/events.h"

struct late_reads {
	struct map names; /* address -> char *, all read since `names_ns` */
	uint64_t names_ns;
	struct map closes; /* fd -> when it was last closed, ahead of the merge */
	struct map polls; /* tid -> the microsecond of the read << 32 | the descriptor */
};

struct recorder;
struct process;

/* Takes each EVENT_FILE_CLOSE as soon as it arrives. */
int late_reads_saw_close(struct late_reads *reads, const struct event *close);
/* The text of an operator call, a mark or an open that has an `unread` address; "" if unknown. */
void late_read_text(struct recorder *recorder, struct process *process, const struct event *event,
		    char out[EVENT_PATH_SIZE + 1]);
void late_read_poll(struct recorder *recorder, struct process *process, const struct event *poll);
/* The first descriptor of the poll that an EVENT_OFF_CPU was blocked in, or NO_FD. */
uint32_t late_polled_fd(struct process *process, const struct event *wait);
void late_reads_free(struct late_reads *reads);
