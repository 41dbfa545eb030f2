/* Puts the events of all CPUs and threads in time order. */
#pragma once

#include "analysis/capture/sink.h"
#include "analysis/support/base.h"

struct merge;

struct merge *merge_new(void);
void merge_free(struct merge *merge); /* accepts NULL */

/* From the recorder's own thread: an event of `event->cpu`'s buffer. */
int merge_add(struct merge *merge, const struct event *event, const void *data);
/*
 * From any thread. Stamps the event with the time of this call, so it is never late. If
 * `elapsed_ns` points into the event, the time from `since_ns` to that stamp is put there.
 */
int merge_post(struct merge *merge, struct event *event, const void *data, uint32_t *elapsed_ns,
	       uint64_t since_ns);
/* Passes on everything up to the watermark. A late event takes the time of the one before. */
int merge_release(struct merge *merge, uint64_t watermark_ns, struct event_sink sink);
