#include "analysis/verdict/culprits.h"

/* A worker is expected to run, so a smaller delay is the greater news. */
#define RUNNING_WEIGHT 0.33
/* Of the wait. Most of it may have passed before the culprit was watched. */
#define LEAST_SHARE 0.05
#define LINES_TRIED 32

uint64_t culprit_key(const struct job *job, const struct slice *slice)
{
	uint32_t subject = slice->subject, type = slice->subject_type;

	if (type == SUBJECT_THREAD) {
		const struct thread *thread = job->trace->threads.items[subject];

		subject = thread->pid && thread->pid != job->pid ? thread->pid : thread->tid;
	}
	return key_pair(slice->cause << 8 | type, subject);
}

/* The same for all workers of one name. */
static uint32_t kind_of(const struct job *job, uint32_t index)
{
	const struct thread *thread = job->trace->threads.items[index];

	return thread->pid == job->pid ? thread->name : thread->process_name ?: thread->name;
}

struct following {
	struct findings *findings;
	const struct path_step *wait;
	uint32_t awaited;
	double share; /* of its time that was starved */
};

static int blame_end(void *context, const struct chain_end *end)
{
	const struct following *following = context;
	const struct job *job = following->findings->job;
	struct path_step step = end->step;
	struct slice *slice = &step.slice;
	uint64_t key;

	if (step.thread == following->wait->thread)
		return 0;
	/* A line of Python says more than whichever of the interpreter's functions ran for it. */
	if (slice->cause == CAUSE_HOST_CODE && slice->python_stack &&
	    slice->subject_type == SUBJECT_TEXT)
		slice->subject = slice->subject_type = 0;
	slice->suffered = following->wait->slice.cause;
	slice->awaited = following->awaited;
	key = hash_mix(
		hash_mix(culprit_key(job, slice), key_pair(slice->suffered, slice->python_stack)),
		key_pair(kind_of(job, following->awaited), kind_of(job, step.thread)));
	return blame_add(&following->findings->behind, key, &step,
			 following->share * (double)(slice->end_ns - slice->start_ns));
}

int culprits_follow(struct findings *findings, struct chain *chain, const struct path_step *step,
		    double starved_ns)
{
	const struct slice *slice = &step->slice;
	struct following following = { findings, step,
				       .awaited = slice->cause == CAUSE_FORWARDER
							  ? findings->threads.forwarder
							  : slice_awaited(slice) };

	if (slice->flags & SLICE_MAYBE_NO_WORK)
		findings->maybe_no_work_ns += starved_ns;
	if (slice->cause == CAUSE_HOST_CODE && slice->flags & SLICE_OWN_WORK)
		findings->own_work_ns += starved_ns;
	if (slice->flags & SLICE_EXPOSED)
		findings->exposed_ns += starved_ns;
	if (!following.awaited)
		return 0;
	following.share = starved_ns / (double)(slice->end_ns - slice->start_ns);
	return chain_follow(chain, &findings->threads, step, following.awaited, blame_end,
			    &following);
}

/* 0 unless it blames a thread whose name is known. */
static uint32_t blamed_name(const struct findings *findings, const struct blame *blame,
			    enum cause cause)
{
	if (blame->slice.cause != cause || blame->slice.subject_type != SUBJECT_THREAD)
		return 0;
	return findings->job->trace->threads.items[blame->slice.subject]->name;
}

/* A pool of threads, or a compiler that is started again and again, is one culprit to a reader. */
const struct blame *blame_main_culprit(const struct findings *findings, enum cause cause)
{
	const struct blame *top = blame_top(&findings->culprits, cause);
	uint64_t most_ns = top ? (uint64_t)top->ns : 0;
	struct map by_name = { 0 };
	uint32_t leader = 0;

	VEC_FOR(blame, findings->culprits.blames) {
		uint32_t name = blamed_name(findings, blame, cause);
		uint64_t *ns = name ? map_insert(&by_name, name) : NULL;

		if (ns && (*ns += (uint64_t)blame->ns) > most_ns) {
			most_ns = *ns;
			leader = name;
		}
	}
	map_free(&by_name);
	VEC_FOR(blame, findings->culprits.blames) {
		if (leader && blamed_name(findings, blame, cause) == leader)
			return blame;
	}
	return top;
}

size_t blame_namesakes(const struct findings *findings, const struct blame *blame)
{
	uint32_t name = blamed_name(findings, blame, blame->slice.cause);
	size_t count = 0;

	/* Every thread of a Python program has its name, so only a like share makes a pool. */
	VEC_FOR(other, findings->culprits.blames)
		count += name && other != blame && other->ns * 10 >= blame->ns &&
			 blamed_name(findings, other, blame->slice.cause) == name;
	return count;
}

/* Whether it ends a chain that began with the main culprit of `cause`. */
static bool lies_behind(const struct findings *findings, const struct blame *end, enum cause cause,
			uint32_t awaited)
{
	/* The forwarder sleeps between its rounds, which is no fault. */
	return end->slice.suffered == cause && end->slice.cause != CAUSE_UNKNOWN &&
	       (cause != CAUSE_FORWARDER || end->slice.cause != CAUSE_SLEEP) &&
	       kind_of(findings->job, end->slice.awaited) == kind_of(findings->job, awaited);
}

const struct blame *blame_behind_culprit(const struct findings *findings, enum cause cause)
{
	const struct blame *top = blame_main_culprit(findings, cause), *found = NULL;
	uint32_t awaited = cause == CAUSE_FORWARDER ? findings->threads.forwarder
			   : top		    ? slice_awaited(&top->slice)
						    : 0;
	double total_ns[CAUSES] = { 0 };
	enum cause most = CAUSE_UNKNOWN;
	struct map by_line = { 0 };
	uint64_t most_ns = 0;

	VEC_FOR(end, findings->behind.blames) {
		enum cause held_by = end->slice.cause;

		if (!awaited || !lies_behind(findings, end, cause, awaited))
			continue;
		total_ns[held_by] +=
			held_by == CAUSE_HOST_CODE ? end->ns * RUNNING_WEIGHT : end->ns;
		if (total_ns[held_by] > total_ns[most])
			most = held_by;
	}
	if (!top || total_ns[most] < LEAST_SHARE * top->ns)
		return NULL;
	/* The table is sorted, so each line stands for its largest stack. */
	VEC_FOR(end, findings->behind.blames) {
		uint64_t line =
			stack_line_key(&findings->job->trace->stacks, end->slice.python_stack);
		uint64_t ns = 0;

		if (end->slice.cause != most || !lies_behind(findings, end, cause, awaited) ||
		    map_find(&by_line, line) || map_set(&by_line, line, 1))
			continue;
		for (const struct blame *other = end; other <= VEC_LAST(findings->behind.blames);
		     other++) {
			if (other->slice.cause == most &&
			    lies_behind(findings, other, cause, awaited) &&
			    stack_line_key(&findings->job->trace->stacks,
					   other->slice.python_stack) == line)
				ns += (uint64_t)other->ns;
		}
		/* Time with no stack is mostly that before the first could be taken. */
		ns = line ? ns : ns / 4;
		if (!found || ns > most_ns) {
			most_ns = ns;
			found = end;
		}
		if (by_line.count == LINES_TRIED)
			break;
	}
	map_free(&by_line);
	return found;
}
