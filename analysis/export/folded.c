#include "analysis/export/folded.h"

#include <math.h>

#include "analysis/verdict/moments.h"

static int add_moment(void *context, const struct moment *moment)
{
	struct path_step step = moment->path;
	struct slice *slice = &step.slice;
	uint64_t key;

	if (moment->starved_ns <= 0)
		return 0;
	slice->cause = starved_cause(slice->cause);
	key = hash_mix(0, key_pair(step.thread, slice->python_stack));
	key = hash_mix(key, key_pair(slice->cause << 8 | slice->subject_type, slice->subject));
	return blame_add(context, key, &step, moment->starved_ns);
}

/* The format has no way to escape its separator. */
static void write_name(FILE *out, const char *before, const char *name)
{
	if (!*name)
		return;
	fputs(before, out);
	for (; *name; name++)
		putc(*name == ';' ? ',' : *name, out);
}

static void write_stack(FILE *out, const struct job *job, const struct blame *blame)
{
	const struct stacks *stacks = &job->trace->stacks;
	uint32_t frames[MAX_STACK_DEPTH];
	size_t depth = stack_unfold(stacks, blame->slice.python_stack, frames);
	char culprit[CULPRIT_SIZE];

	if (job_rank(job) >= 0)
		fprintf(out, "rank %d ", job_rank(job));
	fprintf(out, "pid %u", job->pid);
	write_name(out, " ", job_property(job, PROPERTY_NAME) ?: "");
	write_name(out, ";", thread_name(job->trace, blame->thread));
	for (size_t i = 0; i < depth; i++)
		write_name(out, ";", frame_text(stacks, frames[i]).text);
	fprintf(out, ";[%s]", cause_name(blame->slice.cause));
	culprit_describe(job, &blame->slice, culprit);
	write_name(out, ";", culprit);
	fprintf(out, " %lld\n", llround(blame->ns));
}

static int write_job(struct findings *findings, FILE *out)
{
	struct blame_table stacks = { 0 };
	int err = moments_walk_covered(findings, add_moment, &stacks);

	VEC_FOR(blame, stacks.blames) {
		if (!err && llround(blame->ns))
			write_stack(out, findings->job, blame);
	}
	blame_table_free(&stacks);
	findings_release(findings);
	return err;
}

int export_folded(struct session *session, FILE *out)
{
	int err = 0;

	VEC_FOR(findings, session->jobs) {
		if (!err)
			err = write_job(*findings, out);
	}
	return err;
}
