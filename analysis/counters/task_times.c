#include "analysis/counters/task_times.h"

#include <math.h>

/* Beyond the clock's own error: how much earlier than its submission a task may seem to start. */
#define CLOCK_SLACK_NS (500 * NS_PER_US)

static uint64_t key_of(const struct job *job, const struct device *device, int32_t stream,
		       uint32_t id)
{
	return key_pair(job->chip == CHIP_950 ? 0 : device_stream_id(device, stream), id);
}

/* Ids come round again, so a task belongs to the latest submission before it that has its ids. */
static int match(const struct job *job, const struct device *device, struct task_times *times)
{
	uint64_t slack_ns = CLOCK_SLACK_NS + (uint64_t)fmax(device->clock_error_ns, 0);
	struct map sent = { 0 };
	size_t next = 0;
	int err = 0;

	VEC_FOR(task, device->tasks) {
		uint64_t key = key_of(job, device, task->stream, task->id);
		const uint64_t *found;

		for (; !err && next < job->submissions.count &&
		       job->submissions.items[next].time_ns <= task->start_ns + slack_ns;
		     next++) {
			const struct submission *submission = &job->submissions.items[next];

			err = map_set(&sent,
				      key_of(job, device,
					     job->queues.items[submission->queue].stream,
					     submission->task_id),
				      next);
		}
		found = map_find(&sent, key);
		if (found && !err && !task->is_cut)
			err = VEC_PUSH(times->tasks,
				       (struct timed_task){ task->start_ns, task->end_ns, *found });
		map_remove(&sent, key);
	}
	map_free(&sent);
	return err;
}

int task_times_join(const struct job *job, const struct counters *counters, struct task_times *out)
{
	const struct device *device = job_only_device(job, counters);
	int err;

	*out = (struct task_times){ 0 };
	if (!device || !device->tasks.count)
		return 0;
	err = match(job, device, out);
	VEC_FOR(task, out->tasks) {
		enum task_class class = job->submissions.items[task->submission].class;

		out->window.start_ns = out->tasks.items[0].start_ns;
		out->window.end_ns = MAX(out->window.end_ns, task->end_ns);
		if (!err && (class == TASK_KERNEL || class == TASK_COLLECTIVE))
			err = intervals_add(class == TASK_KERNEL ? &out->computing
								 : &out->communication,
					    (struct interval){ task->start_ns, task->end_ns });
	}
	return err;
}

void task_times_free(struct task_times *times)
{
	VEC_FREE(times->tasks);
	VEC_FREE(times->computing);
	VEC_FREE(times->communication);
}

struct device_time task_times_within(const struct task_times *times, struct interval range)
{
	const interval_list *communication = &times->communication;
	struct device_time time = { .computing_ns = intervals_cover(&times->computing, range) };

	for (size_t i = VEC_COUNT_UNTIL(*communication, end_ns, range.start_ns);
	     i < communication->count && communication->items[i].start_ns < range.end_ns; i++) {
		struct interval part = { MAX(communication->items[i].start_ns, range.start_ns),
					 MIN(communication->items[i].end_ns, range.end_ns) };

		time.communication_ns += part.end_ns - part.start_ns;
		time.not_overlapped_ns +=
			part.end_ns - part.start_ns - intervals_cover(&times->computing, part);
	}
	time.free_ns = overlap_ns(range.start_ns, range.end_ns, times->window) - time.computing_ns -
		       time.not_overlapped_ns;
	return time;
}
