#include "analysis/trace/windows.h"

#include <malloc.h>

#include "analysis/capture/event_kinds.h"
#include "analysis/trace/build.h"
#include "analysis/trace/twin.h"

/* A window's ends lie on bookmarks. Some 60 MB hold one, with what is before and after it. */
#define WINDOW_EVENTS 655360
#define LARGEST_ON_HEAP (256 << 10)
#define BOOKMARKS_IN_A_WINDOW 20
#define BOOKMARKS_BEHIND 2
/* So that the last window has enough queue samples to learn from. */
#define LEAST_BOOKMARKS_HELD 12
#define HAS_PASSED_THE_END (-ECANCELED)

struct bookmark {
	uint64_t time_ns;
	off_t chunk_offset;
};

struct window {
	uint64_t start_ns, end_ns;
	struct bookmark from;
	uint64_t until_ns;
};

struct aside {
	struct event event;
	uint64_t since_ns;
	unsigned char data[EVENT_IOCTL_BYTES];
};

struct windows {
	FILE *file;
	struct trace *trace;
	VEC(struct window) list;
	VEC(struct aside) asides;
	const struct window *loaded;
};

struct first_reading {
	struct windows *windows;
	struct event_sink trace;
	const struct capture_condition *condition;
	window_visitor *visit;
	void *context;
	VEC(struct bookmark) bookmarks;
	size_t first_bookmark; /* of the open window */
	uint64_t spacing, countdown;
	uint64_t horizon_ns; /* where the last window that was closed stops reading */
	struct map aside_by_tid;
};

/* A send ends the gap that began with the one before. */
static uint64_t reach_of(const struct first_reading *reading, const struct event *event)
{
	const struct trace *trace = reading->windows->trace;

	if (event->kind == EVENT_SEND) {
		const struct job *job = trace->recent_job && trace->recent_job->pid == event->pid
						? trace->recent_job
						: trace_job(trace, event->pid);

		return job ? MAX(job->last_send_ns, job->attached_ns) : event->time_ns;
	}
	if (event->kind == EVENT_PYTHON && event->python.moment == PYTHON_AT_WAIT) {
		const uint64_t *index = map_find(&reading->aside_by_tid, event->tid);
		const struct aside *wait = index ? &reading->windows->asides.items[*index] : NULL;

		if (wait && wait->event.time_ns + JOINED_STACK_DELAY_NS >= event->time_ns)
			return wait->since_ns;
	}
	return event_reach(event).start_ns;
}

static int set_aside(struct first_reading *reading, const struct event *event, const void *data)
{
	struct windows *windows = reading->windows;
	uint64_t since_ns = reach_of(reading, event);
	struct aside aside;

	if (since_ns > reading->horizon_ns)
		return 0;
	aside = (struct aside){ .event = *event, .since_ns = since_ns };
	aside.event.data_size = MIN(event->data_size, sizeof(aside.data));
	if (aside.event.data_size)
		memcpy(aside.data, data, aside.event.data_size);
	return VEC_PUSH(windows->asides, aside)
		       ?: map_set(&reading->aside_by_tid, event->tid, windows->asides.count - 1);
}

static int close_window(struct first_reading *reading, size_t from, uint64_t end_ns,
			uint64_t until_ns)
{
	struct windows *windows = reading->windows;
	struct window window = { windows->list.count ? VEC_BACK(windows->list).end_ns : 0, end_ns,
				 reading->bookmarks.items[from], until_ns };

	return VEC_PUSH(windows->list, window)
		       ?: reading->visit(reading->context,
					 (struct interval){ window.start_ns, end_ns });
}

static size_t bookmarks_before(size_t index, size_t count)
{
	return index - MIN(index, count);
}

static int add_bookmark(struct first_reading *reading, uint64_t time_ns)
{
	size_t last = reading->bookmarks.count - 1;
	const struct bookmark *marks;
	int err;

	reading->countdown = reading->spacing;
	if (reading->bookmarks.count && VEC_BACK(reading->bookmarks).time_ns >= time_ns)
		return 0;
	if (VEC_PUSH(reading->bookmarks,
		     (struct bookmark){ time_ns, reading->condition->chunk_offset }))
		return -ENOMEM;
	if (reading->bookmarks.count < reading->first_bookmark + BOOKMARKS_IN_A_WINDOW + 2)
		return 0;
	/* On the heap, what each window frees leaves holes that grow with the capture's length. */
	if (!reading->first_bookmark)
		mallopt(M_MMAP_THRESHOLD, LARGEST_ON_HEAP);
	marks = reading->bookmarks.items;
	err = close_window(reading, bookmarks_before(reading->first_bookmark, BOOKMARKS_BEHIND),
			   marks[last].time_ns, time_ns);
	reading->first_bookmark = last;
	reading->horizon_ns = time_ns;
	trace_forget_history(reading->windows->trace, marks[last - 1].time_ns);
	return err;
}

static int take_first(void *context, const struct event *event, const void *data)
{
	struct first_reading *reading = context;
	int err = reading->horizon_ns ? set_aside(reading, event, data) : 0;

	err = err ?: sink_take(reading->trace, event, data);
	if (err || reading->countdown--)
		return err;
	/* A window holds what comes after its bookmark, which for the first is everything. */
	return reading->condition->chunk_offset < 0
		       ? 0
		       : add_bookmark(reading, reading->bookmarks.count ? event->time_ns : 0);
}

static uint64_t bookmark_spacing(void)
{
	int64_t events = property_number(getenv("MSPROF_BPF_WINDOW_EVENTS"), WINDOW_EVENTS);

	return MAX(events / BOOKMARKS_IN_A_WINDOW, 1);
}

int windows_read(FILE *file, struct trace *trace, struct capture_condition *condition,
		 window_visitor *visit, void *context, struct windows **out)
{
	struct first_reading reading = {
		calloc(1, sizeof(struct windows)), trace_sink(trace), condition, visit, context,
		.spacing = bookmark_spacing()
	};
	int err;

	*out = NULL;
	if (!reading.windows) {
		fclose(file);
		return -ENOMEM;
	}
	*reading.windows = (struct windows){ .file = file, .trace = trace };
	err = capture_read(file, (struct event_sink){ take_first, &reading }, condition);
	if (!err && reading.horizon_ns)
		err = close_window(
			&reading,
			MIN(bookmarks_before(reading.first_bookmark, BOOKMARKS_BEHIND),
			    bookmarks_before(reading.bookmarks.count, LEAST_BOOKMARKS_HELD)),
			UINT64_MAX, trace->last_ns);
	else if (!err)
		err = visit(context, ALL_TIME);
	VEC_FREE(reading.bookmarks);
	map_free(&reading.aside_by_tid);
	if (!err && reading.horizon_ns)
		*out = reading.windows;
	else
		windows_free(reading.windows);
	return err;
}

void windows_join(struct windows *windows)
{
	windows->list.items[0].end_ns = UINT64_MAX;
	windows->list.items[0].until_ns = VEC_BACK(windows->list).until_ns;
	windows->list.count = 1;
	windows->loaded = NULL;
}

void windows_free(struct windows *windows)
{
	if (!windows)
		return;
	fclose(windows->file);
	VEC_FREE(windows->list);
	VEC_FREE(windows->asides);
	free(windows);
}

struct refill {
	struct event_sink trace;
	const struct window *window;
	uint64_t last_ns;
};

static int take_again(void *context, const struct event *event, const void *data)
{
	struct refill *refill = context;

	/* As on the first reading, this leaves out the rest of the chunk. */
	if (event->time_ns < refill->last_ns || event->time_ns > MAX_TIME_NS)
		return -EBADMSG;
	refill->last_ns = event->time_ns;
	if (event->time_ns <= refill->window->from.time_ns)
		return 0;
	return event->time_ns > refill->window->until_ns ? HAS_PASSED_THE_END
							 : sink_take(refill->trace, event, data);
}

static int refill(const struct windows *windows, const struct window *window, struct trace *trace)
{
	struct interval held = { MAX(window->from.time_ns, trace->first_ns - (trace->first_ns > 0)),
				 window->until_ns };
	struct refill refill = { trace_refill_sink(trace, held), window, 0 };
	int err = capture_read_from(windows->file, window->from.chunk_offset,
				    (struct event_sink){ take_again, &refill });

	if (err == HAS_PASSED_THE_END)
		err = 0;
	VEC_FOR(aside, windows->asides) {
		if (!err && aside->since_ns <= held.end_ns && aside->event.time_ns > held.end_ns)
			err = sink_take(refill.trace, &aside->event, aside->data);
	}
	return !err && refill.last_ns < held.end_ns ? -ESTALE : err;
}

static const struct window *window_after(const struct windows *windows, uint64_t time_ns)
{
	size_t index = VEC_COUNT_UNTIL(windows->list, end_ns, time_ns);

	return &windows->list.items[MIN(index, windows->list.count - 1)];
}

struct interval windows_extent(const struct windows *windows, uint64_t time_ns)
{
	const struct window *window = windows ? window_after(windows, time_ns) : NULL;

	return window ? (struct interval){ window->start_ns, window->end_ns } : ALL_TIME;
}

int windows_load(struct windows *windows, uint64_t time_ns, struct interval *extent)
{
	const struct window *window = windows ? window_after(windows, time_ns) : NULL;
	int err;

	*extent = windows_extent(windows, time_ns);
	if (!window || window == windows->loaded)
		return 0;
	err = refill(windows, window, windows->trace);
	windows->loaded = err ? NULL : window;
	return err;
}

int windows_load_twin(const struct windows *windows, uint64_t time_ns, struct trace *twin)
{
	return refill(windows, window_after(windows, time_ns), twin);
}

void windows_take_twin(struct windows *windows, uint64_t time_ns, struct trace *twin)
{
	twin_swap_history(twin, windows->trace);
	windows->loaded = window_after(windows, time_ns);
}

void windows_unload(struct windows *windows)
{
	if (!windows || windows->list.count == 1)
		return;
	trace_forget_history(windows->trace, UINT64_MAX);
	windows->loaded = NULL;
}
