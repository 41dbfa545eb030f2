#include "analysis/starvation/earlier_tasks.h"

#define EXAMINED_ENTRIES 32768

static bool are_alike(const struct job *job, size_t a, size_t b)
{
	const struct submission *first = &job->submissions.items[a];
	const struct submission *second = &job->submissions.items[b];

	/* A task with no address may lack its name once. */
	return first->class == second->class &&
	       job->ops.items[first->op].address == job->ops.items[second->op].address;
}

/* Cuts the entries to the period of their longest repeating start, if that is most of them. */
static int cut_to_period(const struct job *job, struct earlier_tasks *tasks)
{
	const size_t *entries = tasks->period.items;
	size_t count = tasks->period.count, border = 0;
	size_t *borders = calloc(count + 1, sizeof(*borders));

	if (!borders)
		return -ENOMEM;
	tasks->period.count = 0;
	/* The failure function of Knuth, Morris and Pratt. */
	for (size_t length = 2; length <= count; length++) {
		while (border && !are_alike(job, entries[border], entries[length - 1]))
			border = borders[border];
		border += are_alike(job, entries[border], entries[length - 1]);
		borders[length] = border;
		if (2 * border >= length && 2 * length > count)
			tasks->period.count = length - border;
	}
	free(borders);
	return 0;
}

static int64_t entries_between(const struct job *job, uint16_t queue, size_t from, size_t to)
{
	int64_t entries = 0;

	for (size_t i = MIN(from, to); i < MAX(from, to); i++)
		entries += job->submissions.items[i].queue == queue
				   ? job->submissions.items[i].entries
				   : 0;
	return from < to ? entries : -entries;
}

static size_t find_collective(const struct job *job, uint16_t queue, size_t from, size_t to)
{
	while (from < to && (job->submissions.items[from].queue != queue ||
			     job->submissions.items[from].class != TASK_COLLECTIVE))
		from++;
	return from;
}

int earlier_tasks_learn(const struct job *job, uint16_t queue, const struct kept_step *kept,
			size_t submitted, uint64_t entries, struct earlier_tasks *out)
{
	size_t first = kept ? VEC_COUNT_UNTIL(job->submissions, time_ns, kept->start_ns) : 0;
	size_t end = VEC_COUNT_UNTIL(job->submissions, time_ns, kept ? kept->end_ns : UINT64_MAX);
	size_t collective =
		job_calls_collectives(job) ? find_collective(job, queue, first, end) : first;

	out->period.count = 0;
	if (collective == end)
		return 0;
	/* Until a collective is seen, the probes that tell them may not all be live. */
	if (!kept)
		first = collective;
	out->first_entry = (int64_t)entries + entries_between(job, queue, submitted, first);
	for (size_t i = first; i < end && (kept || out->period.count < EXAMINED_ENTRIES); i++) {
		const struct submission *sent = &job->submissions.items[i];

		for (unsigned entry = 0; sent->queue == queue && entry < sent->entries; entry++) {
			if (VEC_PUSH(out->period, i))
				return -ENOMEM;
		}
	}
	return kept ? 0 : cut_to_period(job, out);
}

size_t earlier_task_like(const struct earlier_tasks *tasks, int64_t entry)
{
	int64_t length = (int64_t)tasks->period.count;

	return length ? tasks->period
				.items[((entry - tasks->first_entry) % length + length) % length]
		      : NO_SUBMISSION;
}
