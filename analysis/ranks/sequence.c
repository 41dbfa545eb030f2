#include "analysis/ranks/sequence.h"

#include "analysis/ranks/progress.h"

struct sequence {
	uint64_t step; /* the operators of most steps, and how often each runs; 0 if steps vary */
	uint64_t vocabulary; /* which operators occur at all */
	const struct findings *findings;
	uint64_t *hashes; /* as job.ops */
	uint64_t open_step; /* the hash so far of a step that goes on in the next window */
	struct map step_counts, used;
};

static uint64_t hash_text(const char *text)
{
	return hash_bytes(text, strlen(text));
}

static uint64_t hash_operator(const struct job *job, const struct op *op)
{
	uint64_t hash = hash_text(op->name ? trace_text(job->trace, op->name) : op->type);

	/* Which of two operators that share a kernel was seen first is chance. */
	return op->other_name ? MIN(hash, hash_text(trace_text(job->trace, op->other_name))) : hash;
}

/* Copies and signals are left out: one rank alone may read the loss, and be slow for that. */
static bool is_work(const struct submission *submission)
{
	return submission->class == TASK_KERNEL;
}

/* A sum, since threads and streams interleave freely and ranks may cut their steps elsewhere. */
static uint64_t hash_part(const struct job *job, const uint64_t *hashes, struct interval part)
{
	uint64_t sum = 0;

	VEC_FOR_WITHIN(sent, job->submissions, time_ns, part)
		sum += is_work(sent) ? hashes[sent->op] : 0;
	/* A collective goes by its call: the tasks in it depend on the rank's place in the ring. */
	VEC_FOR_WITHIN(call, job->calls, end_ns, part)
		sum += call_is_collective(call->code) ? hash_mix(0, call->code) : 0;
	return sum;
}

static int count_steps(struct sequence *sequence, struct interval window)
{
	const struct findings *findings = sequence->findings;

	for (size_t i = VEC_COUNT_UNTIL(findings->steps, end_ns, window.start_ns);
	     i < findings->steps.count && findings->steps.items[i].start_ns < window.end_ns; i++) {
		struct interval step = { findings->steps.items[i].start_ns,
					 findings->steps.items[i].end_ns };
		uint64_t *count;

		sequence->open_step +=
			hash_part(findings->job, sequence->hashes, interval_within(step, window));
		if (step.end_ns > window.end_ns)
			break;
		if (findings->steps.items[i].is_light) {
			sequence->open_step = 0;
			continue;
		}
		count = map_insert(&sequence->step_counts, sequence->open_step + 1);
		if (!count)
			return -ENOMEM;
		if (2 * ++*count > findings->steps.count - findings->light_steps)
			sequence->step = sequence->open_step + 1;
		sequence->open_step = 0;
	}
	return 0;
}

static int gather_vocabulary(struct sequence *sequence, struct interval window)
{
	const struct job *job = sequence->findings->job;

	VEC_FOR_WITHIN(sent, job->submissions, time_ns, window) {
		/* A task that came before its name would set this rank apart. */
		bool is_named = is_work(sent) && job->ops.items[sent->op].name;
		uint64_t hash = sequence->hashes[sent->op];

		if ((!is_named && sent->class != TASK_COLLECTIVE) ||
		    map_find(&sequence->used, hash))
			continue;
		if (map_set(&sequence->used, hash, 1))
			return -ENOMEM;
		sequence->vocabulary += hash;
	}
	return 0;
}

struct sequence *sequence_new(const struct findings *findings)
{
	const struct job *job = findings->job;
	struct sequence *sequence = calloc(1, sizeof(*sequence));

	if (!sequence || !(sequence->hashes = calloc(job->ops.count + 1, sizeof(uint64_t)))) {
		free(sequence);
		return NULL;
	}
	sequence->findings = findings;
	for (size_t i = 0; i < job->ops.count; i++)
		sequence->hashes[i] = hash_operator(job, &job->ops.items[i]);
	return sequence;
}

int sequence_add(struct sequence *sequence, struct interval window)
{
	const struct findings *findings = sequence->findings;

	if (!findings->progress->joins_groups)
		return 0;
	return gather_vocabulary(sequence, window)
		       ?: findings->step_source == STEPS_NONE ? 0
							      : count_steps(sequence, window);
}

void sequence_free(struct sequence *sequence)
{
	if (!sequence)
		return;
	free(sequence->hashes);
	map_free(&sequence->step_counts);
	map_free(&sequence->used);
	free(sequence);
}

bool sequences_match(const struct sequence *a, const struct sequence *b)
{
	return a->step && b->step ? a->step == b->step : a->vocabulary == b->vocabulary;
}
