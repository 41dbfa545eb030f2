/* Draws each job's items as track events. */
#include "analysis/export/perfetto/perfetto.h"

#include <inttypes.h>

#include "analysis/export/levels.h"
#include "analysis/export/perfetto/tracks.h"
#include "analysis/export/scene/scene.h"
#include "analysis/job/curves.h"
#include "analysis/report/wording.h"
#include "analysis/verdict/step_columns.h"

struct view {
	struct packets packets;
	const struct findings *findings;
	struct tracks tracks;
	uint64_t offset_ns;
	/* Launches take the odd flows from here on, and wake-ups the even ones. */
	uint64_t first_flow, wakeups;
	struct track_event event;
};

static uint32_t label_of(struct view *view, const char *text)
{
	return labels_add(&view->packets.labels, text);
}

static void add_argument(struct view *view, const char *key, uint32_t text, int64_t number)
{
	struct track_event *event = &view->event;

	if (event->argument_count < MOST_ARGUMENTS)
		event->arguments[event->argument_count++] =
			(struct argument){ label_of(view, key), text, number };
}

/* Takes the arguments and flows that were set since the last one. */
static void emit(struct view *view, enum event_type type, uint64_t track, uint64_t time_ns,
		 uint32_t name)
{
	struct track_event *event = &view->event;

	event->type = type;
	event->track = track;
	event->time_ns = time_ns + view->offset_ns;
	event->name = name;
	packets_add_event(&view->packets, event);
	event->argument_count = event->flow_in = event->flow_out = 0;
	event->unique_name = NULL;
}

static void draw_named(struct view *view, const struct item *item, struct track_lane *lane,
		       uint32_t name)
{
	uint64_t track = tracks_take_row(&view->tracks, lane,
					 (struct interval){ item->start_ns, item->end_ns });

	if (item->culprit)
		add_argument(view, "culprit", item->culprit, 0);
	if (item->where)
		add_argument(view, "where", item->where, 0);
	if (item->is_estimate && item->kind != ITEM_ESTIMATED_TASK)
		add_argument(view, "estimated", 0, 1);
	if (item->is_cut)
		add_argument(view, "cut", 0, 1);
	emit(view, item->start_ns < item->end_ns ? SLICE_BEGIN : INSTANT, track, item->start_ns,
	     name);
	if (item->start_ns < item->end_ns)
		emit(view, SLICE_END, track, item->end_ns, 0);
}

static void draw_own(struct view *view, const struct item *item, enum lane_type type)
{
	draw_named(view, item, tracks_thread_lane(&view->tracks, type, item->thread), item->name);
}

static struct track_lane *numbered_lane(struct view *view, enum lane_type type, const char *noun,
					uint32_t number)
{
	char name[48];

	snprintf(name, sizeof(name), "%s %u%s", noun, number,
		 type == LANE_ESTIMATED_STREAM ? " (estimated)" : "");
	return tracks_lane(&view->tracks, type, number, name);
}

#define ADD_COUNT(name, value) add_argument(view, name, 0, value);
#define ADD_TIME(name, value) add_argument(view, name "_ns", 0, value);

static void draw_step(struct view *view, const struct item *item)
{
	const struct step_kinds *kinds = &view->findings->kinds;
	const struct step *step = item->step;
	char name[32];

	snprintf(name, sizeof(name), "ProfilerStep#%" PRId64, step->index);
	STEP_COLUMNS(ADD_COUNT, ADD_TIME, NO_COLUMN)
	if (kinds->count > 1)
		add_argument(view, "kind", label_of(view, kinds->items[step->kind].name), 0);
	if (step->slow)
		add_argument(view, "slow",
			     label_of(view, word_slow_step(view->findings, step).text), 0);
	view->event.unique_name = name;
	draw_named(view, item, tracks_lane(&view->tracks, LANE_STEPS, 0, "Steps"), 0);
}

/* Only a timed task gets a flow, as an estimated one's place would mislead. */
static uint64_t launch_flow(const struct view *view, const struct item *item)
{
	return view->findings->task_times.tasks.count ? view->first_flow + 2 * item->serial + 1 : 0;
}

static void draw_submission(struct view *view, const struct item *item)
{
	view->event.flow_out = launch_flow(view, item);
	draw_own(view, item, LANE_LAUNCHES);
}

static void draw_task(struct view *view, const struct item *item)
{
	view->event.flow_in = launch_flow(view, item);
	draw_named(view, item,
		   numbered_lane(view, item->is_estimate ? LANE_ESTIMATED_STREAM : LANE_STREAM,
				 "Stream",
				 submission_stream(view->findings->job, item->submission)),
		   item->name);
}

static void draw_call(struct view *view, const struct item *item)
{
	const struct span *call = item->span;

	if (call->code == CALL_COPY || call->code == CALL_ALLOC)
		add_argument(view, "bytes", 0, (int64_t)call->arguments[0]);
	if (call_is_collective(call->code))
		add_argument(view, "count", 0, (int64_t)call->arguments[0]);
	draw_own(view, item, LANE_CALLS);
}

static void draw_ioctl(struct view *view, const struct item *item)
{
	if (item->span->arguments[0])
		add_argument(view, "bytes", 0, (int64_t)item->span->arguments[0]);
	draw_own(view, item, LANE_IOCTLS);
}

static void draw_mark(struct view *view, const struct item *item)
{
	draw_own(view, item, LANE_RANGES);
}

static void draw_state(struct view *view, const struct item *item)
{
	draw_own(view, item, LANE_STATES);
}

static uint64_t state_track(struct view *view, const struct thread *thread)
{
	return tracks_first_row(&view->tracks,
				tracks_thread_lane(&view->tracks, LANE_STATES, thread));
}

static void draw_wakeup(struct view *view, const struct item *item)
{
	uint64_t from = state_track(view, item->waker), to = state_track(view, item->thread);
	uint64_t flow = view->first_flow + 2 * ++view->wakeups;

	if (item->is_cut)
		return;
	view->event.flow_out = flow;
	emit(view, INSTANT, from, item->start_ns, label_of(view, "wakes"));
	view->event.flow_in = flow;
	emit(view, INSTANT, to, item->end_ns, label_of(view, "runs"));
}

static void draw_cpu_run(struct view *view, const struct item *item)
{
	draw_named(view, item, numbered_lane(view, LANE_CPU, "CPU", item->cpu), item->name);
}

static void draw_level(struct view *view, struct track_lane *lane, uint64_t time_ns, double value)
{
	view->event.value = value;
	emit(view, COUNTER, tracks_first_row(&view->tracks, lane), time_ns, 0);
}

static void draw_queue_depth(struct view *view, const struct item *item)
{
	draw_level(view, numbered_lane(view, LANE_QUEUE, "Pending in queue", item->queue.id),
		   item->start_ns, item->queue.pending);
}

static void draw_counter(struct view *view, const struct item *item)
{
	const struct series *series = item->counter.series;
	struct sentence name = { 0 };

	if (item->counter.device->id != HOST_DEVICE)
		say(&name, "NPU %u ", item->counter.device->id);
	say(&name, "%s", series->name);
	if (series->part != WHOLE_DEVICE)
		say(&name, " %" PRId64, series->part);
	draw_level(view,
		   tracks_lane(&view->tracks, LANE_COUNTER, label_of(view, name.text), name.text),
		   item->start_ns, item->counter.value);
}

/* Starved time comes first. The other bands only repeat it, and the streams. */
static void draw_band(struct view *view, const struct item *item)
{
	enum band_kind kind = item->band->kind;

	if (kind != BAND_FREE && kind != BAND_COMPUTING)
		draw_named(view, item,
			   tracks_lane(&view->tracks, LANE_BAND,
				       kind == BAND_STARVED ? 0 : 1 + kind,
				       kind == BAND_STARVED ? "NPU starved" : band_name(kind)),
			   item->name);
}

static void draw_loss(struct view *view, const struct item *item)
{
	draw_named(view, item, tracks_lane(&view->tracks, LANE_LOSSES, 0, "Lost events"),
		   label_of(view, "lost events"));
}

/* Ends the frames that `stack` does not share with the open one, and begins its others. */
static void change_stack(struct view *view, struct track_lane *lane, uint32_t stack,
			 uint64_t time_ns)
{
	const struct stacks *stacks = &view->findings->job->trace->stacks;
	uint32_t before[MAX_STACK_DEPTH], after[MAX_STACK_DEPTH];
	size_t open = stack_unfold(stacks, lane->open_stack, before),
	       wanted = stack_unfold(stacks, stack, after), shared = 0;
	uint64_t track = tracks_first_row(&view->tracks, lane);

	while (shared < MIN(open, wanted) && stack_frame(stacks, before[shared])->function ==
						     stack_frame(stacks, after[shared])->function)
		shared++;
	for (; open > shared; open--)
		emit(view, SLICE_END, track, time_ns, 0);
	for (; open < wanted; open++) {
		struct frame_name name = stack_name(stacks, after[open]);

		name.line = 0;
		emit(view, SLICE_BEGIN, track, time_ns,
		     label_of(view, frame_name_text(&name).text));
	}
	lane->open_stack = stack;
}

static void draw_stack(struct view *view, const struct item *item)
{
	struct track_lane *lane = tracks_thread_lane(&view->tracks, LANE_FRAMES, item->thread);

	if (!tracks_first_row(&view->tracks, lane))
		return;
	if (lane->rows.items[0].free_ns < item->start_ns)
		change_stack(view, lane, 0, lane->rows.items[0].free_ns);
	change_stack(view, lane, item->stack, item->start_ns);
	lane->rows.items[0].free_ns = item->end_ns;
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
		[ITEM_ESTIMATED_TASK] = draw_task,
		[ITEM_COUNTER] = draw_counter,
		[ITEM_STACK] = draw_stack,
	};

	draws[item->kind](context, item);
}

static int draw_job(struct view *view, struct session *session, size_t number, uint64_t parent)
{
	struct findings *findings = session->jobs.items[number];
	struct sentence name = word_job(findings->job);
	int err;

	say(&name, ": %s", word_verdict(findings).text);
	view->findings = findings;
	view->offset_ns = common_offset_ns(session, number);
	view->tracks = (struct tracks){
		&view->packets, findings->job,
		.root = packets_add_track(
			&view->packets,
			&(struct track_spec){ name.text, parent, .order = (uint32_t)number })
	};
	err = scene_walk(findings,
			 &(struct item_visitor){ ALL_ITEMS, &view->packets.labels, draw, view });
	MAP_FOR(slot, view->tracks.lanes) {
		struct track_lane *lane = map_pointer(&view->tracks.lanes, slot->key);

		if (lane->open_stack)
			change_stack(view, lane, 0, lane->rows.items[0].free_ns);
	}
	tracks_free(&view->tracks);
	view->first_flow += 2 * (MAX(findings->job->sent, view->wakeups) + 1);
	view->wakeups = 0;
	return err;
}

int export_perfetto(struct session *session, FILE *out)
{
	struct view view = { .packets.file = out };
	/* Only tracks with a parent keep their order. */
	uint64_t parent =
		packets_add_track(&view.packets, &(struct track_spec){ .name = "NPU jobs" });
	int err = 0;

	for (size_t i = 0; !err && i < session->jobs.count; i++)
		err = draw_job(&view, session, i, parent);
	return packets_finish(&view.packets) ?: err;
}
