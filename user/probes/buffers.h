/* The buffers through which the probes' events arrive. */
#pragma once

#include "analysis/capture/sink.h"
#include "user/probes/programs.h"

struct buffers;

/* The sink gets each CPU's events in their order, and no more order than that. Tells failures. */
int buffers_open(const struct programs *programs, struct event_sink sink, struct buffers **out);
void buffers_free(struct buffers *buffers); /* accepts NULL */
/* Returns early when a buffer fills quickly, or on a signal. */
void buffers_wait(struct buffers *buffers, int timeout_ms);
/*
 * Passes on what has arrived. Lowers `*complete_ns` if a thread that was stopped in the middle of
 * writing an event holds up later ones.
 */
int buffers_drain(struct buffers *buffers, uint64_t *complete_ns);
