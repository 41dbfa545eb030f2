/* step_trace_time.csv: the timeline's Overlap Analysis, added up by step. */
#include <math.h>

#include "analysis/export/ascend/ascend.h"
#include "analysis/export/ascend/csv.h"
#include "analysis/export/scene/bands.h"
#include "analysis/ranks/progress.h"

/* The causes before it are those of starved time. */
#define STARVED_CAUSES CAUSE_DEVICE_WAIT

struct row {
	uint64_t by_kind[BAND_KINDS];
	uint64_t by_cause[CAUSES];
	uint64_t estimated_ns; /* of the free time */
};

struct table {
	const struct findings *findings;
	VEC(struct row) rows; /* spooled: for each step, or one for a job that has none */
	size_t bands;
	bool hides_overlap; /* queue samples show a collective only while nothing else runs */
	bool receives; /* and do not tell a receive from the others */
};

static void add_band(void *context, const struct band *band)
{
	struct table *table = context;
	const struct findings *findings = table->findings;
	uint64_t length_ns = band->path.slice.end_ns - band->path.slice.start_ns;
	struct row *row = table->rows.items;

	if (findings->step_source != STEPS_NONE) {
		if (!band->step)
			return;
		row += band->step - findings->steps.items;
	}
	SPOOL_PASS(table->rows, table->bands++);
	row->by_kind[band->kind] += length_ns;
	if (band->kind == BAND_STARVED)
		row->by_cause[band->path.slice.cause] += length_ns;
	if (band->kind == BAND_FREE && band->is_estimate)
		row->estimated_ns += length_ns;
}

static void write_header(struct csv *csv)
{
	csv_raw(csv, "Device_id,Step,Computing,Communication(Not Overlapped),Overlapped,"
		     "Communication,Free,Stage,Bubble,"
		     "Communication(Not Overlapped and Exclude Receive),Preparing,"
		     "Free(Estimated),Starved");
	for (int cause = 0; cause < STARVED_CAUSES; cause++)
		fprintf(csv->file, ",Starved(%s)", cause_name(cause));
	csv_end_row(csv);
}

/* Until the step's first kernel or collective was sent; the device may have started it later. */
static double preparing_ns(const struct step *step)
{
	return step->first_launch_ns ? (double)(step->first_launch_ns - step->start_ns) : NAN;
}

static void write_row(struct csv *csv, const struct table *table, const struct row *row,
		      const struct step *step)
{
	const struct job *job = table->findings->job;
	double computing_ns = (double)row->by_kind[BAND_COMPUTING];
	double communication_ns = (double)row->by_kind[BAND_COMMUNICATION];
	double waiting_ns = (double)row->by_kind[BAND_NOT_OVERLAPPED];
	double free_ns = (double)row->by_kind[BAND_FREE];

	csv_count(csv, ascend_device(job));
	if (step)
		csv_count(csv, step->index);
	else
		csv_raw(csv, "");
	csv_microseconds(csv, computing_ns);
	csv_microseconds(csv, waiting_ns);
	csv_microseconds(csv, table->hides_overlap ? NAN : communication_ns - waiting_ns);
	csv_microseconds(csv, communication_ns);
	csv_microseconds(csv, free_ns);
	csv_microseconds(csv, computing_ns + waiting_ns + free_ns);
	csv_microseconds(csv, table->receives ? NAN : 0);
	csv_microseconds(csv, table->receives ? NAN : waiting_ns);
	csv_microseconds(csv, step ? preparing_ns(step) : 0);
	csv_microseconds(csv, (double)row->estimated_ns);
	csv_microseconds(csv, (double)row->by_kind[BAND_STARVED]);
	for (int cause = 0; cause < STARVED_CAUSES; cause++)
		csv_microseconds(csv, (double)row->by_cause[cause]);
	csv_end_row(csv);
}

static void write_rows(struct csv *csv, const struct table *table)
{
	const struct findings *findings = table->findings;

	if (findings->step_source == STEPS_NONE) {
		if (findings->active_ns)
			write_row(csv, table, table->rows.items, NULL);
		return;
	}
	SPOOL_FOR(step, findings->steps) {
		SPOOL_PASS(table->rows, step - findings->steps.items);
		write_row(csv, table, &table->rows.items[step - findings->steps.items], step);
	}
}

int ascend_step_trace_time(const struct ascend_rank *rank, FILE *out)
{
	struct findings *findings = rank->findings;
	struct table table = { .findings = findings };
	struct csv csv = { .file = out };
	int err = SPOOL_ALLOCATE(table.rows, findings->steps.count + 1)
			  ?: bands_walk(findings, ALL_TIME, add_band, &table);

	findings_release(findings);
	table.receives = job_called(findings->job, CALL_RECEIVE);
	table.hides_overlap = findings->progress->calls && !bands_are_measured(findings);
	if (!err) {
		write_header(&csv);
		write_rows(&csv, &table);
	}
	SPOOL_FREE(table.rows);
	return err;
}
