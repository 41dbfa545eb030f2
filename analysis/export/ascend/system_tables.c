/* The vendor's files on the NPU's network, the host's usage and MindSpore's datasets. */
#include <math.h>

#include "analysis/export/ascend/ascend.h"
#include "analysis/export/ascend/csv.h"
#include "analysis/export/ascend/vendor_counters.h"
#include "analysis/export/scene/scene.h"
#include "analysis/job/curves.h"
#include "analysis/job/pipeline.h"
#include "analysis/support/sentence.h"

/* The vendor recommends as much as the peak would fill to this share. */
#define RECOMMENDED_LOAD 0.8
#define PORT_COLUMNS                                                                               \
	"Device_id,Timestamp(us),Bandwidth(MB/s),Rx Bandwidth efficiency(%),rxPacket/s,"           \
	"rxError rate(%),rxDropped rate(%),Tx Bandwidth efficiency(%),txPacket/s,txError rate(%)," \
	"txDropped rate(%),funcId"

/* The port's speed and its drops are not known. */
static void write_direction(struct csv *csv, const struct device *device, const char *packets,
			    const char *errors, struct interval range)
{
	double rate = series_mean(device_series(device, packets), range);

	csv_number(csv, NAN);
	csv_number(csv, rate);
	csv_number(csv, !errors ? NAN
			: rate	? 100 * series_mean(device_series(device, errors), range) / rate
				: 0);
	csv_number(csv, NAN);
}

static int write_port(const struct findings *findings, bool is_roce, FILE *out)
{
	struct csv csv = csv_begin(out, PORT_COLUMNS ",Rx(MB/s),Tx(MB/s),Retries/s,Pause frames/s");

	VEC_FOR(device, findings->counters.devices) {
		const struct series *retries = device_series(device, COUNTER_ROCE_RETRIES);

		for (size_t i = 0; retries && i < retries->values.count; i++) {
			const struct counter_value *poll = &retries->values.items[i];
			struct interval range = { poll->start_ns, poll->end_ns };

			if (findings->covered.count && !intervals_cover(&findings->covered, range))
				continue;
			csv_count(&csv, device->id);
			csv_timestamp(&csv, range.end_ns + epoch_offset_ns(findings->job->trace));
			csv_number(&csv, NAN);
			write_direction(&csv, device,
					is_roce ? COUNTER_ROCE_RX_PACKETS : COUNTER_NIC_RX_PACKETS,
					is_roce ? COUNTER_ROCE_RX_ERRORS : NULL, range);
			write_direction(&csv, device,
					is_roce ? COUNTER_ROCE_TX_PACKETS : COUNTER_NIC_TX_PACKETS,
					is_roce ? COUNTER_ROCE_TX_ERRORS : NULL, range);
			csv_count(&csv, 0);
			csv_number(&csv, series_mean(device_series(device, COUNTER_NIC_RX), range) /
						 BYTES_PER_MB);
			csv_number(&csv, series_mean(device_series(device, COUNTER_NIC_TX), range) /
						 BYTES_PER_MB);
			csv_number(&csv, poll->value);
			csv_number(
				&csv,
				series_mean(device_series(device, COUNTER_PAUSES_SENT), range) +
					series_mean(device_series(device, COUNTER_PAUSES_RECEIVED),
						    range));
			csv_end_row(&csv);
		}
	}
	return 0;
}

static int write_nic(const struct ascend_rank *rank, FILE *out)
{
	return write_port(rank->findings, false, out);
}

static int write_roce(const struct ascend_rank *rank, FILE *out)
{
	return write_port(rank->findings, true, out);
}

static double peak(const struct ascend_rank *rank, const char *name)
{
	return series_peak(device_series(findings_curves(rank->findings), name),
			   scene_extent(rank->findings));
}

static double mean(const struct ascend_rank *rank, const char *name)
{
	return series_mean(device_series(findings_curves(rank->findings), name),
			   scene_extent(rank->findings));
}

#define ROW(csv, ...)                                                                              \
	write_row(csv, (const double[]){ __VA_ARGS__ },                                            \
		  sizeof((double[]){ __VA_ARGS__ }) / sizeof(double))

static int write_row(struct csv csv, const double *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		csv_number(&csv, values[i]);
	csv_end_row(&csv);
	return 0;
}

static int write_host_cpu(const struct ascend_rank *rank, FILE *out)
{
	double used = peak(rank, CURVE_JOB_CPU) / 100;
	struct csv csv =
		csv_begin(out, "Total Cpu Numbers,Occupied Cpu Numbers,Recommend Cpu Numbers");

	csv_count(&csv,
		  property_number(trace_property(rank->findings->job->trace, PROPERTY_CPUS), -1));
	return ROW(csv, ceil(used), ceil(used / RECOMMENDED_LOAD));
}

static int write_cpu(const struct ascend_rank *rank, FILE *out)
{
	struct csv csv = csv_begin(out, "Cpu Type,User(%),Sys(%),IoWait(%),Irq(%),Soft(%),Idle(%)");

	csv_raw(&csv, "host");
	return ROW(csv, mean(rank, CURVE_HOST_USER), mean(rank, CURVE_HOST_SYSTEM),
		   mean(rank, CURVE_HOST_IOWAIT), mean(rank, CURVE_HOST_IRQ),
		   mean(rank, CURVE_HOST_SOFTIRQ),
		   100 - mean(rank, CURVE_HOST_CPU) - mean(rank, CURVE_HOST_IOWAIT));
}

static int write_process_cpu(const struct ascend_rank *rank, FILE *out)
{
	struct csv csv = csv_begin(out, "PID,Name,CPU(%)");

	csv_count(&csv, rank->findings->job->pid);
	csv_text(&csv, job_property(rank->findings->job, PROPERTY_NAME) ?: "");
	return ROW(csv, mean(rank, CURVE_JOB_CPU));
}

static int write_host_memory(const struct ascend_rank *rank, FILE *out)
{
	double used = peak(rank, CURVE_JOB_MEMORY) / BYTES_PER_KB;

	return ROW(csv_begin(out, "Total Memory(KB),Peak Used Memory(KB),Recommend Memory(KB)"),
		   peak(rank, CURVE_HOST_MEMORY_TOTAL) / BYTES_PER_KB, used,
		   used / RECOMMENDED_LOAD);
}

static int write_host_disk(const struct ascend_rank *rank, FILE *out)
{
	double read = peak(rank, CURVE_JOB_READ) / BYTES_PER_KB,
	       written = peak(rank, CURVE_JOB_WRITE) / BYTES_PER_KB;

	return ROW(csv_begin(out, "Peak Disk Read(KB/s),Recommend Disk Read(KB/s),Peak Disk "
				  "Write(KB/s),Recommend Disk Write(KB/s)"),
		   read, read / RECOMMENDED_LOAD, written, written / RECOMMENDED_LOAD);
}

static int write_host_network(const struct ascend_rank *rank, FILE *out)
{
	double used = fmax(peak(rank, CURVE_HOST_RX), peak(rank, CURVE_HOST_TX)) / BYTES_PER_KB;

	return ROW(
		csv_begin(out, "Netcard Speed(KB/s),Peak Used Speed(KB/s),Recommend Speed(KB/s)"),
		NAN, used, used / RECOMMENDED_LOAD);
}

static struct sentence word_children(const data_stages *stages, const struct data_stage *stage)
{
	struct sentence list = { 0 };

	VEC_FOR(child, *stages) {
		if (child->parent == stage->id)
			say(&list, "%s%d", list.length ? ", " : "[", stage_number(child->id));
	}
	say(&list, "%s", list.length ? "]" : "");
	return list;
}

int ascend_pipeline(const struct ascend_rank *rank, FILE *out)
{
	struct csv csv = csv_begin(
		out, "op_id,op_type,num_workers,output_queue_size,output_queue_average_size,output_"
		     "queue_length,output_queue_usage_rate,sample_interval,parent_id,children_id");
	data_stages stages;
	int err = data_stages_find(rank->findings, &stages);

	VEC_FOR(stage, stages) {
		double capacity = (double)stage->sums[STAGE_CAPACITY];

		/* The ids of a second dataset would clash with the first's. */
		if (stage->id >> STAGE_TREE_SHIFT != stages.items[0].id >> STAGE_TREE_SHIFT)
			continue;
		csv_count(&csv, stage_number(stage->id));
		csv_text(&csv, stage->name);
		csv_raw(&csv, "N/A,N/A");
		csv_number(&csv, stage_depth(stage));
		csv_count(&csv, (int64_t)stage->sums[STAGE_CAPACITY] ?: -1);
		csv_number(&csv, stage_depth(stage) / capacity);
		csv_count(&csv, (int64_t)(stage->sums[STAGE_WINDOW_NS] /
					  MAX(stage->sums[STAGE_POLLS], 1) / NS_PER_MS));
		stage_number(stage->parent) < 0 ? csv_raw(&csv, "")
						: csv_count(&csv, stage_number(stage->parent));
		csv_text(&csv, word_children(&stages, stage).text);
		csv_end_row(&csv);
	}
	VEC_FREE(stages);
	return err;
}

size_t ascend_system_files(const struct findings *findings, struct ascend_file *out)
{
	static const struct {
		struct ascend_file file;
		const char *needs;
	} tables[] = {
		{ { "nic.csv", write_nic }, COUNTER_ROCE_RETRIES },
		{ { "roce.csv", write_roce }, COUNTER_ROCE_RETRIES },
		{ { "host_cpu_usage.csv", write_host_cpu }, CURVE_JOB_CPU },
		{ { "cpu_usage.csv", write_cpu }, CURVE_HOST_CPU },
		{ { "process_cpu_usage.csv", write_process_cpu }, CURVE_JOB_CPU },
		{ { "host_mem_usage.csv", write_host_memory }, CURVE_JOB_MEMORY },
		{ { "host_disk_usage.csv", write_host_disk }, CURVE_JOB_READ },
		{ { "host_network_usage.csv", write_host_network }, CURVE_HOST_RX },
	};
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++) {
		if (device_series(findings_curves(findings), tables[i].needs) ||
		    device_series(findings->counters.devices.items, tables[i].needs))
			out[count++] = tables[i].file;
	}
	return count;
}
