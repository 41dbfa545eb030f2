/* Pairs the starts and ends in a task log. */
#include "analysis/counters/channel.h"

/* Launches this close to either end of the log may have missed it. */
#define EDGE_NS (100 * NS_PER_MS)

struct pairing {
	struct channel_reading *channel;
	struct map open; /* a task's ids -> its index */
	uint8_t next_count;
	size_t losses;
};

static int take_edge(struct pairing *pairing, const struct task_edge *edge, uint64_t time_ns)
{
	struct device *device = pairing->channel->reading->device;
	uint64_t key = hash_mix(hash_mix(0, key_pair(edge->stream, edge->id)),
				key_pair(edge->is_subtask, edge->subtask));
	const uint64_t *index = map_find(&pairing->open, key);
	struct device_task task = { time_ns, time_ns, edge->id, edge->stream, true };

	if (edge->kind == EDGE_START) {
		task.end_ns = LATEST_NS;
		return map_set(&pairing->open, key, device->tasks.count)
			       ?: VEC_PUSH(device->tasks, task);
	}
	if (!index || device->tasks.items[*index].start_ns > time_ns) {
		task.start_ns = 0;
		return VEC_PUSH(device->tasks, task);
	}
	device->tasks.items[*index].end_ns = time_ns;
	device->tasks.items[*index].is_cut = false;
	map_remove(&pairing->open, key);
	return 0;
}

static void take_record(void *context, const uint8_t *record)
{
	struct pairing *pairing = context;
	struct channel_reading *channel = pairing->channel;
	struct device_reading *reading = channel->reading;
	struct task_edge edge;
	uint64_t time_ns;

	if (!task_edge_decode(channel->chip, reading->device->identity.expands_stream_ids > 0,
			      record, &edge)) {
		channel->bad_records++;
		return;
	}
	pairing->losses += channel->records && edge.rolling_count != pairing->next_count;
	pairing->next_count = (edge.rolling_count + 1) & 0xf;
	if (edge.kind == EDGE_OTHER)
		return;
	time_ns = channel_time(channel, DEVICE_CLOCK_SYSCNT, edge.syscnt);
	if (time_ns && !reading->err)
		reading->err = take_edge(pairing, &edge, time_ns);
}

/* A stream runs its tasks one by one, so a missing start or end lies next to a neighbour's. */
static int close_cut_tasks(struct device *device, struct interval log)
{
	struct map previous = { 0 };
	int err = 0;

	for (size_t i = 0; !err && i < device->tasks.count; i++) {
		struct device_task *task = &device->tasks.items[i];
		uint64_t *index = task->stream < 0 ? NULL : map_find(&previous, task->stream);
		struct device_task *before = index ? &device->tasks.items[*index] : NULL;

		if (!task->start_ns)
			task->start_ns = MIN(task->end_ns, !before	    ? log.start_ns
							   : before->is_cut ? before->start_ns
									    : before->end_ns);
		if (before && before->end_ns == LATEST_NS)
			before->end_ns = MAX(before->start_ns, task->start_ns);
		err = map_set(&previous, task->stream, i);
	}
	VEC_FOR(task, device->tasks) {
		if (task->end_ns == LATEST_NS)
			task->end_ns = MAX(task->start_ns, log.end_ns);
	}
	map_free(&previous);
	return err;
}

static int by_start(const void *a, const void *b)
{
	const struct device_task *first = a, *second = b;

	return COMPARE(first->start_ns, second->start_ns) ?: COMPARE(first->end_ns, second->end_ns);
}

void read_task_channel(struct channel_reading *channel)
{
	struct device_reading *reading = channel->reading;
	struct device *device = reading->device;
	struct pairing pairing = { .channel = channel };
	struct interval log = { channel->start.start_ns, reading->trace->last_ns };

	if (!channel->clocks[DEVICE_CLOCK_SYSCNT].anchors.count) {
		device->task_log = TASK_LOG_FAILED;
		reading_note(reading,
			     "The task log of NPU %u is of no use, as its clock could not be read.",
			     device->id);
		return;
	}
	channel_walk(channel, take_record, &pairing);
	map_free(&pairing.open);
	if (!reading->err)
		reading->err = close_cut_tasks(device, log);
	VEC_SORT(device->tasks, by_start);
	device->task_log = device->tasks.count	  ? TASK_LOG_WORKING
			   : channel->bad_records ? TASK_LOG_FAILED
						  : TASK_LOG_SILENT;
	if (pairing.losses)
		reading_note(reading,
			     "The task log of NPU %u lost records (gaps: %zu), so some tasks are "
			     "untimed.",
			     device->id, pairing.losses);
	if (device->task_log == TASK_LOG_SILENT &&
	    reading_saw_launch(reading, (struct interval){ channel->start.end_ns,
							   log.end_ns - MIN(log.end_ns, EDGE_NS) }))
		reading_note(reading,
			     "The task log of NPU %u started but stayed silent while kernels ran: "
			     "this device does not show a job's tasks to another process.",
			     device->id);
}
