#include "analysis/ranks/sequence.h"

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
static uint64_t hash_step(const struct job *job, const uint64_t *hashes, const struct step *step)
{
	uint64_t sum = 1;

	for (size_t i = VEC_COUNT_UNTIL(job->submissions, time_ns, step->start_ns);
	     i < job->submissions.count && job->submissions.items[i].time_ns <= step->end_ns; i++)
		sum += is_work(&job->submissions.items[i]) ? hashes[job->submissions.items[i].op]
							   : 0;
	/* A collective goes by its call: the tasks in it depend on the rank's place in the ring. */
	for (size_t i = VEC_COUNT_UNTIL(job->calls, end_ns, step->start_ns);
	     i < job->calls.count && job->calls.items[i].end_ns <= step->end_ns; i++)
		sum += call_is_collective(job->calls.items[i].code)
			       ? hash_mix(0, job->calls.items[i].code)
			       : 0;
	return sum;
}

static int find_usual_step(const struct findings *findings, const uint64_t *hashes, uint64_t *out)
{
	struct map counts = { 0 };
	int err = 0;

	VEC_FOR(step, findings->steps) {
		uint64_t hash = hash_step(findings->job, hashes, step);
		uint64_t *count = map_insert(&counts, hash);

		if (!count)
			err = -ENOMEM;
		else if (2 * ++*count > findings->steps.count)
			*out = hash;
	}
	map_free(&counts);
	return err;
}

static int find_vocabulary(const struct job *job, const uint64_t *hashes, uint64_t *out)
{
	struct map used = { 0 };
	int err = 0;

	VEC_FOR(submission, job->submissions) {
		/* A task that came before its name would set this rank apart. */
		bool is_named = is_work(submission) && job->ops.items[submission->op].name;

		if (!err && (is_named || submission->class == TASK_COLLECTIVE))
			err = map_set(&used, hashes[submission->op], 1);
	}
	MAP_FOR(slot, used)
		*out += slot->key;
	map_free(&used);
	return err;
}

int sequence_measure(const struct findings *findings, struct sequence *out)
{
	const struct job *job = findings->job;
	uint64_t *hashes = calloc(job->ops.count + 1, sizeof(*hashes));
	int err;

	*out = (struct sequence){ 0 };
	if (!hashes)
		return -ENOMEM;
	for (size_t i = 0; i < job->ops.count; i++)
		hashes[i] = hash_operator(job, &job->ops.items[i]);
	err = find_vocabulary(job, hashes, &out->vocabulary);
	if (!err && findings->step_source != STEPS_NONE)
		err = find_usual_step(findings, hashes, &out->step);
	free(hashes);
	return err;
}
