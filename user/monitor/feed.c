#include "user/monitor/feed.h"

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

int feed_forget(struct feed *feed, uint64_t before_ns)
{
	bool compacts;
	int err;

	trace_forget(feed->trace, before_ns);
	compacts = trace_needs_compacting(feed->trace, &feed->compaction);
	err = journal_compact(recorder_journal(feed->recorder), feed->trace, &feed->compaction);
	return err || !compacts || !feed->history ? err
						  : lookback_prune(feed->history, feed->trace);
}
