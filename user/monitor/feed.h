/* One recorder, and what is held of its stream. Its tables only grow, so a feed wears out. */
#pragma once

#include "analysis/trace/trace.h"
#include "user/monitor/lookback.h"
#include "user/record/recorder.h"

struct feed {
	struct recorder *recorder;
	struct trace *trace;
	struct lookback *history; /* NULL unless asked for */
	uint64_t started_ns;
	size_t usual_names; /* how many texts and threads it had once it had settled */
};

/* `options` must outlive the feed. Tells the recorder's failures. */
int feed_start(const struct recorder_options *options, bool keeps_history, struct feed **out);
void feed_free(struct feed *feed); /* accepts NULL */
/* How far the stream has come. */
uint64_t feed_now(const struct feed *feed);
/* Whether it holds so much about ended jobs, threads and files that a new one should take over. */
bool feed_is_worn(struct feed *feed, size_t running_jobs);
/* Gives back the memory of a job that has ended. */
void feed_release_job(struct job *job);
