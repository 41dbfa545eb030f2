/* Draws a job's items as trace_view.json. */
#include <inttypes.h>
#include <math.h>

#include "analysis/export/ascend/ascend.h"
#include "analysis/export/ascend/vendor_counters.h"
#include "analysis/export/levels.h"
#include "analysis/export/scene/scene.h"
#include "analysis/report/wording.h"
#include "analysis/verdict/step_columns.h"

struct view {
	const struct findings *findings;
	struct labels labels;
	struct lanes lanes;
	uint32_t flows;
	const struct series *series; /* the one that `track` is of */
	struct track track;
	struct chrome out;
};

static const char *text_of(const struct view *view, uint32_t label)
{
	return labels_text(&view->labels, label);
}

/* Leaves the event open for more arguments. */
static void begin_slice(struct view *view, const struct item *item, struct lane lane,
			const char *category, const char *prefix, const char *name)
{
	struct chrome *out = &view->out;

	chrome_begin(out, 'X', prefix, name, lane);
	chrome_time(out, item->start_ns);
	chrome_duration(out, item->start_ns, item->end_ns);
	if (category)
		chrome_text(out, "cat", category);
	chrome_args(out);
	if (item->culprit)
		chrome_text(out, "culprit", text_of(view, item->culprit));
	if (item->where)
		chrome_text(out, "where", text_of(view, item->where));
	if (item->is_estimate)
		chrome_true(out, "estimated");
	if (item->is_cut)
		chrome_true(out, "cut");
}

static void draw_slice(struct view *view, const struct item *item, struct lane lane,
		       const char *category, const char *name)
{
	begin_slice(view, item, lane, category, "", name);
	chrome_end(&view->out);
}

static struct lane own_lane(struct view *view, enum process_lane process, const struct item *item)
{
	return lane_of_thread(&view->lanes, process, item->thread);
}

#define DRAW_COUNT(name, value) chrome_integer(&view->out, name, value);
#define DRAW_TIME(name, value) chrome_microseconds(&view->out, name "(us)", value);

static void draw_step(struct view *view, const struct item *item)
{
	const struct findings *findings = view->findings;
	const struct step *step = item->step;
	char number[24];

	snprintf(number, sizeof(number), "%" PRId64, step->index);
	begin_slice(view, item, own_lane(view, PROCESS_PYTHON, item), "cpu_op", "ProfilerStep#",
		    number);
	chrome_text(&view->out, "step_source", step_source_name(findings->step_source));
	STEP_COLUMNS(DRAW_COUNT, DRAW_TIME, NO_COLUMN)
	chrome_text(&view->out, "starved_source", basis_name(findings->basis));
	if (step->slow)
		chrome_text(&view->out, "slow", word_slow_step(findings, step).text);
	chrome_end(&view->out);
}

static void draw_submission(struct view *view, const struct item *item)
{
	const struct submission *sent = item->submission;
	const struct job *job = view->findings->job;

	begin_slice(view, item, own_lane(view, PROCESS_CANN, item), NULL, "",
		    submission_is_launch(sent) ? "Node@launch" : "Driver@send");
	chrome_text(&view->out, "item_id", text_of(view, item->name));
	chrome_integer(&view->out, "connection_id", 1 + (int64_t)item->serial);
	chrome_integer(&view->out, "queue", job->queues.items[sent->queue].id);
	chrome_end(&view->out);
}

static void draw_call(struct view *view, const struct item *item)
{
	const struct span *call = item->span;
	const char *name = text_of(view, item->name);

	begin_slice(view, item, own_lane(view, PROCESS_CANN, item), NULL,
		    call_level(call->code)->prefix, name);
	if (call->code == CALL_COPY || call->code == CALL_ALLOC)
		chrome_integer(&view->out, "bytes", (int64_t)call->arguments[0]);
	if (call_is_collective(call->code))
		chrome_integer(&view->out, "count", (int64_t)call->arguments[0]);
	chrome_end(&view->out);
}

static void draw_ioctl(struct view *view, const struct item *item)
{
	static const char *const directions[] = { "H2H", "H2D", "D2H", "D2D" };
	const struct span *ioctl = item->span;

	begin_slice(view, item, own_lane(view, PROCESS_DRIVER, item), "ioctl", "",
		    text_of(view, item->name));
	if (ioctl->arguments[0])
		chrome_integer(&view->out, "bytes", (int64_t)ioctl->arguments[0]);
	if ((size_t)ioctl->direction < ARRAY_SIZE(directions))
		chrome_text(&view->out, "direction", directions[ioctl->direction]);
	if (ioctl->result)
		chrome_integer(&view->out, "result", ioctl->result);
	chrome_end(&view->out);
}

static void draw_mark(struct view *view, const struct item *item)
{
	draw_slice(view, item,
		   lane_of_range(&view->lanes, item->thread,
				 (struct interval){ item->start_ns, item->end_ns }),
		   "mstx", text_of(view, item->name));
}

static void draw_state(struct view *view, const struct item *item)
{
	draw_slice(view, item, own_lane(view, PROCESS_STATES, item), NULL,
		   text_of(view, item->name));
	if (item->thread->pid != view->findings->job->pid)
		return;
	if (item->cause == CAUSE_GC)
		draw_slice(view, item,
			   lane_called(&view->lanes, PROCESS_GC, item->thread->tid, "Python GC"),
			   "GC", "GC");
	if (item->cause == CAUSE_GIL)
		draw_slice(view, item, own_lane(view, PROCESS_GIL, item), "GIL", "take_gil");
}

static void draw_flow_end(struct view *view, char phase, const char *name, struct lane lane,
			  uint64_t time_ns)
{
	chrome_begin(&view->out, phase, "", name, lane);
	chrome_time(&view->out, time_ns);
	chrome_text(&view->out, "cat", name);
	chrome_integer(&view->out, "id", view->flows);
	if (phase == 'f')
		chrome_text(&view->out, "bp", "e");
	chrome_end(&view->out);
}

static void draw_wakeup(struct view *view, const struct item *item)
{
	if (item->is_cut)
		return;
	view->flows++;
	draw_flow_end(view, 's', "wakeup",
		      lane_of_thread(&view->lanes, PROCESS_STATES, item->waker), item->start_ns);
	draw_flow_end(view, 'f', "wakeup", own_lane(view, PROCESS_STATES, item), item->end_ns);
}

static void draw_cpu_run(struct view *view, const struct item *item)
{
	draw_slice(view, item, lane_numbered(&view->lanes, PROCESS_RIVALS, "CPU", item->cpu), NULL,
		   text_of(view, item->name));
}

static void draw_queue_depth(struct view *view, const struct item *item)
{
	char number[8];

	snprintf(number, sizeof(number), "%u", item->queue.id);
	chrome_begin(&view->out, 'C', "Queue ", number,
		     lane_of_process(&view->lanes, PROCESS_QUEUES));
	chrome_time(&view->out, item->start_ns);
	chrome_args(&view->out);
	chrome_integer(&view->out, "pending", item->queue.pending);
	chrome_end(&view->out);
}

static void draw_band(struct view *view, const struct item *item)
{
	enum band_kind kind = item->band->kind;
	enum process_lane process = kind < BAND_STARVED ? PROCESS_OVERLAP : PROCESS_STARVATION;

	draw_slice(view, item, lane_called(&view->lanes, process, kind, band_name(kind)), NULL,
		   text_of(view, item->name));
}

static void draw_loss(struct view *view, const struct item *item)
{
	draw_slice(view, item,
		   lane_called(&view->lanes, PROCESS_STARVATION, BAND_KINDS, "Lost events"), NULL,
		   "lost events");
}

static void draw_task(struct view *view, const struct item *item)
{
	const struct submission *sent = item->submission;
	const struct job *job = view->findings->job;
	struct lane stream = lane_numbered(&view->lanes, PROCESS_HARDWARE, "Stream",
					   submission_stream(job, sent));

	begin_slice(view, item, stream, NULL, "", text_of(view, item->name));
	chrome_text(&view->out, "Task Type",
		    submission_is_launch(sent)
			    ? core_type_name(kind_core(job, item->task_kind)) ?: "N/A"
			    : job->ops.items[sent->op].type);
	chrome_integer(&view->out, "Task Id", sent->task_id);
	chrome_integer(&view->out, "connection_id", 1 + (int64_t)item->serial);
	chrome_end(&view->out);
	view->flows++;
	draw_flow_end(view, 's', "HostToDevice", own_lane(view, PROCESS_CANN, item), sent->time_ns);
	draw_flow_end(view, 'f', "HostToDevice", stream, item->start_ns);
}

static void draw_counter(struct view *view, const struct item *item)
{
	const struct track *track = &view->track;

	if (view->series != item->counter.series) {
		view->series = item->counter.series;
		view->track = track_of(view->findings->job, item->counter.device, view->series);
	}
	chrome_begin(&view->out, 'C', "", track->name,
		     lane_of_process(&view->lanes, track->process));
	chrome_time(&view->out, item->start_ns);
	chrome_args(&view->out);
	chrome_number(&view->out, track->key, item->counter.value / track->unit);
	chrome_end(&view->out);
}

static void draw(void *context, const struct item *item)
{
	static void (*const draws[ITEM_KINDS])(struct view *, const struct item *) = {
		[ITEM_STEP] = draw_step,
		[ITEM_SUBMISSION] = draw_submission,
		[ITEM_CALL] = draw_call,
		[ITEM_IOCTL] = draw_ioctl,
		[ITEM_MARK] = draw_mark,
		[ITEM_STATE] = draw_state,
		[ITEM_WAKEUP] = draw_wakeup,
		[ITEM_CPU_RUN] = draw_cpu_run,
		[ITEM_QUEUE_DEPTH] = draw_queue_depth,
		[ITEM_BAND] = draw_band,
		[ITEM_LOSS] = draw_loss,
		[ITEM_TASK] = draw_task,
		[ITEM_COUNTER] = draw_counter,
	};

	draws[item->kind](context, item);
}

int ascend_trace_view(const struct ascend_rank *rank, FILE *out)
{
	const struct job *job = rank->findings->job;
	struct view *view = calloc(1, sizeof(*view));
	int err;

	if (!view)
		return -ENOMEM;
	view->findings = rank->findings;
	view->lanes = (struct lanes){ .out = &view->out, .job = job };
	view->out.file = out;
	view->out.epoch_offset_ns = epoch_offset_ns(job->trace);
	view->out.pretty = rank->pretty;
	err = scene_walk(
		rank->findings,
		&(struct item_visitor){ ALL_ITEMS & ~(1U << ITEM_ESTIMATED_TASK | 1U << ITEM_STACK),
					&view->labels, draw, view });
	if (!err)
		err = chrome_finish(&view->out);
	labels_free(&view->labels);
	lanes_free(&view->lanes);
	free(view);
	return err;
}
