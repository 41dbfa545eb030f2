#include "analysis/export/html/timeline.h"

#include <math.h>

#include "analysis/job/curves.h"
#include "analysis/support/sentence.h"
#include "analysis/verdict/moments.h"

/* A reading of the queues is drawn this far to each side, so that a lack of readings shows. */
#define READING_REACH_NS NS_PER_MS
/* A thread that the job waited for gets a lane from this share of the starved time on. */
#define CULPRIT_SHARE 0.02

static void choose_thread(struct timeline_writer *writer, uint32_t thread)
{
	for (size_t i = 0; i < writer->thread_count; i++) {
		if (writer->threads[i] == thread)
			return;
	}
	if (!thread || !writer->findings->job->trace->threads.items[thread]->watched)
		return;
	if (writer->thread_count < THREAD_LANES)
		writer->threads[writer->thread_count++] = thread;
	else
		writer->threads_left_out++;
}

/* PyTorch starts a backward thread for every device of the host, and most never run. */
static bool has_run(const struct findings *findings, uint32_t thread)
{
	return findings->job->trace->threads.items[thread]->submits ||
	       (thread < findings->profile.threads.count &&
		findings->profile.threads.items[thread].samples);
}

int timeline_writer_init(struct timeline_writer *writer, struct findings *findings,
			 const struct plan *plan)
{
	const struct trace *trace = findings->job->trace;
	const struct thread_view *views = findings->threads.views;

	*writer = (struct timeline_writer){ .findings = findings };
	choose_thread(writer, findings->threads.producer);
	for (uint32_t thread = 1; thread < trace->threads.count; thread++) {
		if (views[thread].on_path && has_run(findings, thread))
			choose_thread(writer, thread);
	}
	VEC_FOR(blame, findings->culprits.blames) {
		if (views[blame->thread].on_path && !has_run(findings, blame->thread) &&
		    writer->thread_count < THREAD_LANES)
			choose_thread(writer, blame->thread);
	}
	VEC_FOR(blame, findings->culprits.blames) {
		uint32_t thread = blame->slice.subject;
		const struct job *owner;

		if (blame->slice.subject_type != SUBJECT_THREAD || views[thread].on_path ||
		    blame->slice.cause == CAUSE_PREEMPTED ||
		    blame->ns < CULPRIT_SHARE * (double)findings->starved_ns)
			continue;
		/* Only its own job's view knows the syncs of another job's thread. */
		owner = trace_job(trace, trace->threads.items[thread]->pid);
		if (!owner || owner == findings->job)
			choose_thread(writer, thread);
	}
	return named_lanes_fill(findings, plan, &writer->named);
}

void timeline_writer_free(struct timeline_writer *writer)
{
	named_lanes_free(&writer->named);
	for (size_t i = 0; i < LANES; i++)
		VEC_FREE(writer->lanes[i].cells);
}

static void write_cell_texts(const struct timeline_writer *writer, const struct slice *slice)
{
	const struct job *job = writer->findings->job;
	struct json_out *json = writer->json;
	char text[CULPRIT_SIZE];

	if (slice->cause >= (unsigned)CELL_KERNEL) {
		json_text(json, NULL, labels_text(&writer->named.labels, slice->subject));
		json_text(json, NULL, labels_text(&writer->named.labels, slice->python_stack));
	} else if (slice->cause == CELL_LAUNCH || slice->cause == CELL_COLLECTIVE) {
		json_text(json, NULL, op_name(job, slice->subject, text));
	} else if (slice->subject_type != SUBJECT_NONE || slice->python_stack) {
		culprit_describe(job, slice, text);
		json_text(json, NULL, text);
		where_describe(job, slice->python_stack, text);
		json_text(json, NULL, text);
	}
}

/* Empties the lane. A cell is [gap, length, kind, merged, value, subject?, where?], in us. */
static void write_lane(struct timeline_writer *writer, struct lane *lane, const char *type,
		       const char *name)
{
	struct json_out *json = writer->json;
	int64_t at_us = 0;

	if (!lane->cells.count)
		return;
	json_open(json, NULL, '{');
	json_text(json, "type", type);
	json_text(json, "name", name);
	json_open(json, "cells", '[');
	VEC_FOR(cell, lane->cells) {
		int64_t start_us = (cell->slice.start_ns - lane->extent.start_ns) / NS_PER_US;
		int64_t end_us = (cell->slice.end_ns - lane->extent.start_ns) / NS_PER_US;

		json_open(json, NULL, '[');
		json_integer(json, NULL, start_us - at_us);
		json_integer(json, NULL, end_us - start_us);
		json_integer(json, NULL, cell->slice.cause);
		json_integer(json, NULL, cell->merged);
		json_integer(json, NULL, llround(cell->value));
		if (!cell->merged)
			write_cell_texts(writer, &cell->slice);
		json_close(json, ']');
		at_us = end_us;
	}
	json_close(json, ']');
	json_close(json, '}');
	lane->cells.count = 0;
}

static unsigned device_state(const struct findings *findings, const struct moment *moment)
{
	const struct evidence *evidence = moment->evidence;

	if (moment->path.slice.cause == CAUSE_NO_WORK)
		return CAUSE_NO_WORK;
	if (!evidence)
		return findings->basis == BASIS_SYNCS ? CAUSE_UNKNOWN : CELL_ESTIMATED;
	return evidence->kind == EVIDENCE_PROOF ? CELL_MEASURED : CELL_ESTIMATED;
}

static int add_moment(void *context, const struct moment *moment)
{
	struct timeline_writer *writer = context;
	const struct slice *slice = &moment->path.slice;
	struct slice state = { slice->start_ns, slice->end_ns,
			       .cause = device_state(writer->findings, moment) };
	double starved = moment->starved_ns / (double)(slice->end_ns - slice->start_ns);
	int err = lane_extend(&writer->lanes[LANE_DEVICE], state, round(100 * starved));

	return err ? err : lane_extend(&writer->lanes[LANE_PATH], *slice, 0);
}

static int fill_moments(struct timeline_writer *writer, struct interval part)
{
	return moments_walk(writer->findings, part, add_moment, writer);
}

static uint64_t reach_back(uint64_t time_ns)
{
	return time_ns - MIN(time_ns, READING_REACH_NS);
}

/* Readings within reach of each other meet halfway. */
static int add_reading(struct lane *lane, uint64_t previous_ns, uint64_t time_ns, uint64_t pending)
{
	struct slice reading = { MAX(reach_back(time_ns), (previous_ns + time_ns) / 2),
				 time_ns + READING_REACH_NS, .cause = CELL_MEASURED };
	struct cell *last = VEC_LAST(lane->cells);

	if (last)
		last->slice.end_ns =
			MIN(last->slice.end_ns, MAX(reading.start_ns, last->slice.start_ns + 1));
	return lane_extend(lane, reading, (double)pending);
}

static int fill_queue_depth(struct timeline_writer *writer, struct interval part)
{
	const struct job *job = writer->findings->job;
	const struct queue_sample *samples = job->queue_samples.items;
	struct lane *lane = &writer->lanes[LANE_QUEUE];
	size_t at = VEC_COUNT_UNTIL(job->queue_samples, time_ns, reach_back(part.start_ns));
	size_t end = VEC_COUNT_UNTIL(job->queue_samples, time_ns, part.end_ns + READING_REACH_NS);
	uint64_t pending = 0, previous_ns = 0;
	int err = 0;

	/* Back to the start of the sweep, which reads each queue once at most. */
	for (size_t i = 0;
	     i < job->queues.count && at && !(samples[at - 1].flags & QUEUE_ENDS_SWEEP); i++)
		at--;
	for (; !err && at < end; at++) {
		const struct queue_sample *sample = &samples[at];

		if (!(sample->flags & QUEUE_PARKED))
			pending += queue_sample_pending(sample);
		if (!(sample->flags & QUEUE_ENDS_SWEEP))
			continue;
		err = add_reading(lane, previous_ns, sample->time_ns, pending);
		previous_ns = sample->time_ns;
		pending = 0;
	}
	return err;
}

static int fill_communication(struct timeline_writer *writer, struct interval part)
{
	const interval_list *waits = &writer->findings->starvation.communication;
	struct lane *lane = &writer->lanes[LANE_COMMUNICATION];
	int err = 0;

	for (size_t i = VEC_COUNT_UNTIL(*waits, end_ns, part.start_ns);
	     !err && i < waits->count && waits->items[i].start_ns < part.end_ns; i++)
		err = lane_extend(lane,
				  (struct slice){ waits->items[i].start_ns, waits->items[i].end_ns,
						  .cause = CELL_ESTIMATED },
				  0);
	return err;
}

/* A submission is an instant, so its cell is the time that led up to it. */
static int fill_submissions(struct timeline_writer *writer, struct interval part)
{
	const struct job *job = writer->findings->job;
	struct lane *lane = &writer->lanes[LANE_SUBMISSIONS];
	int err = 0;

	for (size_t i = VEC_COUNT_UNTIL(job->submissions, time_ns, part.start_ns);
	     !err && i < job->submissions.count && job->submissions.items[i].time_ns <= part.end_ns;
	     i++) {
		const struct submission *task = &job->submissions.items[i];
		unsigned kind = task->class == TASK_COLLECTIVE ? CELL_COLLECTIVE : CELL_LAUNCH;

		err = lane_add(lane, (struct slice){ 0, task->time_ns, task->op, .cause = kind },
			       0);
	}
	return err;
}

/* Calls are sorted by their end, so one that outlasts the step is missed only behind another. */
static int fill_calls(struct timeline_writer *writer, struct interval part)
{
	const span_list *calls = &writer->findings->job->calls;
	struct lane *lane = &writer->lanes[LANE_CALLS];
	int err = 0;

	for (size_t i = VEC_COUNT_UNTIL(*calls, end_ns, part.start_ns);
	     !err && i < calls->count && calls->items[i].start_ns < part.end_ns; i++) {
		const struct span *call = &calls->items[i];

		err = lane_add(lane,
			       (struct slice){ call->start_ns, call->end_ns, call->code,
					       call->python_stack, .cause = CELL_CALL,
					       .subject_type = SUBJECT_CALL },
			       0);
	}
	return err;
}

static int fill_thread(struct timeline_writer *writer, size_t number, struct interval part)
{
	uint32_t index = writer->threads[number];
	const struct trace *trace = writer->findings->job->trace;
	const struct thread *thread = trace->threads.items[index];
	const struct thread_view *view = job_threads_view(&writer->findings->threads, index);
	struct lane *lane = &writer->lanes[LANE_THREAD + number];
	struct slice running = { thread->born_ns, .cause = CAUSE_HOST_CODE };
	int err = 0;

	if (!view)
		return -ENOMEM;
	for (size_t i = VEC_COUNT_UNTIL(view->slices, end_ns, part.start_ns);
	     !err && i < view->slices.count && view->slices.items[i].start_ns < part.end_ns; i++) {
		struct slice slice = view->slices.items[i];

		if (slice.flags & SLICE_FOLLOW)
			slice.cause = CELL_WAITING;
		running.end_ns = slice.start_ns;
		err = lane_add(lane, running, 0);
		if (!err)
			err = lane_extend(lane, slice, 0);
	}
	running.end_ns = MIN(thread->exit_ns ?: trace->last_ns, part.end_ns);
	if (!err)
		err = lane_add(lane, running, 0);
	return err;
}

static int write_series(struct timeline_writer *writer, const struct device *device,
			const struct series *series)
{
	struct lane *lane = &writer->lanes[LANE_COUNTER];
	struct sentence name = { 0 };
	int err = 0;

	for (size_t i = VEC_COUNT_UNTIL(series->values, end_ns, lane->extent.start_ns);
	     !err && i < series->values.count &&
	     series->values.items[i].start_ns < lane->extent.end_ns;
	     i++) {
		const struct counter_value *value = &series->values.items[i];

		err = lane_extend(
			lane,
			(struct slice){ value->start_ns, value->end_ns, .cause = CELL_MEASURED },
			value->value);
	}
	lane_reduce(lane, writer->allowance);
	if (device->id == HOST_DEVICE)
		say(&name, "%s polled", series->name);
	else
		say(&name, "%s NPU %u, %s", series->name, device->id,
		    counter_origin_name(series->origin));
	write_lane(writer, lane, "counter", name.text);
	return err;
}

static int write_counters(struct timeline_writer *writer)
{
	static const char *const names[] = {
		COUNTER_AICORE,	   COUNTER_VECTOR,   COUNTER_HBM_USED, COUNTER_HBM_READ,
		COUNTER_HBM_WRITE, COUNTER_PCIE_H2D, COUNTER_PCIE_D2H, COUNTER_HCCS_TX,
		COUNTER_HCCS_RX,   COUNTER_NIC_TX,   COUNTER_NIC_RX,   COUNTER_ROCE_RETRIES,
	};
	static const char *const curve_names[] = { CURVE_TENSORS,   CURVE_RESERVED,
						   CURVE_HOST_CPU,  CURVE_JOB_MEMORY,
						   CURVE_HOST_READ, CURVE_HOST_RX };
	const struct device *curves = findings_curves(writer->findings);
	int err = 0;

	for (size_t i = 0; !err && i < ARRAY_SIZE(curve_names); i++) {
		if (device_series(curves, curve_names[i]))
			err = write_series(writer, curves, device_series(curves, curve_names[i]));
	}
	VEC_FOR(device, writer->findings->counters.devices) {
		for (size_t i = 0; !err && i < ARRAY_SIZE(names); i++) {
			const struct series *series = device_series(device, names[i]);

			if (series)
				err = write_series(writer, device, series);
		}
	}
	return err;
}

static int fill_lanes(void *context, struct interval part)
{
	static int (*const fills[])(struct timeline_writer *, struct interval) = {
		fill_moments, fill_queue_depth, fill_communication, fill_submissions, fill_calls,
	};
	struct timeline_writer *writer = context;
	int err = 0;

	for (size_t i = 0; !err && i < ARRAY_SIZE(fills); i++)
		err = fills[i](writer, part);
	for (size_t i = 0; !err && i < writer->thread_count; i++)
		err = fill_thread(writer, i, part);
	for (size_t i = 0; i < LANES; i++)
		lane_reduce(&writer->lanes[i], writer->allowance);
	return err;
}

static void write_threads(struct timeline_writer *writer)
{
	const struct trace *trace = writer->findings->job->trace;

	for (size_t i = 0; i < writer->thread_count; i++) {
		struct sentence name = { 0 };

		say(&name, "%s %u", thread_name(trace, writer->threads[i]),
		    trace->threads.items[writer->threads[i]]->tid);
		write_lane(writer, &writer->lanes[LANE_THREAD + i], "thread", name.text);
	}
}

static void write_named_lane(struct timeline_writer *writer, const struct step *step, size_t number,
			     const char *type, const char *name)
{
	struct lane *lane =
		named_lane(&writer->named, step - writer->findings->steps.items, number);

	if (!lane)
		return;
	lane_reduce(lane, writer->allowance);
	write_lane(writer, lane, type, name);
	VEC_FREE(lane->cells);
}

static void write_named(struct timeline_writer *writer, const struct step *step)
{
	write_named_lane(writer, step, NAMED_KERNELS, "kernels",
			 writer->findings->task_times.tasks.count ? "Kernels"
								  : "Kernels (estimated)");
	for (size_t row = RANGE_ROWS; row--;)
		write_named_lane(writer, step, NAMED_RANGES + row, "ranges", "Ranges");
	write_named_lane(writer, step, NAMED_LINES, "frames", "Python line (sampled)");
	write_named_lane(writer, step, NAMED_FUNCTIONS, "frames", "What it called (sampled)");
}

int timeline_write(struct timeline_writer *writer, const struct step *step, size_t allowance,
		   struct json_out *json)
{
	static const struct {
		const char *type, *name;
	} job_lanes[] = {
		[LANE_DEVICE] = { "device", "NPU starved" },
		[LANE_PATH] = { "path", "Launch path" },
		[LANE_QUEUE] = { "queue", "Queue depth" },
		[LANE_COMMUNICATION] = { "communication", "Communication wait" },
		[LANE_SUBMISSIONS] = { "submissions", "Submissions" },
		[LANE_CALLS] = { "calls", "Runtime calls" },
	};
	struct interval extent = { step->start_ns, step->end_ns };
	int err;

	writer->json = json;
	writer->allowance = allowance;
	for (size_t i = 0; i < LANES; i++)
		writer->lanes[i].extent = extent;
	err = findings_walk(writer->findings, extent, fill_lanes, writer);
	json_open(json, NULL, '[');
	for (size_t i = 0; i < ARRAY_SIZE(job_lanes); i++)
		write_lane(writer, &writer->lanes[i], job_lanes[i].type, job_lanes[i].name);
	err = err ?: write_counters(writer);
	write_threads(writer);
	write_named(writer, step);
	json_close(json, ']');
	return err;
}
