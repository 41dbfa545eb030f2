#include "analysis/export/scene/stage.h"

static const struct thread *thread_at(const struct stage *stage, uint32_t index)
{
	return stage->trace->threads.items[index];
}

static void show_steps(struct stage *stage)
{
	const struct findings *findings = stage->findings;

	if (findings->step_source == STEPS_NONE)
		return;
	VEC_FOR(step, findings->steps) {
		stage_show(stage, &(struct item){ ITEM_STEP, step->start_ns, step->end_ns,
						  thread_at(stage, findings->threads.producer),
						  .step = step });
	}
}

static void show_submissions(struct stage *stage)
{
	VEC_FOR(sent, stage->job->submissions) {
		stage_show(stage, &(struct item){ ITEM_SUBMISSION, sent->time_ns, sent->time_ns,
						  thread_at(stage, sent->thread),
						  .name = stage_label(stage, LABEL_OP, sent->op),
						  .submission = sent });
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

static void show_marks(struct stage *stage)
{
	struct map open_ranges = { 0 };

	VEC_FOR(mark, stage->job->marks) {
		const struct mark *start = map_pointer(&open_ranges, mark->range);

		if (mark->type == MARK_POINT) {
			show_mark(stage, mark, mark->time_ns, false);
		} else if (mark->type == MARK_RANGE_START) {
			if (map_set(&open_ranges, mark->range, (uintptr_t)mark))
				stage->err = -ENOMEM;
		} else if (start) {
			show_mark(stage, start, mark->time_ns, false);
			map_remove(&open_ranges, mark->range);
		}
	}
	/* Under a schedule, the end of a range may just not have been kept. */
	MAP_FOR(slot, open_ranges) {
		const struct mark *start = map_pointer(&open_ranges, slot->key);
		size_t window = VEC_COUNT_UNTIL(stage->windows, end_ns, start->time_ns);

		if (window < stage->windows.count)
			show_mark(stage, start, stage->windows.items[window].end_ns, true);
	}
	map_free(&open_ranges);
}

/* Only changes are shown, and the first sample of each window. */
static void show_queue_depths(struct stage *stage)
{
	const struct job *job = stage->job;
	uint64_t *last_shown = calloc(job->queues.count + 1, sizeof(*last_shown));

	if (!last_shown) {
		stage->err = -ENOMEM;
		return;
	}
	VEC_FOR(sample, job->queue_samples) {
		const struct queue *queue = &job->queues.items[sample->queue];
		uint16_t pending = queue_sample_pending(sample);
		uint64_t shown =
			key_pair(1 + VEC_COUNT_UNTIL(stage->windows, start_ns, sample->time_ns - 1),
				 pending);

		if (shown == last_shown[sample->queue] ||
		    (sample->flags & QUEUE_PARKED && !queue->fed))
			continue;
		last_shown[sample->queue] = shown;
		stage_show(stage,
			   &(struct item){ ITEM_QUEUE_DEPTH, sample->time_ns, sample->time_ns,
					   thread_at(stage, 0), .queue = { queue->id, pending } });
	}
	free(last_shown);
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
	if (bands_walk(stage->findings, show_band, stage))
		stage->err = -ENOMEM;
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
	const struct submission *last = VEC_LAST(job->submissions);
	struct interval extent = { job->attached_ns, job->trace->last_ns };

	if (!findings->covered.count)
		return extent;
	extent.start_ns = findings->covered.items[0].start_ns;
	if (!findings_are_silent(findings) || job->kept_steps.count ||
	    (last && last->time_ns > VEC_LAST(findings->covered)->end_ns))
		extent.end_ns = VEC_LAST(findings->covered)->end_ns;
	return extent;
}

static int choose_windows(struct stage *stage)
{
	struct interval extent = scene_extent(stage->findings);

	VEC_FOR(range, stage->findings->covered) {
		if (VEC_PUSH(stage->windows, *range))
			return -ENOMEM;
	}
	if (!stage->windows.count)
		return VEC_PUSH(stage->windows, extent);
	VEC_LAST(stage->windows)->end_ns = extent.end_ns;
	return 0;
}

int scene_walk(struct findings *findings, const struct item_visitor *visitor)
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
		[ITEM_COUNTER] = show_counters,
	};
	struct stage stage = { findings, findings->job, findings->job->trace, .visitor = visitor };

	stage.err = choose_windows(&stage) ?: choose_threads(&stage);
	for (int kind = 0; !stage.err && kind < ITEM_KINDS; kind++) {
		if (visitor->kinds & 1U << kind)
			shows[kind](&stage);
	}
	VEC_FREE(stage.windows);
	free(stage.shown);
	map_free(&stage.labels_by_key);
	return stage.err ?: visitor->labels->err;
}

uint64_t epoch_offset_ns(const struct trace *trace)
{
	return property_number(trace_property(trace, PROPERTY_EPOCH_OFFSET), 0);
}
