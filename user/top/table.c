#include "user/top/table.h"

#include <inttypes.h>
#include <math.h>
#include <time.h>

#include "analysis/report/wording.h"
#include "analysis/support/text.h"
#include "user/monitor/device_figures.h"

#define UNKNOWN ((struct words){ "-" })
#define NAME_CHARACTERS 15
#define JOB_COLUMNS "%7s %4s %-3s %8s %8s %7s %-13s "
#define DEVICE_COLUMNS "%7s %4s %7s %10s %10s\n"
#define TENSOR_COLUMNS "%7s %10s %10s %10s\n"
/* Bounds that are further apart are shown instead of the estimate. */
#define WIDE_BOUNDS 0.25

static struct words number_words(const char *unit, int decimals, double value)
{
	struct words words = UNKNOWN;

	if (isfinite(value))
		snprintf(words.text, sizeof(words.text), "%.*f%s", decimals, value, unit);
	return words;
}

/* Without its space, so that a line splits into its columns. */
static struct words step_words(double ns)
{
	struct words words = isnan(ns) ? UNKNOWN : duration_words(ns);
	char *space = strchr(words.text, ' ');

	if (space)
		memmove(space, space + 1, strlen(space));
	return words;
}

static struct words starved_words(struct share starved)
{
	struct words words = number_words("%", 0, 100 * starved.estimate);

	if (starved.high - starved.low > WIDE_BOUNDS)
		snprintf(words.text, sizeof(words.text), "%.0f-%.0f%%", 100 * starved.low,
			 100 * starved.high);
	return words;
}

static const char *state_of(const struct job_figures *figures)
{
	return figures->state == JOB_WORKING && figures->verdict != VERDICT_UNKNOWN
		       ? verdict_name(figures->verdict)
		       : job_state_name(figures->state);
}

static void print_name(FILE *out, const char *name)
{
	int characters = 0;

	for (const char *at = name; *at; at++)
		characters += (*at & 0xc0) != 0x80;
	fprintf(out, "%s%*s ", name, MAX(0, NAME_CHARACTERS - characters), "");
}

static void print_job(FILE *out, const struct live_job *live)
{
	const struct job_figures *figures = &live->figures;
	const char *name = job_property(live->job, PROPERTY_NAME);
	struct sentence devices = job_devices_words(live->job);
	int rank = job_rank(live->job);
	bool works = figures->state == JOB_WORKING;

	fprintf(out, JOB_COLUMNS, number_words("", 0, live->pid).text,
		number_words("", 0, rank < 0 ? NAN : (double)rank).text,
		devices.length ? devices.text : "-", step_words(figures->step_ns).text,
		number_words("", 0, figures->submissions_per_s).text,
		(works ? starved_words(figures->starved) : UNKNOWN).text, state_of(figures));
	print_name(out, name && *name ? name : "-");
	if (figures->progress == PROGRESS_STALLED && !works)
		fprintf(out, "%s\n", word_stall(figures->still_ns).text);
	else if (!works || figures->first_cause == CAUSES ||
		 figures->verdict == VERDICT_DEVICE_BOUND)
		fputs("-\n", out);
	else
		fprintf(out, "%s%s%s\n", cause_name(figures->first_cause),
			figures->culprit[0] ? ": " : "", figures->culprit);
}

static uint64_t order_of(const struct live_job *live)
{
	const struct job *job = live->job;

	return key_pair(job->host_devices.count ? job->host_devices.items[0] : UINT32_MAX,
			live->pid);
}

/* By device, so that rows stay where they are. */
static void print_jobs(FILE *out, const struct monitor *monitor)
{
	uint64_t printed = 0;

	fprintf(out, "\n" JOB_COLUMNS "%-*s %s\n", "PID", "RANK", "NPU", "STEP", "LAUNCH/S",
		"STARVED", "STATE", NAME_CHARACTERS, "NAME", "FIRST CAUSE");
	for (size_t row = 0; row < monitor->jobs.count; row++) {
		const struct live_job *next = NULL;

		VEC_FOR(live, monitor->jobs) {
			if (order_of(live) > printed && (!next || order_of(live) < order_of(next)))
				next = live;
		}
		if (!next)
			break;
		printed = order_of(next);
		print_job(out, next);
	}
	if (!monitor->jobs.count)
		fputs("No NPU job is running.\n", out);
}

/* A table of its own, so that the columns of the first stay as they are. */
static void print_tensors(FILE *out, const struct monitor *monitor)
{
	size_t shown = 0;

	VEC_FOR(live, monitor->jobs) {
		if (isnan(job_tensor_bytes(live->job, TENSORS_ALLOCATED)))
			continue;
		if (!shown++)
			fprintf(out, "\n" TENSOR_COLUMNS, "JOB", "TENSORS", "PEAK", "RESERVED");
		fprintf(out, TENSOR_COLUMNS, number_words("", 0, live->pid).text,
			number_words("GiB", 2,
				     job_tensor_bytes(live->job, TENSORS_ALLOCATED) / 0x1p30)
				.text,
			number_words("GiB", 2, job_tensor_bytes(live->job, TENSORS_PEAK) / 0x1p30)
				.text,
			number_words("GiB", 2,
				     job_tensor_bytes(live->job, TENSORS_RESERVED) / 0x1p30)
				.text);
	}
}

static int print_devices(FILE *out, const struct monitor *monitor)
{
	device_figures_list devices = { 0 };
	int err = device_figures_read(monitor, &devices);

	if (devices.count)
		fprintf(out, "\n" DEVICE_COLUMNS, "NPU", "JOBS", "AICORE", "MEMORY", "OF");
	VEC_FOR(device, devices)
		fprintf(out, DEVICE_COLUMNS, number_words("", 0, device->id).text,
			number_words("", 0, device->jobs).text,
			number_words("%", 0, 100 * device->values[DEVICE_AICORE]).text,
			number_words("GiB", 1, device->values[DEVICE_MEMORY_USED] / 0x1p30).text,
			number_words("GiB", 1, device->values[DEVICE_MEMORY_TOTAL] / 0x1p30).text);
	VEC_FREE(devices);
	return err;
}

int table_print(const struct monitor *monitor, FILE *out)
{
	const char *host = trace_property(monitor->feed->trace, PROPERTY_HOST);
	uint64_t lost = monitor_lost_events(monitor);
	time_t now = time(NULL);
	char clock[32];
	int err;

	strftime(clock, sizeof(clock), "%F %T", localtime(&now));
	fprintf(out, "msprof-bpf top on %s at %s: %zu job%s", host ? host : "this host", clock,
		monitor->jobs.count, monitor->jobs.count == 1 ? "" : "s");
	if (lost)
		fprintf(out, ", %" PRIu64 " events lost (raise --buffer-size)", lost);
	fputc('\n', out);
	print_jobs(out, monitor);
	err = print_devices(out, monitor);
	print_tensors(out, monitor);
	return err;
}
