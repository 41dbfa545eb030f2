#include "analysis/export/scene/stage.h"
#include "analysis/ranks/ranks.h"

/* These are not in the history, so no window need be loaded for them. */
#define LASTING_ITEMS (1U << ITEM_STEP | 1U << ITEM_LOSS | 1U << ITEM_COUNTER)

static const struct thread *thread_at(const struct stage *stage, uint32_t index)
{
	return stage->trace->threads.items[index];
}

static void show_steps(struct stage *stage)
{
	const struct findings *findings = stage->findings;

	if (findings->step_source == STEPS_NONE)
		return;
	SPOOL_FOR(step, findings->steps) {
		stage_show(stage, &(struct item){ ITEM_STEP, step->start_ns, step->end_ns,
						  thread_at(stage, findings->threads.producer),
						  .step = step });
	}
}

static void show_submissions(struct stage *stage)
{
	uint64_t serial = stage->sent_before;

	VEC_FOR_WITHIN(sent, stage->job->submissions, time_ns, stage->part) {
		stage_show(stage, &(struct item){ ITEM_SUBMISSION, sent->time_ns, sent->time_ns,
						  thread_at(stage, sent->thread),
						  .name = stage_label(stage, LABEL_OP, sent->op),
						  .serial = serial++, .submission = sent });
	}
}

static void show_calls(struct stage *stage)
{
	VEC_FOR(call, stage->job->calls) {
		stage_show(stage,
			   &(struct item){
				   ITEM_CALL, call->start_ns, call->end_ns,
				   thread_at(stage, call->thread),
				   .name = stage_label(stage, LABEL_CALL, call->code),
				   .where = stage_label(stage, LABEL_WHERE, call->python_stack),
				   .is_cut = call->open, .span = call });
	}
}

static void show_mark(struct stage *stage, const struct mark *mark, uint64_t end_ns, bool is_open)
{
	stage_show(stage,
		   &(struct item){ ITEM_MARK, mark->time_ns, end_ns, thread_at(stage, mark->thread),
				   .name = stage_label(stage, LABEL_TEXT, mark->text),
				   .is_cut = is_open });
}

static void end_range(struct stage *stage, const struct mark *end)
{
	for (size_t i = stage->open_ranges.count; i--;) {
		struct mark *start = &stage->open_ranges.items[i];

		if (start->range != end->range)
			continue;
		show_mark(stage, start, end->time_ns, false);
		*start = stage->open_ranges.items[--stage->open_ranges.count];
		return;
	}
}

static void show_marks(struct stage *stage)
{
	bool is_first = stage->part.start_ns == stage->stretches.items[0].start_ns;
	bool is_last = stage->part.end_ns == VEC_BACK(stage->stretches).end_ns;
	struct interval part = stage->part;
	struct interval read = { is_first ? 0 : part.start_ns, is_last ? UINT64_MAX : part.end_ns };

	VEC_FOR_WITHIN(mark, stage->job->marks, time_ns, read) {
		if (mark->type == MARK_POINT || mark->type == MARK_FRAMEWORK)
			show_mark(stage, mark, mark->time_ns, false);
		else if (mark->type == MARK_RANGE_END)
			end_range(stage, mark);
		else if (mark->type == MARK_RANGE_START && VEC_PUSH(stage->open_ranges, *mark))
			stage->err = -ENOMEM;
	}
	if (!is_last)
		return;
	/* Under a schedule, the end of a range may just not have been kept. */
	stage->part = ALL_TIME;
	VEC_FOR(start, stage->open_ranges) {
		size_t stretch = VEC_COUNT_UNTIL(stage->stretches, end_ns, start->time_ns);

		if (stretch < stage->stretches.count)
			show_mark(stage, start, stage->stretches.items[stretch].end_ns, true);
	}
	stage->part = part;
}

/* Only changes are shown, and the first sample of each stretch. */
static void show_queue_depths(struct stage *stage)
{
	const struct job *job = stage->job;
	uint64_t *last_shown = stage->shown_depths;

	VEC_FOR_WITHIN(sample, job->queue_samples, time_ns, stage->part) {
		const struct queue *queue = &job->queues.items[sample->queue];
		uint16_t pending = queue_sample_pending(sample);
		uint64_t shown = key_pair(
			1 + VEC_COUNT_UNTIL(stage->stretches, start_ns, sample->time_ns - 1),
			pending);

		if (shown == last_shown[sample->queue] ||
		    (sample->flags & QUEUE_PARKED && !queue->fed))
			continue;
		last_shown[sample->queue] = shown;
		stage_show(stage,
			   &(struct item){ ITEM_QUEUE_DEPTH, sample->time_ns, sample->time_ns,
					   thread_at(stage, 0), .queue = { queue->id, pending } });
	}
}

static void show_band(void *context, const struct band *band)
{
	struct stage *stage = context;
	struct item item = { ITEM_BAND,
			     band->path.slice.start_ns,
			     band->path.slice.end_ns,
			     thread_at(stage, band->path.thread),
			     .is_estimate = band->is_estimate,
			     .band = band };

	if (band->kind == BAND_STARVED)
		stage_explain(stage, &band->path.slice, &item);
	else
		item.name = stage_label(stage, LABEL_BAND, band->kind);
	stage_show(stage, &item);
}

static void show_bands(struct stage *stage)
{
	stage->err = bands_walk(stage->findings, stage->part, show_band, stage) ?: stage->err;
}

static void show_losses(struct stage *stage)
{
	VEC_FOR(loss, stage->trace->losses) {
		stage_show(stage, &(struct item){ ITEM_LOSS, loss->start_ns, loss->end_ns,
						  .thread = thread_at(stage, 0) });
	}
}

struct interval scene_extent(const struct findings *findings)
{
	const struct job *job = findings->job;
	struct interval extent = { job->attached_ns, job->trace->last_ns };

	if (!findings->covered.count)
		return extent;
	extent.start_ns = findings->covered.items[0].start_ns;
	if (!findings->is_silent || job->kept_steps.count ||
	    job->last_send_ns > VEC_LAST(findings->covered)->end_ns)
		extent.end_ns = VEC_LAST(findings->covered)->end_ns;
	return extent;
}

static int choose_stretches(struct stage *stage)
{
	struct interval extent = scene_extent(stage->findings);

	VEC_FOR(range, stage->findings->covered) {
		if (VEC_PUSH(stage->stretches, *range))
			return -ENOMEM;
	}
	if (!stage->stretches.count)
		return VEC_PUSH(stage->stretches, extent);
	VEC_LAST(stage->stretches)->end_ns = extent.end_ns;
	return 0;
}

static void show_kinds(struct stage *stage, unsigned kinds)
{
	static void (*const shows[ITEM_KINDS])(struct stage *) = {
		[ITEM_STEP] = show_steps,
		[ITEM_SUBMISSION] = show_submissions,
		[ITEM_CALL] = show_calls,
		[ITEM_IOCTL] = show_ioctls,
		[ITEM_MARK] = show_marks,
		[ITEM_STATE] = show_states,
		[ITEM_WAKEUP] = show_wakeups,
		[ITEM_CPU_RUN] = show_cpu_runs,
		[ITEM_QUEUE_DEPTH] = show_queue_depths,
		[ITEM_BAND] = show_bands,
		[ITEM_LOSS] = show_losses,
		[ITEM_TASK] = show_tasks,
		[ITEM_ESTIMATED_TASK] = show_estimated_tasks,
		[ITEM_COUNTER] = show_counters,
		[ITEM_STACK] = show_stacks,
	};

	for (int kind = 0; !stage->err && kind < ITEM_KINDS; kind++) {
		if (stage->visitor->kinds & kinds & 1U << kind)
			shows[kind](stage);
	}
}

static int show_history(void *context, struct interval part)
{
	struct stage *stage = context;
	const struct job *job = stage->job;

	stage->part = part;
	choose_threads(stage);
	show_kinds(stage, ~LASTING_ITEMS);
	stage->sent_before += VEC_COUNT_UNTIL(job->submissions, time_ns, part.end_ns) -
			      VEC_COUNT_UNTIL(job->submissions, time_ns, part.start_ns);
	return stage->err;
}

static int show_all(struct stage *stage)
{
	unsigned history = stage->visitor->kinds & ~LASTING_ITEMS;
	int err = choose_stretches(stage);

	if (!stage->findings->task_times.tasks.count)
		history &= ~(1U << ITEM_TASK);
	stage->part = ALL_TIME;
	if (!err)
		show_kinds(stage, LASTING_ITEMS);
	if (err || stage->err || !history)
		return err ?: stage->err;
	return findings_walk(stage->findings,
			     (struct interval){ stage->stretches.items[0].start_ns,
						VEC_BACK(stage->stretches).end_ns },
			     show_history, stage);
}

int scene_walk(struct findings *findings, const struct item_visitor *visitor)
{
	const struct job *job = findings->job;
	struct stage stage = { findings,
			       job,
			       job->trace,
			       visitor,
			       .shown_depths = calloc(job->queues.count + 1, sizeof(uint64_t)),
			       .free_ns = calloc(job->queues.count + 1, sizeof(uint64_t)),
			       .shown = calloc(job->trace->threads.count, sizeof(bool)) };

	stage.err = stage.shown_depths && stage.free_ns && stage.shown ? show_all(&stage) : -ENOMEM;
	findings_release(findings);
	VEC_FREE(stage.open_ranges);
	free(stage.shown_depths);
	free(stage.free_ns);
	VEC_FREE(stage.stretches);
	free(stage.shown);
	map_free(&stage.labels_by_key);
	return stage.err ?: visitor->labels->err;
}

uint64_t epoch_offset_ns(const struct trace *trace)
{
	return property_number(trace_property(trace, PROPERTY_EPOCH_OFFSET), 0);
}

uint64_t common_offset_ns(const struct session *session, size_t job)
{
	const struct rank *rank = &session->ranks->all.items[job];

	return rank->leader && rank->is_lined_up
		       ? epoch_offset_ns(rank->leader->findings->job->trace) -
				 (uint64_t)rank->offset_ns
		       : epoch_offset_ns(rank->findings->job->trace);
}
