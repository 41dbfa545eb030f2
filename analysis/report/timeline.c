/* One step as text: the NPU's state above what the launch path and each of its threads did. */
#include "analysis/report/report.h"
#include "analysis/support/text.h"
#include "analysis/verdict/moments.h"

#define COLUMNS 72
#define LABEL "  %-16.16s"
#define MAX_THREAD_LANES 6

struct lane {
	struct interval extent;
	double ns[COLUMNS][CAUSES];
	double starved_ns[COLUMNS], unknown_ns[COLUMNS];
	bool only_proofs;
};

static double column_ns(const struct lane *lane)
{
	return (double)(lane->extent.end_ns - lane->extent.start_ns) / COLUMNS;
}

static void spread(struct lane *lane, const struct slice *slice, double starved, bool unknown)
{
	double width_ns = column_ns(lane);
	double from_ns =
		(double)(MAX(slice->start_ns, lane->extent.start_ns) - lane->extent.start_ns);
	double to_ns = (double)(MIN(slice->end_ns, lane->extent.end_ns) - lane->extent.start_ns);

	for (int column = (int)(from_ns / width_ns); column < COLUMNS && column * width_ns < to_ns;
	     column++) {
		double ns = MIN(to_ns, (column + 1) * width_ns) - MAX(from_ns, column * width_ns);

		lane->ns[column][slice->cause] += ns;
		lane->starved_ns[column] += ns * starved;
		lane->unknown_ns[column] += ns * unknown;
	}
}

static int add_moment(void *context, const struct moment *moment)
{
	const struct slice *slice = &moment->path.slice;
	struct lane *lane = context;

	spread(lane, slice,
	       slice->cause == CAUSE_NO_WORK
		       ? 1
		       : moment->starved_ns / (double)(slice->end_ns - slice->start_ns),
	       lane->only_proofs && !moment->evidence);
	return 0;
}

static void print_device(const struct lane *lane, FILE *out)
{
	fprintf(out, LABEL, "NPU");
	for (int column = 0; column < COLUMNS; column++) {
		double starved = lane->starved_ns[column] / column_ns(lane);

		fputc(lane->unknown_ns[column] * 2 > column_ns(lane) ? '?'
		      : starved > 0.75				     ? '.'
		      : starved > 0.25				     ? ':'
								     : '#',
		      out);
	}
	fputc('\n', out);
}

/* Returns a bit for each cause that it drew. */
static uint32_t print_causes(const struct lane *lane, const char *label, FILE *out)
{
	char cut[17];
	uint32_t drawn = 0;

	snprintf(cut, sizeof(cut), "%s", label);
	text_trim_partial(cut);
	fprintf(out, LABEL, cut);
	for (int column = 0; column < COLUMNS; column++) {
		double running_ns = column_ns(lane), most_ns = 0;
		enum cause most = CAUSE_HOST_CODE;

		for (int cause = CAUSE_HOST_CODE + 1; cause < CAUSES; cause++) {
			running_ns -= lane->ns[column][cause];
			if (lane->ns[column][cause] > most_ns) {
				most_ns = lane->ns[column][cause];
				most = cause;
			}
		}
		if (running_ns > most_ns)
			most = CAUSE_HOST_CODE;
		drawn |= 1U << most;
		fputc(most == CAUSE_NO_WORK ? ' ' : cause_letter(most), out);
	}
	fputc('\n', out);
	return drawn & ~(1U << CAUSE_NO_WORK);
}

struct lanes {
	struct findings *findings;
	struct lane path, of_thread[MAX_THREAD_LANES];
	uint32_t threads[MAX_THREAD_LANES];
	size_t thread_count;
};

static void fill_thread(struct lane *lane, const struct thread_view *view, struct interval part)
{
	for (size_t i = VEC_COUNT_UNTIL(view->slices, end_ns, part.start_ns);
	     i < view->slices.count && view->slices.items[i].start_ns < part.end_ns; i++) {
		struct slice slice = view->slices.items[i];

		slice.start_ns = MAX(slice.start_ns, part.start_ns);
		slice.end_ns = MIN(slice.end_ns, part.end_ns);
		/* Waiting for another lane is drawn as a blank. */
		if (slice.flags & SLICE_FOLLOW)
			slice.cause = CAUSE_NO_WORK;
		spread(lane, &slice, 0, false);
	}
}

static int fill_lanes(void *context, struct interval part)
{
	struct lanes *lanes = context;

	for (size_t i = 0; i < lanes->thread_count; i++) {
		const struct thread_view *view =
			job_threads_view(&lanes->findings->threads, lanes->threads[i]);

		if (!view)
			return -ENOMEM;
		lanes->of_thread[i].extent = lanes->path.extent;
		fill_thread(&lanes->of_thread[i], view, part);
	}
	return moments_walk(lanes->findings, part, add_moment, &lanes->path);
}

int report_timeline(struct findings *findings, const struct step *step, FILE *out)
{
	const struct trace *trace = findings->job->trace;
	struct lanes lanes = { .findings = findings,
			       .path = { .extent = { step->start_ns, step->end_ns },
					 .only_proofs = findings->basis == BASIS_SYNCS } };
	uint32_t drawn;
	int err;

	for (size_t i = 1; i < trace->threads.count && lanes.thread_count < MAX_THREAD_LANES; i++) {
		const struct thread *thread = trace->threads.items[i];

		if (findings->threads.views[i].on_path && thread->born_ns < step->end_ns &&
		    (thread->exit_ns ?: UINT64_MAX) > step->start_ns)
			lanes.threads[lanes.thread_count++] = i;
	}
	if (lanes.thread_count == 1)
		lanes.thread_count = 0;
	err = findings_walk(findings, lanes.path.extent, fill_lanes, &lanes);
	if (err)
		return err;
	fprintf(out, LABEL "0%*s\n", "", COLUMNS - 1,
		duration_words((double)(step->end_ns - step->start_ns)).text);
	print_device(&lanes.path, out);
	drawn = print_causes(&lanes.path, "launch path", out);
	for (size_t i = 0; i < lanes.thread_count; i++)
		drawn |= print_causes(&lanes.of_thread[i], thread_name(trace, lanes.threads[i]),
				      out);
	fprintf(out, "  # busy  : partly starved  . starved");
	for (int cause = 0; cause < CAUSES; cause++) {
		if (drawn >> cause & 1)
			fprintf(out, "  %c %s", cause_letter(cause), cause_name(cause));
	}
	fputc('\n', out);
	return 0;
}
