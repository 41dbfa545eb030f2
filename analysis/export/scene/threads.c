/* The items that tell what each thread did, and who kept it from its CPU. */
#include "analysis/export/scene/stage.h"

/* Of other processes, those that the job waited for: loaders, an engine, the driver's forwarder. */
void choose_threads(struct stage *stage)
{
	const struct trace *trace = stage->trace;

	VEC_FOR(blame, stage->findings->culprits.blames) {
		if (blame->slice.subject_type == SUBJECT_THREAD &&
		    blame->slice.cause != CAUSE_PREEMPTED)
			stage->shown[blame->slice.subject] = true;
	}
	VEC_FOR(blame, stage->findings->behind.blames)
		stage->shown[blame->thread] = true;
	VEC_FOR(item, trace->threads) {
		const struct thread *thread = *item;

		if (thread->pid != stage->job->pid)
			continue;
		stage->shown[thread->index] = true;
		VEC_FOR(absence, thread->absences)
			stage->shown[absence->waker] = true;
	}
	VEC_FOR(item, trace->threads) {
		const struct thread *thread = *item;

		stage->shown[thread->index] &=
			thread->index && (thread->pid == stage->job->pid ||
					  (thread->watched && !trace_job(trace, thread->pid)));
	}
}

static void for_each_shown(struct stage *stage,
			   void (*show)(struct stage *stage, const struct thread *thread))
{
	VEC_FOR(thread, stage->trace->threads) {
		if (stage->shown[(*thread)->index])
			show(stage, *thread);
	}
}

static void show_thread_ioctls(struct stage *stage, const struct thread *thread)
{
	VEC_FOR(ioctl, thread->spans[SPAN_IOCTL]) {
		stage_show(stage,
			   &(struct item){ ITEM_IOCTL, ioctl->start_ns, ioctl->end_ns, thread,
					   .name = stage_label(stage, LABEL_IOCTL, ioctl->code),
					   .span = ioctl });
	}
}

void show_ioctls(struct stage *stage)
{
	for_each_shown(stage, show_thread_ioctls);
}

/* Samples stand for the time around them, and throttling is only polled. */
static bool is_estimated(const struct slice *slice)
{
	return slice->cause == CAUSE_GC || slice->cause == CAUSE_THROTTLED || slice->kernel_stack ||
	       (slice->cause == CAUSE_HOST_CODE && slice->subject_type == SUBJECT_TEXT);
}

struct states {
	struct stage *stage;
	const struct thread *thread;
	struct slice growing;
};

static void show_state(const struct states *states)
{
	struct stage *stage = states->stage;
	const struct slice *slice = &states->growing;
	struct item item = { ITEM_STATE, .thread = states->thread, .cause = slice->cause,
			     .is_estimate = is_estimated(slice) };

	if (slice->start_ns >= slice->end_ns)
		return;
	stage_explain(stage, slice, &item);
	/* It is on no lock, whatever call it sleeps in. */
	if (slice->flags & SLICE_FOLLOW &&
	    stage->findings->threads.views[states->thread->index].consumer)
		item.name = labels_add(stage->visitor->labels, "task_queue_empty");
	stage_show(stage, &item);
}

static void add_state(struct states *states, struct slice slice, uint64_t end_ns)
{
	struct slice *growing = &states->growing;

	slice.start_ns = growing->end_ns;
	if (end_ns <= slice.start_ns)
		return;
	if (!slices_agree(growing, &slice) || growing->flags != slice.flags) {
		show_state(states);
		*growing = slice;
	}
	growing->end_ns = end_ns;
}

static void show_thread_states(struct stage *stage, const struct thread *thread)
{
	const struct thread_view *view = job_threads_view(&stage->findings->threads, thread->index);
	const struct slice running = { .cause = CAUSE_HOST_CODE };
	uint64_t born_ns =
		MAX(thread->born_ns ?: stage->job->attached_ns, stage->findings->window.start_ns);
	uint64_t gone_ns =
		MIN(thread->exit_ns ?: stage->trace->last_ns, stage->findings->window.end_ns);
	struct states states = { stage, thread, { .start_ns = born_ns, .end_ns = born_ns } };

	if (!view) {
		stage->err = -ENOMEM;
		return;
	}
	VEC_FOR(slice, view->slices) {
		add_state(&states, running, MIN(slice->start_ns, gone_ns));
		add_state(&states, *slice, MIN(slice->end_ns, gone_ns));
	}
	add_state(&states, running, gone_ns);
	show_state(&states);
}

void show_states(struct stage *stage)
{
	for_each_shown(stage, show_thread_states);
}

static void show_thread_wakeups(struct stage *stage, const struct thread *thread)
{
	VEC_FOR(absence, thread->absences) {
		if (stage->shown[absence->waker] && absence->waker != thread->index &&
		    !(absence->flags & (OFF_CPU_OPEN | OFF_CPU_UNPAIRED)))
			stage_show(stage,
				   &(struct item){
					   ITEM_WAKEUP, absence->ready_ns, absence->end_ns, thread,
					   .waker = stage->trace->threads.items[absence->waker] });
	}
}

void show_wakeups(struct stage *stage)
{
	for_each_shown(stage, show_thread_wakeups);
}

void show_cpu_runs(struct stage *stage)
{
	uint8_t used[(UINT16_MAX + 1) / NBBY] = { 0 };

	VEC_FOR(thread, stage->trace->threads) {
		if (!stage->shown[(*thread)->index])
			continue;
		VEC_FOR(absence, (*thread)->absences)
			setbit(used, absence->cpu);
	}
	VEC_FOR(run, stage->trace->cpu_runs) {
		if (isset(used, run->cpu) && run->thread)
			stage_show(stage,
				   &(struct item){ ITEM_CPU_RUN, run->start_ns, run->end_ns,
						   stage->trace->threads.items[run->thread],
						   .name = stage_label(
							   stage, LABEL_CULPRIT + SUBJECT_THREAD,
							   run->thread),
						   .cpu = run->cpu });
	}
}
