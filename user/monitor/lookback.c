#include "user/monitor/lookback.h"

#include "analysis/capture/backlog.h"
#include "analysis/capture/event_kinds.h"
#include "analysis/support/map.h"
#include "analysis/support/vec.h"

#define MAX_BYTES (64U << 20)
#define SEAL_NS (500 * NS_PER_MS)

/* The threads, texts and frames that a trace still needed at some moment, and so later events. */
struct directory {
	uint64_t time_ns; /* 0: there is none */
	struct map tids, texts;
};

struct lookback {
	struct backlog *recent;
	struct backlog *lasting; /* what `recent` has dropped, but still depends on */
	struct map ended; /* the processes that ended before `recent` begins */
	struct map covered; /* by job and sources: its last change of coverage before then */
	struct directory needed; /* once `recent` begins after it */
	uint64_t dropped_ns, sealed_ns, last_ns;
	struct event_sink out;
};

struct lookback *lookback_new(void)
{
	struct lookback *lookback = calloc(1, sizeof(*lookback));

	if (!lookback)
		return NULL;
	lookback->recent = backlog_new();
	lookback->lasting = backlog_new();
	if (lookback->recent && lookback->lasting)
		return lookback;
	lookback_free(lookback);
	return NULL;
}

static void directory_free(struct directory *directory)
{
	map_free(&directory->tids);
	map_free(&directory->texts);
	directory->time_ns = 0;
}

void lookback_free(struct lookback *lookback)
{
	if (!lookback)
		return;
	backlog_free(lookback->recent);
	backlog_free(lookback->lasting);
	map_free(&lookback->ended);
	map_free(&lookback->covered);
	directory_free(&lookback->needed);
	free(lookback);
}

static int hold(void *context, const struct event *event, const void *data)
{
	struct lookback *lookback = context;

	lookback->last_ns = event->time_ns;
	return sink_take(backlog_sink(lookback->recent), event, data);
}

struct event_sink lookback_sink(struct lookback *lookback)
{
	return (struct event_sink){ hold, lookback };
}

static int drop(void *context, const struct event *event, const void *data)
{
	struct lookback *lookback = context;

	lookback->dropped_ns = event->time_ns;
	if (event->kind == EVENT_TASK_EXIT && event->tid == event->pid &&
	    map_set(&lookback->ended, event->pid, event->time_ns))
		return -ENOMEM;
	if (event->kind == EVENT_COVERAGE &&
	    map_set(&lookback->covered, key_pair(event->pid, event->coverage.sources),
		    event->time_ns))
		return -ENOMEM;
	if (!event_is_lasting(event) || event->kind == EVENT_DEVICE || event->kind == EVENT_GAUGE)
		return 0;
	return sink_take(backlog_sink(lookback->lasting), event, data);
}

static bool is_of_ended_process(const struct lookback *lookback, const struct event *event)
{
	return event->pid && event->time_ns <= map_get(&lookback->ended, event->pid);
}

static bool is_needed(const struct directory *needed, const struct event *event)
{
	if (event->time_ns >= needed->time_ns)
		return true;
	if (event->kind == EVENT_STRING)
		return map_find(&needed->texts, event->string.id);
	if (event->kind == EVENT_FRAME)
		return map_find(&needed->texts, event->frame.id);
	if (event->kind == EVENT_PROPERTY)
		return map_find(&needed->texts, event->property.name) &&
		       (!event->property.text || map_find(&needed->texts, event->property.text));
	if (event->kind == EVENT_THREAD || event->kind == EVENT_PYTHON_THREAD ||
	    event->kind == EVENT_TASK_NEW || event->kind == EVENT_TASK_EXIT)
		return map_find(&needed->tids, event->tid);
	return true;
}

static int keep_needed(void *context, const struct event *event, const void *data)
{
	struct lookback *lookback = context;

	if (is_of_ended_process(lookback, event) || !is_needed(&lookback->needed, event) ||
	    (event->kind == EVENT_COVERAGE &&
	     event->time_ns <
		     map_get(&lookback->covered, key_pair(event->pid, event->coverage.sources))))
		return 0;
	return sink_take(backlog_sink(lookback->lasting), event, data);
}

static int drop_unneeded(struct lookback *lookback)
{
	struct backlog *old = lookback->lasting, *fresh = backlog_new();
	int err;

	if (!fresh)
		return -ENOMEM;
	lookback->lasting = fresh;
	err = backlog_seal(old)
		      ?: backlog_release(old, UINT64_MAX,
					 (struct event_sink){ keep_needed, lookback });
	backlog_free(old);
	map_free(&lookback->ended);
	map_free(&lookback->covered);
	directory_free(&lookback->needed);
	return err;
}

int lookback_prune(struct lookback *lookback, const struct trace *trace)
{
	struct directory *needed = &lookback->needed;
	int err = 0;

	if (needed->time_ns)
		return 0;
	needed->time_ns = trace->last_ns;
	VEC_FOR(thread, trace->threads)
		err = err ?: map_set(&needed->tids, (*thread)->tid, true);
	MAP_FOR(slot, trace->texts)
		err = err ?: map_set(&needed->texts, slot->key, true);
	MAP_FOR(slot, trace->stacks.frame_by_id)
		err = err ?: map_set(&needed->texts, slot->key, true);
	return err;
}

int lookback_trim(struct lookback *lookback, uint64_t keep_from_ns)
{
	struct event_sink dropper = { drop, lookback };
	int err;

	if (lookback->last_ns < lookback->sealed_ns + SEAL_NS)
		return 0;
	lookback->sealed_ns = lookback->last_ns;
	err = backlog_seal(lookback->recent);
	if (!err)
		err = backlog_release(lookback->recent, keep_from_ns, dropper);
	while (!err && backlog_bytes(lookback->recent) > MAX_BYTES) {
		keep_from_ns = MAX(keep_from_ns, lookback->dropped_ns) + SEAL_NS;
		err = backlog_release(lookback->recent, keep_from_ns, dropper);
	}
	if (!err && lookback->needed.time_ns && lookback->needed.time_ns <= lookback->dropped_ns)
		err = drop_unneeded(lookback);
	return err;
}

/* With its own time, an old event would stretch the capture back to when it was made. */
static int replay_lasting(void *context, const struct event *event, const void *data)
{
	struct lookback *lookback = context;
	struct event moved = *event;

	if (is_of_ended_process(lookback, event))
		return 0;
	moved.time_ns = lookback->dropped_ns;
	return sink_take(lookback->out, &moved, data);
}

int lookback_replay(struct lookback *lookback, struct event_sink out)
{
	int err = backlog_seal(lookback->lasting);

	lookback->out = out;
	if (!err)
		err = backlog_release(lookback->lasting, UINT64_MAX,
				      (struct event_sink){ replay_lasting, lookback });
	if (!err)
		err = backlog_seal(lookback->recent);
	return err ? err : backlog_release(lookback->recent, UINT64_MAX, out);
}
