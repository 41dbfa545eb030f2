#include "analysis/verdict/profile.h"

#include "analysis/verdict/moments.h"
#include "hal/abi/symbols.h"

/* The probes take the stack of a longer wait, so one that has none was in unknown code. */
#define BRIEF_WAIT_NS (200 * NS_PER_US)
/* In so short a run, a thread does not get far from where it was. */
#define NEAR_RUN_NS (100 * NS_PER_US)
#define NEAR_ABSENCES 8
/* If a thread has fewer samples than this allows for, it was not sampled all the time. */
#define MOST_CPU_A_SAMPLE_NS (2.0 * NS_PER_S / THRIFTY_SAMPLE_HZ)

static struct stack_total *total_of(struct profile *profile, uint32_t thread, uint32_t stack,
				    uint32_t function)
{
	struct stack_total fresh = { thread, stack, .function = stack ? 0 : function };
	uint64_t *position =
		map_insert(&profile->positions,
			   hash_mix(hash_mix(0, thread), key_pair(stack, fresh.function)));

	if (!position || (!*position && VEC_PUSH(profile->stacks, fresh)))
		return NULL;
	*position = *position ?: profile->stacks.count;
	return &profile->stacks.items[*position - 1];
}

static int add_wait(struct profile *profile, const struct thread *thread, uint32_t stack,
		    uint64_t ns)
{
	struct stack_total *total = stack && ns ? total_of(profile, thread->index, stack, 0) : NULL;

	if (total)
		total->ns += (double)ns;
	return total || !stack || !ns ? 0 : -ENOMEM;
}

/* A sync polls, and neither its samples nor its naps are recorded. */
static int add_syncs(struct profile *profile, const struct job *job, const struct thread *thread,
		     struct interval part, interval_list *syncs)
{
	int err = 0;

	syncs->count = 0;
	for (size_t i = VEC_COUNT_UNTIL(job->calls, end_ns, part.start_ns);
	     !err && thread->syncs && i < job->calls.count; i++) {
		const struct span *call = &job->calls.items[i];
		uint64_t free_ns = syncs->count ? VEC_BACK(*syncs).end_ns : 0;
		struct interval own = interval_within(
			(struct interval){ MAX(call->start_ns, free_ns), call->end_ns }, part);

		if (call->thread != thread->index || !call_is_sync(call->code))
			continue;
		if (call->start_ns >= part.end_ns)
			break;
		if (own.start_ns < own.end_ns)
			err = VEC_PUSH(*syncs, own)
				      ?: add_wait(profile, thread, call->python_stack,
						  own.end_ns - own.start_ns);
	}
	return err;
}

static uint64_t outside(const interval_list *syncs, uint64_t start_ns, uint64_t end_ns,
			struct interval part)
{
	part = interval_within((struct interval){ start_ns, end_ns }, part);
	return part.start_ns < part.end_ns
		       ? part.end_ns - part.start_ns - intervals_cover(syncs, part)
		       : 0;
}

static bool has_woken(const struct thread *waker, const struct thread *woken, struct interval range)
{
	for (size_t i = VEC_COUNT_UNTIL(woken->absences, end_ns, range.start_ns);
	     i < woken->absences.count && woken->absences.items[i].ready_ns <= range.end_ns; i++) {
		const struct absence *wait = &woken->absences.items[i];

		if (wait->waker == waker->index && wait->ready_ns >= range.start_ns)
			return true;
	}
	return false;
}

/*
 * A thread that is preempted leaves no stack, and that is not equally likely everywhere: it often
 * loses its CPU to the one that it has just woken and is about to wait for. If that is autograd's,
 * the whole backward pass may be over before it gets to wait.
 */
static uint32_t guess_stack(const struct profile *profile, const struct thread *thread,
			    const struct thread *backward, size_t index)
{
	const struct absence *all = thread->absences.items;
	uint64_t ran_ns = 0, since_ns;
	size_t at;

	for (at = index + 1; at < MIN(thread->absences.count, index + NEAR_ABSENCES); at++) {
		ran_ns += all[at].start_ns - all[at - 1].end_ns;
		if (ran_ns > NEAR_RUN_NS)
			break;
		if (all[at].python_stack)
			return all[at].python_stack;
	}
	if (!backward)
		return 0;
	for (at = index, ran_ns = 0;
	     at && index - at < NEAR_ABSENCES && !all[at - 1].python_stack &&
	     ran_ns + all[at].start_ns - all[at - 1].end_ns <= NEAR_RUN_NS;
	     at--)
		ran_ns += all[at].start_ns - all[at - 1].end_ns;
	since_ns = all[at].start_ns - MIN(all[at].start_ns, NEAR_RUN_NS - ran_ns);
	return has_woken(thread, backward, (struct interval){ since_ns, all[index].start_ns })
		       ? profile->backward_stack
		       : 0;
}

/* `backward` is the thread that runs this one's backward passes, or NULL. */
static int add_thread(struct profile *profile, const struct thread *thread,
		      const struct thread *backward, struct interval part,
		      const interval_list *syncs)
{
	struct sampled_time *rest = &profile->threads.items[thread->index];
	uint64_t cpu_ns = outside(syncs, 0, UINT64_MAX, part);
	int err = 0;

	for (size_t i = VEC_COUNT_UNTIL(thread->absences, end_ns, part.start_ns);
	     !err && i < thread->absences.count && thread->absences.items[i].start_ns < part.end_ns;
	     i++) {
		const struct absence *absence = &thread->absences.items[i];
		uint64_t ns = outside(syncs, absence->start_ns, absence->end_ns, part);
		bool is_brief = absence->ready_ns - absence->start_ns < BRIEF_WAIT_NS;
		uint32_t stack = absence->python_stack;

		cpu_ns -= MIN(cpu_ns, ns);
		if (backward && stack && absence->waker == backward->index &&
		    absence->ready_ns - absence->start_ns > profile->backward_wait_ns) {
			profile->backward_stack = stack;
			profile->backward_wait_ns = absence->ready_ns - absence->start_ns;
		}
		if (!stack && is_brief && absence->end_ns - absence->start_ns >= BRIEF_WAIT_NS)
			stack = guess_stack(profile, thread, backward, i);
		if (!stack && is_brief)
			rest->delayed_ns += ns;
		else
			err = add_wait(profile, thread, stack, ns);
	}
	rest->cpu_ns += cpu_ns;
	VEC_FOR_WITHIN(sample, thread->samples, time_ns, part) {
		struct stack_total *total =
			total_of(profile, thread->index, sample->python_stack, sample->function);

		if (!total)
			return -ENOMEM;
		total->samples++;
		rest->samples++;
	}
	return err;
}

static const struct thread *find_backward_thread(const struct job_threads *threads)
{
	const struct trace *trace = threads->job->trace;

	VEC_FOR(thread, trace->threads) {
		if (threads->views[(*thread)->index].on_path &&
		    is_backward_thread(thread_name(trace, (*thread)->index)))
			return *thread;
	}
	return NULL;
}

int profile_add(struct profile *profile, const struct job_threads *threads, struct interval part)
{
	const struct thread *backward = find_backward_thread(threads);
	const struct job *job = threads->job;
	interval_list syncs = { 0 };
	int err = 0;

	while (!err && profile->threads.count < job->trace->threads.count)
		err = VEC_PUSH(profile->threads, (struct sampled_time){ 0 });
	VEC_FOR(item, job->trace->threads) {
		const struct thread *thread = *item;
		struct interval life =
			interval_within((struct interval){ MAX(thread->born_ns, thread->watched_ns),
							   thread->exit_ns ?: UINT64_MAX },
					part);

		if (!err && life.start_ns < life.end_ns && thread_works_for(thread, job))
			err = add_syncs(profile, job, thread, life, &syncs)
				      ?: add_thread(profile, thread,
						    thread->index == threads->producer ? backward
										       : NULL,
						    life, &syncs);
	}
	VEC_FREE(syncs);
	return err;
}

static int add_starved(struct profile *profile, struct thread_stack place, uint32_t function,
		       double ns)
{
	struct stack_total *total;

	if (!place.stack && !function)
		return 0;
	total = total_of(profile, place.thread, place.stack, function);
	if (total)
		total->starved_ns += ns;
	return total ? 0 : -ENOMEM;
}

int profile_add_starved(struct findings *findings, const struct moment *moment)
{
	const struct slice *slice = &moment->path.slice;
	struct thread_stack own = { moment->path.thread, moment_running_stack(moment) };
	bool is_sampled = slice->cause == CAUSE_HOST_CODE && slice->subject_type == SUBJECT_TEXT;

	return add_starved(&findings->profile, own, is_sampled ? slice->subject : 0,
			   moment->starved_ns)
		       ?: add_starved(&findings->profile,
				      backward_caller(&findings->threads, &moment->path), 0,
				      moment->starved_ns);
}

static void weigh_samples(const struct profile *profile, struct stack_total *total)
{
	const struct sampled_time *rest =
		total->samples ? &profile->threads.items[total->thread] : NULL;

	if (!rest || !rest->cpu_ns)
		return;
	total->cpu_ns = (double)total->samples *
			MIN((double)rest->cpu_ns / (double)rest->samples, MOST_CPU_A_SAMPLE_NS);
	total->ns += total->cpu_ns * (1 + (double)rest->delayed_ns / (double)rest->cpu_ns);
}

/* A value of `positions` also holds the last stack that was counted, so recursion counts once. */
static int add_to_function(struct profile *profile, const struct stack_total *total, uint64_t id,
			   const struct function *named, bool is_innermost)
{
	uint64_t *entry = map_insert(&profile->positions, hash_mix(hash_mix(0, total->thread), id));
	uint32_t number = 1 + (total - profile->stacks.items);
	struct function_total *function;

	if (!entry || (!*entry &&
		       VEC_PUSH(profile->functions,
				(struct function_total){ named->name, named->file, named->kind,
							 named->is_own, .thread = total->thread })))
		return -ENOMEM;
	if (*entry >> 32 == number)
		return 0;
	*entry = key_pair(number, (uint32_t)*entry ?: profile->functions.count);
	function = &profile->functions.items[(uint32_t)*entry - 1];
	function->total_ns += total->ns;
	function->starved_ns += total->starved_ns;
	function->self_ns += is_innermost ? total->ns : 0;
	function->self_cpu_ns += is_innermost ? total->cpu_ns : 0;
	return 0;
}

static int add_functions(struct profile *profile, const struct trace *trace,
			 const struct stack_total *total)
{
	const struct stacks *stacks = &trace->stacks;
	char *sampled = (char *)trace_text(trace, total->function);
	int err = 0;

	if (*sampled)
		return add_to_function(profile, total, hash_bytes(sampled, strlen(sampled)),
				       &(struct function){ sampled, "", .kind = FRAME_NATIVE },
				       true);
	for (uint32_t at = total->stack; !err && at; at = stack_frame(stacks, at)->caller)
		err = add_to_function(profile, total, stack_frame(stacks, at)->function,
				      stack_function(stacks, at), at == total->stack);
	return err;
}

static int by_self_time(const void *a, const void *b)
{
	const struct function_total *first = a, *second = b;

	return COMPARE(second->self_ns, first->self_ns) ?: COMPARE(second->total_ns, first->total_ns)
		       ?: strcmp(first->name, second->name) ?: strcmp(first->file, second->file)
		       ?: COMPARE(first->thread, second->thread);
}

int profile_finish(struct profile *profile, const struct trace *trace)
{
	int err = 0;

	map_free(&profile->positions);
	VEC_FOR(total, profile->stacks) {
		weigh_samples(profile, total);
		err = err ?: add_functions(profile, trace, total);
	}
	map_free(&profile->positions);
	/* The two are estimated apart, and of a few samples the part may come out the larger. */
	VEC_FOR(function, profile->functions)
		function->starved_ns = MIN(function->starved_ns, function->total_ns);
	VEC_SORT(profile->functions, by_self_time);
	return err;
}

void profile_free(struct profile *profile)
{
	VEC_FREE(profile->stacks);
	VEC_FREE(profile->functions);
	VEC_FREE(profile->threads);
	map_free(&profile->positions);
}
