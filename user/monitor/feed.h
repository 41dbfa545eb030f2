/* One recorder, and what is held of its stream. */
#pragma once

#include "analysis/trace/compact.h"
#include "user/monitor/lookback.h"
#include "user/record/recorder.h"

struct feed {
	struct recorder *recorder;
	struct trace *trace;
	struct lookback *history; /* NULL unless asked for */
	struct compaction compaction;
};

/* `options` must outlive the feed. Tells the recorder's failures. */
int feed_start(const struct recorder_options *options, bool keeps_history, struct feed **out);
void feed_free(struct feed *feed); /* accepts NULL */
/* How far the stream has come. */
uint64_t feed_now(const struct feed *feed);
/* Frees older history, and the threads and texts that only it needed. */
int feed_forget(struct feed *feed, uint64_t before_ns);
