#include "analysis/causes/threads.h"

#include "analysis/steps/repetition/history.h"
#include "analysis/support/parallel.h"
#include "analysis/support/text.h"
#include "hal/abi/symbols.h"

/* TASK_QUEUE_ENABLE=2 spins for 200,000 looks; without it acl_thread blocks at once. */
#define SPIN_NS (200 * NS_PER_US)
#define MANY_ABSENCES 20000

bool reads_eventfd(const struct absence *absence)
{
	return absence->class == SYSCALL_READ && absence->file_type == FILE_EVENTFD;
}

static bool has_consumer_name(const struct trace *trace, const struct thread *thread)
{
	return is_consumer_thread(trace_text(trace, thread->name));
}

static uint64_t waker_key(uint32_t woken, bool by_eventfd, uint32_t waker)
{
	return key_pair(woken << 1 | by_eventfd, waker);
}

static unsigned stage_of(const struct trace *trace, uint32_t thread)
{
	return pipeline_stage_of(thread_name(trace, thread));
}

static bool feeds_pipeline(const struct job *job, uint32_t waker)
{
	return job->trace->threads.items[waker]->tid == job->pid ||
	       stage_of(job->trace, waker) > FRONTEND_STAGE;
}

static int learn_waits(struct job_threads *threads, const struct thread *thread,
		       struct interval extent)
{
	struct thread_habits *habits = &threads->habits.items[thread->index];
	const struct job *job = threads->job;
	uint64_t recent_key = 0;
	size_t sent = 0;

	for (size_t i = VEC_COUNT_UNTIL(thread->absences, end_ns, extent.start_ns);
	     i < thread->absences.count && thread->absences.items[i].end_ns <= extent.end_ns; i++) {
		const struct absence *absence = &thread->absences.items[i];
		bool by_eventfd = reads_eventfd(absence);
		uint64_t key = waker_key(thread->index, by_eventfd, absence->waker);

		if (!by_eventfd && absence->class != SYSCALL_FUTEX)
			continue;
		if (key != recent_key && map_set(&threads->wakers, recent_key = key, 1))
			return -ENOMEM;
		habits->reads_eventfd |= by_eventfd;
		habits->takes_tasks |= absence->waker && feeds_pipeline(job, absence->waker);
		while (sent < job->submissions.count &&
		       job->submissions.items[sent].time_ns <= absence->start_ns)
			sent++;
		if (!by_eventfd || !sent)
			continue;
		habits->blocks++;
		habits->late_blocks +=
			job->submissions.items[sent - 1].time_ns + SPIN_NS < absence->start_ns;
	}
	return 0;
}

static int give_habits(struct job_threads *threads)
{
	while (threads->habits.count < threads->job->trace->threads.count) {
		if (VEC_PUSH(threads->habits, (struct thread_habits){ 0 }))
			return -ENOMEM;
	}
	return 0;
}

static int learn_launches(struct job_threads *threads, struct interval extent)
{
	const struct job *job = threads->job;

	while (threads->launches.count < job->ops.count) {
		if (VEC_PUSH(threads->launches, 0))
			return -ENOMEM;
	}
	VEC_FOR_WITHIN(sent, job->submissions, time_ns, extent) {
		threads->launches.items[sent->op]++;
		if (threads->sent_ns)
			threads->gaps[63 -
				      __builtin_clzll((sent->time_ns - threads->sent_ns) | 1)]++;
		threads->sent_ns = sent->time_ns;
	}
	return 0;
}

int job_threads_learn(struct job_threads *threads, struct interval extent)
{
	const struct trace *trace = threads->job->trace;
	int err = give_habits(threads) ?: learn_launches(threads, extent);

	VEC_FOR(item, trace->threads) {
		const struct thread *thread = *item;

		if (err || thread->pid != threads->job->pid)
			continue;
		threads->habits.items[thread->index].has_run |=
			thread->samples.count ||
			(thread->absences.count &&
			 !(thread->absences.items[0].flags & OFF_CPU_OPEN));
		for (size_t i = 0; stage_of(trace, thread->index) && i < thread->samples.count; i++)
			threads->habits.items[thread->index].takes_tasks |= is_pipeline_spin(
				trace_text(trace, thread->samples.items[i].function));
		if (thread->submits || has_consumer_name(trace, thread))
			err = learn_waits(threads, thread, extent);
	}
	return err;
}

static bool is_consumer(const struct job_threads *threads, const struct thread *thread)
{
	/* Every thread that MindSpore's first stage starts has its name. */
	if (stage_of(threads->job->trace, thread->index) == FRONTEND_STAGE)
		return thread->submits || threads->habits.items[thread->index].takes_tasks;
	return has_consumer_name(threads->job->trace, thread) ||
	       (thread->submits && !thread->syncs && thread->tid != thread->pid &&
		threads->habits.items[thread->index].reads_eventfd);
}

/* The variable may have been set after exec, where we cannot see it. */
static bool spins(const struct job *job, const struct thread_habits *habits)
{
	return property_number(job_property(job, PROPERTY_ENV_PREFIX "TASK_QUEUE_ENABLE"), 1) ==
		       2 ||
	       habits->late_blocks * 2 > habits->blocks;
}

/* HCCL's watchdog queues calls too, but they only destroy events. */
static bool is_watchdog(const struct trace *trace, uint32_t thread)
{
	return text_starts_with(thread_name(trace, thread), "hccl_watchdog");
}

static void mark_producers(struct job_threads *threads, const struct thread *consumer)
{
	const struct trace *trace = threads->job->trace;
	/* Whoever else wakes a consumer with an eventfd only released a lock. */
	bool by_eventfd = threads->habits.items[consumer->index].reads_eventfd;

	VEC_FOR(waker, trace->threads) {
		uint32_t index = (*waker)->index;

		if ((*waker)->pid == consumer->pid && !is_watchdog(trace, index) &&
		    !stage_of(trace, index) &&
		    map_find(&threads->wakers, waker_key(consumer->index, by_eventfd, index)))
			threads->views[index].on_path = true;
	}
}

/*
 * Autograd starts a thread for each device of the host, and only that of the job's device works.
 * If none has run, as in a hang, any of them may be the one.
 */
static void mark_backward_threads(struct job_threads *threads)
{
	const struct trace *trace = threads->job->trace;
	bool found = false;

	for (int must_have_run = 1; must_have_run >= 0 && !found; must_have_run--) {
		VEC_FOR(item, trace->threads) {
			const struct thread *thread = *item;

			if (thread->pid == threads->job->pid &&
			    is_backward_thread(trace_text(trace, thread->name)) &&
			    (!must_have_run || threads->habits.items[thread->index].has_run))
				found = threads->views[thread->index].on_path = true;
		}
	}
}

static void choose_producer(struct job_threads *threads)
{
	const struct job *job = threads->job;
	int best = 0;

	VEC_FOR(item, job->trace->threads) {
		const struct thread *thread = *item;
		const struct thread_view *view = &threads->views[thread->index];
		bool is_main = thread->tid == job->pid && thread->exit_ns == job->exit_ns;
		/* A backward thread works only while the one that called it waits. */
		bool leads =
			view->on_path && !is_backward_thread(trace_text(job->trace, thread->name));
		int merit = 1 + 4 * leads + 2 * thread->syncs + is_main;

		if (thread->pid == job->pid && !view->consumer && merit > best) {
			best = merit;
			threads->producer = thread->index;
		}
	}
	threads->views[threads->producer].on_path = threads->producer != 0;
}

uint32_t job_threads_stand_in(const struct job_threads *threads, struct interval range)
{
	uint32_t found = threads->producer;
	uint64_t most_ns = 0;

	VEC_FOR(item, threads->job->trace->threads) {
		const struct thread *thread = *item;
		bool uses_device = thread->submits || thread->syncs || thread->calls;
		uint64_t busy_ns = uses_device && thread->pid == threads->job->pid &&
						   !threads->views[thread->index].consumer
					   ? thread_busy_ns(thread, range)
					   : 0;

		if (busy_ns > most_ns) {
			most_ns = busy_ns;
			found = thread->index;
		}
	}
	return found;
}

/* MindSpore's stages feed each other. Python feeds the first, and any other consumer. */
static void link_consumers(struct job_threads *threads)
{
	const struct trace *trace = threads->job->trace;
	uint32_t feeders[LAUNCH_STAGE + 1] = { 0 };

	for (uint32_t i = 0; i < threads->habits.count; i++) {
		if (threads->views[i].consumer &&
		    !text_starts_with(thread_name(trace, i), "bprop") &&
		    !feeders[stage_of(trace, i)])
			feeders[stage_of(trace, i)] = i;
	}
	for (uint32_t i = 0; i < threads->habits.count; i++) {
		unsigned stage = stage_of(trace, i);

		threads->views[i].upstream =
			(stage > FRONTEND_STAGE ? feeders[stage - 1] : 0) ?: threads->producer;
	}
}

static void choose_dispatcher(struct job_threads *threads)
{
	uint64_t most = 0;

	threads->dispatcher = threads->producer;
	VEC_FOR(thread, threads->job->trace->threads) {
		if ((*thread)->pid == threads->job->pid && (*thread)->submits > most) {
			most = (*thread)->submits;
			threads->dispatcher = (*thread)->index;
		}
	}
}

static void find_purpose(struct job_threads *threads)
{
	const struct job *job = threads->job;

	for (size_t op = 0; op < job->ops.count; op++) {
		enum op_role role = op_role_of(trace_text(job->trace, job->ops.items[op].name));

		threads->trains |= role == ROLE_BACKWARD || role == ROLE_OPTIMIZER;
		if (role == ROLE_SAMPLING && op < threads->launches.count)
			threads->tokens = MAX(threads->tokens, threads->launches.items[op]);
	}
	VEC_FOR(item, job->trace->threads) {
		const struct thread *thread = *item;

		threads->trains |= thread->pid == job->pid &&
				   is_backward_thread(trace_text(job->trace, thread->name)) &&
				   threads->habits.items[thread->index].has_run;
	}
}

static void find_usual_gap(struct job_threads *threads)
{
	uint64_t count = 0, shorter = 0;

	for (size_t bin = 0; bin < ARRAY_SIZE(threads->gaps); bin++)
		count += threads->gaps[bin];
	for (size_t bin = 0; bin < ARRAY_SIZE(threads->gaps) && shorter * 2 < count; bin++) {
		shorter += threads->gaps[bin];
		threads->usual_gap_ns = 1ULL << bin;
	}
}

static uint32_t find_forwarder(const struct job *job)
{
	VEC_FOR(thread, job->trace->threads) {
		VEC_FOR(device, job->host_devices) {
			if ((*thread)->watched &&
			    forwarder_device(trace_text(job->trace, (*thread)->name)) == *device)
				return (*thread)->index;
		}
	}
	return 0;
}

static bool is_long_to_paint(const struct job_threads *threads, size_t thread)
{
	return threads->views[thread].on_path &&
	       threads->job->trace->threads.items[thread]->absences.count >= MANY_ABSENCES;
}

static int paint_if_long(void *threads, size_t thread)
{
	return !is_long_to_paint(threads, thread) || job_threads_view(threads, thread) ? 0
										       : -ENOMEM;
}

unsigned job_threads_long_to_paint(const struct job_threads *threads)
{
	unsigned long_ones = 0;

	for (size_t thread = 0; thread < threads->habits.count; thread++)
		long_ones += is_long_to_paint(threads, thread);
	return long_ones;
}

static void unpaint(struct thread_view *view, bool keeps_room)
{
	view->painted = false;
	view->cursor = view->slices.count = view->spare.count = 0;
	if (keeps_room)
		return;
	VEC_FREE(view->slices);
	VEC_FREE(view->spare);
}

/* The launch path's timelines will be needed, and none depends on another. */
int job_threads_repaint(struct job_threads *threads)
{
	unsigned long_ones = job_threads_long_to_paint(threads);

	/* A long one keeps its room, as fresh pages cost more than painting them. */
	for (size_t i = 0; i < threads->habits.count; i++)
		unpaint(&threads->views[i], is_long_to_paint(threads, i));
	return long_ones ? parallel_for(threads->habits.count, long_ones, paint_if_long, threads)
			 : 0;
}

int job_threads_cast(struct job_threads *threads)
{
	const struct job *job = threads->job;
	const struct trace *trace = job->trace;

	if (!give_habits(threads))
		threads->views = calloc(trace->threads.count, sizeof(*threads->views));
	if (!threads->views)
		return -ENOMEM;
	VEC_FOR(item, trace->threads) {
		const struct thread *thread = *item;
		struct thread_view *view = &threads->views[thread->index];

		if (thread->pid != job->pid)
			continue;
		view->consumer = is_consumer(threads, thread);
		view->runs_backward = is_backward_thread(thread_name(trace, thread->index));
		view->on_path |= view->consumer || thread->submits || thread->syncs;
		if (view->consumer) {
			view->spins = spins(job, &threads->habits.items[thread->index]);
			mark_producers(threads, thread);
		}
	}
	mark_backward_threads(threads);
	choose_producer(threads);
	link_consumers(threads);
	choose_dispatcher(threads);
	threads->forwarder = find_forwarder(job);
	find_purpose(threads);
	find_usual_gap(threads);
	return 0;
}

void job_threads_unpaint(struct job_threads *threads)
{
	for (size_t i = 0; threads->views && i < threads->habits.count; i++)
		unpaint(&threads->views[i], false);
}

void job_threads_free(struct job_threads *threads)
{
	job_threads_unpaint(threads);
	VEC_FREE(threads->habits);
	VEC_FREE(threads->launches);
	map_free(&threads->wakers);
	free(threads->views);
	threads->views = NULL;
}

struct thread_view *job_threads_view(struct job_threads *threads, uint32_t thread)
{
	struct thread_view *view = &threads->views[thread];

	if (!view->painted &&
	    paint_timeline(threads, threads->job->trace->threads.items[thread], view))
		return NULL;
	view->painted = true;
	return view;
}
