/* Where each thread was in Python. Waits are timed, and a sample stands for the time around it. */
#include "analysis/export/scene/stage.h"

/* Half the longest time between two samples of a thread that runs. */
#define SAMPLE_REACH_NS (NS_PER_S / THRIFTY_SAMPLE_HZ / 2 + NS_PER_MS)
/* Between two waits at one place, a thread that ran no longer than this stayed there. */
#define BRIEF_RUN_NS (200 * NS_PER_US)

struct sighting {
	uint64_t start_ns, end_ns; /* equal for a sample */
	uint32_t stack;
};

typedef VEC(struct sighting) sighting_list;

static int by_start(const void *a, const void *b)
{
	const struct sighting *first = a, *second = b;

	return COMPARE(first->start_ns, second->start_ns) ?: COMPARE(second->end_ns, first->end_ns);
}

static int gather(const struct job *job, const struct thread *thread, sighting_list *out)
{
	int err = 0;

	VEC_FOR(sample, thread->samples)
		err = err
			      ?: VEC_PUSH(*out, (struct sighting){ sample->time_ns, sample->time_ns,
								   sample->python_stack });
	VEC_FOR(wait, thread->absences) {
		if (wait->python_stack)
			err = err
				      ?: VEC_PUSH(*out,
						  (struct sighting){ wait->start_ns, wait->end_ns,
								     wait->python_stack });
	}
	for (size_t i = 0; !err && thread->calls && i < job->calls.count; i++) {
		const struct span *call = &job->calls.items[i];

		if (call->thread == thread->index && call->python_stack)
			err = VEC_PUSH(*out, (struct sighting){ call->start_ns, call->end_ns,
								call->python_stack });
	}
	VEC_SORT(*out, by_start);
	return err;
}

static bool is_sample(const struct sighting *sighting)
{
	return sighting->start_ns == sighting->end_ns;
}

/* How much of the gap between two sightings goes to `own`. */
static uint64_t reach(const struct sighting *own, const struct sighting *other, uint64_t gap_ns)
{
	if (!is_sample(own))
		return own->stack == other->stack && !is_sample(other) && gap_ns < BRIEF_RUN_NS
			       ? gap_ns
			       : 0;
	return MIN(is_sample(other) ? gap_ns / 2 + 1 : gap_ns, SAMPLE_REACH_NS);
}

static void show_sightings(struct stage *stage, const struct thread *thread,
			   const sighting_list *all)
{
	uint64_t free_ns = stage->part.start_ns;

	VEC_FOR(own, *all) {
		struct item item = { ITEM_STACK,
				     own->start_ns,
				     own->end_ns,
				     thread,
				     .is_estimate = is_sample(own),
				     .stack = own->stack };

		if (own > all->items && own[-1].end_ns < own->start_ns)
			item.start_ns -= reach(own, own - 1, own->start_ns - own[-1].end_ns);
		if (own < VEC_LAST(*all) && own->end_ns < own[1].start_ns)
			item.end_ns += reach(own, own + 1, own[1].start_ns - own->end_ns);
		item.start_ns = MAX(item.start_ns, free_ns);
		item.end_ns = MIN(item.end_ns, stage->part.end_ns);
		if (item.start_ns >= item.end_ns)
			continue;
		free_ns = item.end_ns;
		if (stack_line(&stage->trace->stacks, own->stack))
			stage_show(stage, &item);
	}
}

void show_stacks(struct stage *stage)
{
	sighting_list sightings = { 0 };

	VEC_FOR(thread, stage->trace->threads) {
		if (stage->err || !stage->shown[(*thread)->index])
			continue;
		sightings.count = 0;
		stage->err = gather(stage->job, *thread, &sightings);
		show_sightings(stage, *thread, &sightings);
	}
	VEC_FREE(sightings);
}
