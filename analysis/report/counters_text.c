#include <inttypes.h>
#include <math.h>

#include "analysis/counters/words.h"
#include "analysis/report/counters.h"
#include "analysis/verdict/device_figures.h"

#define SHOWN_DEVICES 4 /* in full; more get a line each */
#define SHOWN_STEPS 12
#define SHOWN_COLUMNS 8
#define SHOWN_CHANGES 12

/* What a table with little room shows, as far as it is there. */
static const struct column {
	const char *name, *heading;
} columns[] = {
	{ COUNTER_AICORE, "AI Core" },	     { COUNTER_VECTOR, "vector" },
	{ COUNTER_HBM_READ, "HBM read" },    { COUNTER_HBM_WRITE, "HBM write" },
	{ COUNTER_DDR_READ, "DDR read" },    { COUNTER_DDR_WRITE, "DDR write" },
	{ COUNTER_PCIE_H2D, "PCIe in" },     { COUNTER_PCIE_D2H, "PCIe out" },
	{ COUNTER_L2_HITS, "L2 hits" },	     { COUNTER_HBM_BANDWIDTH, "HBM load" },
	{ COUNTER_HBM_USED, "HBM used" },    { COUNTER_DDR_USED, "DDR used" },
	{ COUNTER_AICORE_MHZ, "frequency" }, { COUNTER_POWER, "power" },
};

/* Prints their headings, and lists their counters up to a NULL. */
static void choose_columns(const struct device *device, const char *first,
			   const char *chosen[SHOWN_COLUMNS + 1], FILE *out)
{
	size_t count = 0;

	fprintf(out, "  %6s", first);
	for (size_t i = 0; i < ARRAY_SIZE(columns) && count < SHOWN_COLUMNS; i++) {
		if (device_series(device, columns[i].name)) {
			chosen[count++] = columns[i].name;
			fprintf(out, " %10s", columns[i].heading);
		}
	}
	chosen[count] = NULL;
	fputc('\n', out);
}

static void print_device(const struct device *device, FILE *out)
{
	const struct device_identity *identity = &device->identity;

	fprintf(out, "\nNPU %u%s%s%s%s", device->id, identity->name[0] ? ", " : "", identity->name,
		identity->pci[0] ? ", PCI " : "", identity->pci);
	if (identity->numa_node >= 0)
		fprintf(out, ", NUMA node %d", identity->numa_node);
	fprintf(out, "\n  %-40s %11s %11s\n", "over the whole recording", "mean", "most");
	VEC_FOR(series, device->series) {
		if (series->part == WHOLE_DEVICE)
			fprintf(out, "  %-40s %11s %11s  %s\n", series->name,
				counter_words(series->name, series_mean(series, ALL_TIME)).text,
				counter_words(series->name, series_peak(series, ALL_TIME)).text,
				counter_origin_name(series->origin));
	}
	if (device->task_log)
		fprintf(out, "  task log (experimental): %s\n",
			task_log_state_name(device->task_log));
	if (!isnan(device->clock_error_ns))
		fprintf(out, "  its times are within %s of the host's clock\n",
			duration_words(device->clock_error_ns).text);
}

static bool is_of_interest(const struct trace *trace, const struct device *device)
{
	VEC_FOR(job, trace->jobs) {
		VEC_FOR(id, (*job)->host_devices) {
			if (*id == device->id)
				return true;
		}
	}
	return !trace->jobs.count;
}

static void print_table(const struct trace *trace, const struct counters *counters, FILE *out)
{
	const char *chosen[SHOWN_COLUMNS + 1];
	bool has_headings = false;

	VEC_FOR(device, counters->devices) {
		if (!is_of_interest(trace, device))
			continue;
		if (!has_headings) {
			fprintf(out, "\nMeans over the recording; --json has every counter\n");
			choose_columns(device, "NPU", chosen, out);
			has_headings = true;
		}
		fprintf(out, "  %6u", device->id);
		for (const char **name = chosen; *name; name++)
			fprintf(out, " %10s",
				counter_words(*name,
					      series_mean(device_series(device, *name), ALL_TIME))
					.text);
		fputc('\n', out);
	}
}

void counters_print_devices(const struct session *session, const session_counters *counters,
			    bool is_verbose, FILE *out)
{
	for (size_t i = 0; i < counters->count && counters->count <= SHOWN_DEVICES; i++) {
		const struct trace *trace = session->captures.items[i]->trace;
		size_t count = 0;
		bool has_channels = false;

		VEC_FOR(device, counters->items[i].devices) {
			count += is_of_interest(trace, device);
			has_channels |= device->task_log || !isnan(device->clock_error_ns);
		}
		if (trace->jobs.count && !has_channels && !is_verbose)
			continue;
		/* Beside a verdict, polled values that nobody asked for deserve only a line. */
		if (count * counters->count > SHOWN_DEVICES ||
		    (trace->jobs.count && !has_channels)) {
			print_table(trace, &counters->items[i], out);
			continue;
		}
		VEC_FOR(device, counters->items[i].devices) {
			if (is_of_interest(trace, device))
				print_device(device, out);
		}
	}
}

static void print_steps(const struct findings *findings, FILE *out)
{
	const struct device *device = findings->counters.devices.items;
	const char *chosen[SHOWN_COLUMNS + 1];

	if (!device || !device->series.count || findings->steps.count < 2 ||
	    findings->steps.count > SHOWN_STEPS)
		return;
	fputc('\n', out);
	choose_columns(device, findings->step_source == STEPS_NONE ? "window" : "step", chosen,
		       out);
	SPOOL_FOR(step, findings->steps) {
		interval_list range = { &(struct interval){ step->start_ns, step->end_ns }, 1, 1 };

		fprintf(out, "  %6" PRId64, step->index);
		for (const char **name = chosen; *name; name++)
			fprintf(out, " %10s",
				counter_words(*name, job_counter(findings, *name, &range)).text);
		fputc('\n', out);
	}
}

static void print_memory_changes(const struct findings *findings, FILE *out)
{
	const memory_changes changes = findings->memory_changes;

	fprintf(out, "\nDevice memory: %zu allocations and frees reached the driver\n",
		changes.count);
	for (size_t i = 0; i < MIN(changes.count, SHOWN_CHANGES); i++) {
		const struct memory_change *change = &changes.items[i];
		uint64_t first_ns = MIN(change->start_ns, findings->covered.items[0].start_ns);

		fprintf(out, "  at %9s  %-5s %10s  took %s\n",
			duration_words((double)(change->start_ns - first_ns)).text,
			change->frees ? "free" : "alloc",
			counter_words("_bytes", change->bytes ? (double)change->bytes : NAN).text,
			duration_words((double)(change->end_ns - change->start_ns)).text);
	}
	if (changes.count > SHOWN_CHANGES)
		fprintf(out, "  --json lists all\n");
}

void counters_print_detail(const struct findings *findings, FILE *out)
{
	print_steps(findings, out);
	if (findings->memory_changes.count &&
	    trace_property(findings->job->trace, PROPERTY_PROFILE_MEMORY))
		print_memory_changes(findings, out);
}
