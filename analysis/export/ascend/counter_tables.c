/* The CSV files of the device's counters. */
#include <math.h>

#include "analysis/export/ascend/ascend.h"
#include "analysis/export/ascend/csv.h"
#include "analysis/export/ascend/vendor_counters.h"
#include "analysis/export/scene/scene.h"
#include "analysis/job/curves.h"
#include "analysis/support/text.h"

static bool has_series(const struct findings *findings, bool (*matches)(const struct series *))
{
	VEC_FOR(device, findings->counters.devices) {
		VEC_FOR(series, device->series) {
			if (matches(series))
				return true;
		}
	}
	return false;
}

static bool is_called(const struct series *series, const char *name)
{
	return strcmp(series->name, name) == 0;
}

static double mean_of(const struct findings *findings, const struct series *series)
{
	return findings->covered.count ? series_mean_over(series, &findings->covered)
				       : series_mean(series, scene_extent(findings));
}

static int write_bandwidth(const struct findings *findings, const char *read, const char *write,
			   FILE *out)
{
	struct csv csv = csv_begin(out, "Device_id,Metric,Read(MB/s),Write(MB/s)");

	VEC_FOR(device, findings->counters.devices) {
		VEC_FOR(series, device->series) {
			const struct series *written =
				device_series_part(device, write, series->part);

			if (!is_called(series, read))
				continue;
			csv_count(&csv, device->id);
			if (series->part == WHOLE_DEVICE)
				csv_raw(&csv, "Total");
			else
				csv_count(&csv, series->part);
			csv_number(&csv, mean_of(findings, series) / BYTES_PER_MB);
			csv_number(&csv, mean_of(findings, written) / BYTES_PER_MB);
			csv_end_row(&csv);
		}
	}
	return 0;
}

static bool is_hbm_traffic(const struct series *series)
{
	return is_called(series, COUNTER_HBM_READ);
}

static int write_hbm(const struct ascend_rank *rank, FILE *out)
{
	return write_bandwidth(rank->findings, COUNTER_HBM_READ, COUNTER_HBM_WRITE, out);
}

static bool is_ddr_traffic(const struct series *series)
{
	return is_called(series, COUNTER_DDR_READ);
}

static int write_ddr(const struct ascend_rank *rank, FILE *out)
{
	return write_bandwidth(rank->findings, COUNTER_DDR_READ, COUNTER_DDR_WRITE, out);
}

static bool is_pcie_traffic(const struct series *series)
{
	return text_starts_with(series->name, "pcie_");
}

static void write_range(struct csv *csv, const struct findings *findings,
			const struct series *series, double unit)
{
	double least = NAN, most = NAN;

	VEC_FOR(value, series->values) {
		if (findings->covered.count &&
		    !intervals_cover(&findings->covered,
				     (struct interval){ value->start_ns, value->end_ns }))
			continue;
		least = fmin(least, value->value);
		most = fmax(most, value->value);
	}
	csv_number(csv, least / unit);
	csv_number(csv, most / unit);
	csv_number(csv, mean_of(findings, series) / unit);
}

static int write_pcie(const struct ascend_rank *rank, FILE *out)
{
	static const struct {
		const char *name, *counter;
		double unit;
	} modes[] = {
		{ "Tx_p_avg(MB/s)", "pcie_tx_p_bytes_per_s", BYTES_PER_MB },
		{ "Tx_np_avg(MB/s)", "pcie_tx_np_bytes_per_s", BYTES_PER_MB },
		{ "Tx_cpl_avg(MB/s)", "pcie_tx_cpl_bytes_per_s", BYTES_PER_MB },
		{ "Tx_latency_avg(us)", "pcie_tx_latency_ns", NS_PER_US },
		{ "Rx_p_avg(MB/s)", "pcie_rx_p_bytes_per_s", BYTES_PER_MB },
		{ "Rx_np_avg(MB/s)", "pcie_rx_np_bytes_per_s", BYTES_PER_MB },
		{ "Rx_cpl_avg(MB/s)", "pcie_rx_cpl_bytes_per_s", BYTES_PER_MB },
		{ "Host_to_device(MB/s)", COUNTER_PCIE_H2D, BYTES_PER_MB },
		{ "Device_to_host(MB/s)", COUNTER_PCIE_D2H, BYTES_PER_MB },
	};
	struct csv csv = csv_begin(out, "Device_id,Mode,Min,Max,Avg");

	VEC_FOR(device, rank->findings->counters.devices) {
		for (size_t i = 0; i < ARRAY_SIZE(modes); i++) {
			const struct series *series = device_series(device, modes[i].counter);

			if (!series)
				continue;
			csv_count(&csv, device->id);
			csv_raw(&csv, modes[i].name);
			write_range(&csv, rank->findings, series, modes[i].unit);
			csv_end_row(&csv);
		}
	}
	return 0;
}

static bool is_core_metric(const struct series *series)
{
	const char *name = series->name;

	return series->part == WHOLE_DEVICE &&
	       (text_starts_with(name, "aic_") || text_starts_with(name, "aiv_") ||
		is_called(series, COUNTER_L2_HITS));
}

/* The devices of one job were all given the same group of metrics. */
static int write_core_metrics(const struct ascend_rank *rank, FILE *out)
{
	const struct counters *counters = &rank->findings->counters;
	const struct device *model = counters->devices.items;
	struct csv csv = { .file = out };

	VEC_FOR(device, counters->devices) {
		if (device->series.count > model->series.count)
			model = device;
	}
	csv_raw(&csv, "Device_id,Core ID");
	VEC_FOR(series, model->series) {
		if (is_core_metric(series))
			csv_raw(&csv, series->name);
	}
	csv_end_row(&csv);
	VEC_FOR(device, counters->devices) {
		csv_count(&csv, device->id);
		csv_raw(&csv, "Average");
		VEC_FOR(series, model->series) {
			if (is_core_metric(series))
				csv_number(&csv, mean_of(rank->findings,
							 device_series(device, series->name)));
		}
		csv_end_row(&csv);
	}
	return 0;
}

struct sample_table {
	struct csv csv;
	uint64_t epoch_offset_ns;
};

static int write_samples(const struct ascend_rank *rank, FILE *out, const char *header,
			 void (*write_row)(void *table, const struct item *item))
{
	struct sample_table table = { csv_begin(out, header),
				      epoch_offset_ns(rank->findings->job->trace) };
	struct labels labels = { 0 };
	int err = scene_walk(rank->findings, &(struct item_visitor){ 1U << ITEM_COUNTER, &labels,
								     write_row, &table });

	labels_free(&labels);
	return err;
}

static bool is_memory_use(const struct series *series)
{
	return is_called(series, COUNTER_HBM_USED) || is_called(series, COUNTER_DDR_USED) ||
	       is_called(series, COUNTER_PROCESS_MEMORY);
}

static void write_memory_row(void *context, const struct item *item)
{
	struct sample_table *table = context;
	const struct series *series = item->counter.series;
	const struct series *hbm = device_series(item->counter.device, COUNTER_HBM_USED);
	const struct series *ddr = device_series(item->counter.device, COUNTER_DDR_USED);
	struct interval moment = { item->end_ns - 1, item->end_ns };
	bool is_job = is_called(series, COUNTER_PROCESS_MEMORY);
	double ddr_bytes = is_job ? NAN : series_mean(ddr, moment);
	double hbm_bytes = is_job ? NAN : series_mean(hbm, moment);

	if (!is_job && series != (hbm ?: ddr))
		return;
	csv_count(&table->csv, item->counter.device->id);
	csv_raw(&table->csv, is_job ? "APP" : "Device");
	csv_number(&table->csv, ddr_bytes / BYTES_PER_KB);
	csv_number(&table->csv, hbm_bytes / BYTES_PER_KB);
	csv_number(&table->csv,
		   (!is_job && hbm && ddr ? hbm_bytes + ddr_bytes : item->counter.value) /
			   BYTES_PER_KB);
	csv_timestamp(&table->csv, item->end_ns + table->epoch_offset_ns);
	csv_end_row(&table->csv);
}

static int write_memory(const struct ascend_rank *rank, FILE *out)
{
	return write_samples(rank, out, "Device_id,event,ddr(KB),hbm(KB),memory(KB),timestamp(us)",
			     write_memory_row);
}

static bool is_any(const struct series *series)
{
	return series->values.count;
}

static void write_counter_row(void *context, const struct item *item)
{
	struct sample_table *table = context;
	const struct series *series = item->counter.series;

	csv_count(&table->csv,
		  item->counter.device->id == HOST_DEVICE ? -1 : item->counter.device->id);
	csv_raw(&table->csv, series->name);
	csv_count(&table->csv, series->part);
	csv_raw(&table->csv, counter_origin_name(series->origin));
	csv_timestamp(&table->csv, item->start_ns + table->epoch_offset_ns);
	csv_microseconds(&table->csv, (double)(item->end_ns - item->start_ns));
	csv_number(&table->csv, item->counter.value);
	csv_end_row(&table->csv);
}

static int write_all_counters(const struct ascend_rank *rank, FILE *out)
{
	return write_samples(rank, out,
			     "Device_id,Counter,Part,Source,Start Time(us),Duration(us),Value",
			     write_counter_row);
}

size_t ascend_counter_files(const struct findings *findings, struct ascend_file *out)
{
	static const struct {
		struct ascend_file file;
		bool (*needs)(const struct series *series);
	} tables[] = {
		{ { "hbm.csv", write_hbm }, is_hbm_traffic },
		{ { "ddr.csv", write_ddr }, is_ddr_traffic },
		{ { "pcie.csv", write_pcie }, is_pcie_traffic },
		{ { "ai_core_utilization.csv", write_core_metrics }, is_core_metric },
		{ { "npu_mem.csv", write_memory }, is_memory_use },
		{ { "device_counters.csv", write_all_counters }, is_any },
	};
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		if (has_series(findings, tables[i].needs))
			out[count++] = tables[i].file;
	}
	return count;
}
