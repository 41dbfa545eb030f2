/* Copies a capture as it would be had one source been off for a stretch of time. */
#include <fcntl.h>
#include <sys/stat.h>

#include "analysis/capture/event_kinds.h"
#include "analysis/capture/file.h"
#include "analysis/trace/coverage.h"

struct cut {
	struct event_sink out;
	unsigned source; /* 0: events of the probes were lost */
	struct interval stretch;
	bool has_ended;
};

static unsigned source_of(const struct event *event)
{
	switch (event->kind) {
	case EVENT_SEND:
	case EVENT_RING_FULL:
		return SOURCE_SENDS;
	case EVENT_CALL:
		return source_of_call(event->call.id);
	case EVENT_OFF_CPU:
	case EVENT_CPU_RUN:
		return SOURCE_SCHEDULER;
	case EVENT_QUEUE:
		return SOURCE_QUEUES;
	default:
		return 0;
	}
}

static int tell_coverage(const struct cut *cut, const struct event *job)
{
	struct event off = { job->time_ns, job->pid, .kind = EVENT_COVERAGE,
			     .coverage = { cut->stretch.start_ns, cut->source,
					   COVERAGE_RATIONED } };
	struct event on = off;

	on.coverage.since_ns = cut->stretch.end_ns;
	on.coverage.reason = COVERAGE_OBSERVED;
	return sink_take(cut->out, &off, NULL) ?: sink_take(cut->out, &on, NULL);
}

static int tell_loss(struct cut *cut)
{
	struct event lost = { cut->stretch.end_ns, .kind = EVENT_LOST,
			      .lost = { cut->stretch.end_ns - cut->stretch.start_ns, 0, 1 } };

	cut->has_ended = true;
	return sink_take(cut->out, &lost, NULL);
}

static int copy(void *context, const struct event *event, const void *data)
{
	struct cut *cut = context;
	bool is_inside =
		event->time_ns > cut->stretch.start_ns && event->time_ns <= cut->stretch.end_ns;
	int err = 0;

	if (is_inside && (cut->source ? source_of(event) == cut->source
				      : event->tid && !event_is_lasting(event)))
		return 0;
	if (!cut->source && !cut->has_ended && event->time_ns > cut->stretch.end_ns)
		err = tell_loss(cut);
	err = err ?: sink_take(cut->out, event, data);
	/* Files that block leave no word of it. */
	if (!err && event->kind == EVENT_JOB && cut->source && cut->source != SOURCE_QUEUES)
		err = tell_coverage(cut, event);
	return err;
}

int main(int argc, char **argv)
{
	struct capture_condition condition;
	struct capture_writer *writer;
	struct cut cut;
	int err;

	if (argc != 5 || capture_writer_new(creat(argv[1], S_IRUSR | S_IWUSR), &writer)) {
		fprintf(stderr, "usage: cut_source COPY SOURCE START_NS END_NS <CAPTURE\n");
		return 2;
	}
	cut = (struct cut){ capture_writer_sink(writer), property_number(argv[2], 0),
			    .stretch = { property_number(argv[3], 0),
					 property_number(argv[4], 0) } };
	err = capture_read(stdin, (struct event_sink){ copy, &cut }, &condition)
		      ?: capture_writer_finish(writer);
	capture_writer_free(writer);
	return err != 0;
}
