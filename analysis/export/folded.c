#include "analysis/export/folded.h"

#include <math.h>

#include "analysis/verdict/moments.h"

struct starved_stacks {
	const struct findings *findings;
	struct blame_table table;
};

static int add_moment(void *context, const struct moment *moment)
{
	struct starved_stacks *stacks = context;
	struct path_step step = moment->path;
	struct slice *slice = &step.slice;
	struct thread_stack place;
	uint64_t key;

	if (moment->starved_ns <= 0)
		return 0;
	place = moment_place(stacks->findings, moment);
	step.thread = place.thread;
	slice->python_stack = place.stack;
	slice->cause = starved_cause(slice->cause);
	key = hash_mix(0, key_pair(step.thread, slice->python_stack));
	key = hash_mix(key, key_pair(slice->cause << 8 | slice->subject_type, slice->subject));
	return blame_add(&stacks->table, key, &step, moment->starved_ns);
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

static void write_stack(FILE *out, const struct job *job, uint32_t index, uint32_t stack)
{
	const struct trace *trace = job->trace;
	const struct thread *thread = trace->threads.items[index];
	uint32_t frames[MAX_STACK_DEPTH];
	size_t depth = stack_unfold(&trace->stacks, stack, frames);

	if (job_rank(job) >= 0)
		fprintf(out, "rank %d ", job_rank(job));
	fprintf(out, "pid %u", job->pid);
	write_name(out, " ", job_property(job, PROPERTY_NAME) ?: "");
	if (thread->pid && thread->pid != job->pid) {
		fprintf(out, ";pid %u", thread->pid);
		write_name(out, " ", trace_text(trace, thread->process_name));
	}
	write_name(out, ";", thread_label(trace, index));
	for (size_t i = 0; i < depth; i++)
		write_name(out, ";", frame_text(&trace->stacks, frames[i]).text);
}

static int write_starved(struct findings *findings, FILE *out)
{
	struct starved_stacks stacks = { .findings = findings };
	int err = moments_walk_covered(findings, add_moment, &stacks);
	char culprit[CULPRIT_SIZE];

	VEC_FOR(blame, stacks.table.blames) {
		if (err || !llround(blame->ns))
			continue;
		write_stack(out, findings->job, blame->thread, blame->slice.python_stack);
		fprintf(out, ";[%s]", cause_name(blame->slice.cause));
		culprit_describe(findings->job, &blame->slice, culprit);
		write_name(out, ";", culprit);
		fprintf(out, " %lld\n", llround(blame->ns));
	}
	blame_table_free(&stacks.table);
	findings_release(findings);
	return err;
}

static void write_profile(const struct findings *findings, enum folded_weight weight, FILE *out)
{
	VEC_FOR(total, findings->profile.stacks) {
		long long ns = llround(weight == WEIGHT_CPU ? total->cpu_ns : total->ns);

		if (!ns)
			continue;
		write_stack(out, findings->job, total->thread, total->stack);
		write_name(out, ";", trace_text(findings->job->trace, total->function));
		fprintf(out, " %lld\n", ns);
	}
}

int export_folded(struct session *session, enum folded_weight weight, FILE *out)
{
	int err = 0;

	VEC_FOR(findings, session->jobs) {
		if (weight != WEIGHT_STARVED)
			write_profile(*findings, weight, out);
		else if (!err)
			err = write_starved(*findings, out);
	}
	return err;
}
