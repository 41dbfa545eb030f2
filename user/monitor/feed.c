#include "user/monitor/feed.h"

#define MAX_ENDED_JOBS 32
#define MAX_NEW_NAMES 50000
#define SETTLING_NS (10 * NS_PER_S)

static int take(void *context, const struct event *event, const void *data)
{
	struct feed *feed = context;
	int err = sink_take(trace_sink(feed->trace), event, data);

	return err || !feed->history ? err : sink_take(lookback_sink(feed->history), event, data);
}

int feed_start(const struct recorder_options *options, bool keeps_history, struct feed **out)
{
	struct feed *feed = calloc(1, sizeof(*feed));
	int err = -ENOMEM;

	if (!feed)
		return err;
	feed->trace = trace_new();
	feed->history = keeps_history ? lookback_new() : NULL;
	if (feed->trace && (feed->history || !keeps_history))
		err = recorder_start(options, (struct event_sink){ take, feed }, &feed->recorder);
	if (err) {
		feed_free(feed);
		return err;
	}
	feed->started_ns = monotonic_ns();
	*out = feed;
	return 0;
}

void feed_free(struct feed *feed)
{
	if (!feed)
		return;
	recorder_free(feed->recorder);
	trace_free(feed->trace);
	lookback_free(feed->history);
	free(feed);
}

uint64_t feed_now(const struct feed *feed)
{
	return recorder_journal(feed->recorder)->now_ns;
}

bool feed_is_worn(struct feed *feed, size_t running_jobs)
{
	size_t names = feed->trace->texts.count + feed->trace->threads.count;

	if (feed_now(feed) < feed->started_ns + SETTLING_NS)
		feed->usual_names = names;
	return feed->trace->jobs.count > running_jobs + MAX_ENDED_JOBS ||
	       names > 2 * feed->usual_names + MAX_NEW_NAMES;
}

void feed_release_job(struct job *job)
{
	VEC_FREE(job->submissions);
	VEC_FREE(job->queue_samples);
	VEC_FREE(job->calls);
	VEC_FREE(job->marks);
}
