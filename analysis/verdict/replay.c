#include "analysis/verdict/replay.h"

/*
 * While tasks are queued, nothing shows when each begins. So those since the last one that found
 * the device idle get equal parts of its work, though none begins before it was sent.
 */
static void spread_work(struct replay *replay, size_t first, double from_ns, double until_ns)
{
	size_t count = replay->tasks.count - first;

	for (size_t i = 0; i < count; i++) {
		struct replay_task *task = &replay->tasks.items[first + i];

		task->start_ns = MAX(task->start_ns,
				     from_ns + (until_ns - from_ns) * (double)i / (double)count);
	}
}

int replay_prepare(struct replay *replay)
{
	double from_ns = 0, done_ns = 0;
	size_t first = 0;

	replay->tasks.count = 0;
	VEC_FOR(item, replay->items) {
		done_ns = item->done_ns;
		if (!item->sends)
			continue;
		if (item->finds_idle) {
			spread_work(replay, first, from_ns, done_ns);
			first = replay->tasks.count;
			from_ns = done_ns;
		}
		if (VEC_PUSH(replay->tasks, (struct replay_task){ .start_ns = done_ns }))
			return -ENOMEM;
	}
	spread_work(replay, first, from_ns, done_ns);
	return 0;
}

struct device_state {
	size_t sent, begun;
	double idle_ns; /* so far */
};

/* The time at which the device gets to a place. */
static double reach(const struct replay *replay, struct device_state *device, double done_ns)
{
	for (; device->begun < device->sent; device->begun++) {
		const struct replay_task *task = &replay->tasks.items[device->begun];

		if (task->start_ns > done_ns)
			break;
		device->idle_ns = MAX(device->idle_ns, task->sent_ns - task->start_ns);
	}
	return done_ns + device->idle_ns;
}

double replay_run(struct replay *replay, uint8_t cause, uint32_t line)
{
	struct device_state device = { 0 };
	double now_ns = 0, end_ns;

	VEC_FOR(item, replay->items) {
		if (line ? item->line != line : item->cause != cause) {
			double ready_ns = item->waits ? reach(replay, &device, item->done_ns) : 0;

			now_ns = MAX(now_ns, ready_ns) + item->host_ns;
		}
		if (item->sends)
			replay->tasks.items[device.sent++].sent_ns = now_ns;
	}
	end_ns = replay->items.count ? reach(replay, &device, VEC_BACK(replay->items).done_ns) : 0;
	return MAX(now_ns, end_ns);
}

void replay_free(struct replay *replay)
{
	VEC_FREE(replay->items);
	VEC_FREE(replay->tasks);
}
