/* What the devices of one host did, on that host's clock. See docs/counters.md. */
#pragma once

#include "analysis/support/notes.h"
#include "analysis/trace/trace.h"
#include "hal/abi/device_records.h"

/* Of a capture: --profile-memory was given. */
#define PROPERTY_PROFILE_MEMORY "profile_memory"

/* The counters that other code asks for. Those of --aic-metrics are in hal/abi/pmu.c. */
#define COUNTER_AICORE "aicore_percent"
#define COUNTER_VECTOR "vector_percent"
#define COUNTER_CUBE "cube_percent"
#define COUNTER_AICPU "aicpu_percent"
#define COUNTER_NPU "npu_percent"
#define COUNTER_BUSIEST_CORE "busiest_core_percent"
#define COUNTER_AICORE_MHZ "aicore_mhz"
#define COUNTER_POWER "power_watts"
#define COUNTER_TEMPERATURE "temperature_celsius"
#define COUNTER_HBM_USED "hbm_used_bytes"
#define COUNTER_HBM_TOTAL "hbm_total_bytes"
#define COUNTER_HBM_BANDWIDTH "hbm_bandwidth_percent"
#define COUNTER_HBM_READ "hbm_read_bytes_per_s" /* parts: stacks */
#define COUNTER_HBM_WRITE "hbm_write_bytes_per_s" /* parts: stacks */
#define COUNTER_DDR_USED "ddr_used_bytes"
#define COUNTER_DDR_TOTAL "ddr_total_bytes"
#define COUNTER_DDR_BANDWIDTH "ddr_bandwidth_percent"
#define COUNTER_DDR_READ "ddr_read_bytes_per_s"
#define COUNTER_DDR_WRITE "ddr_write_bytes_per_s"
#define COUNTER_PCIE_H2D "pcie_h2d_bytes_per_s"
#define COUNTER_PCIE_D2H "pcie_d2h_bytes_per_s"
#define COUNTER_HCCS_TX "hccs_tx_bytes_per_s"
#define COUNTER_HCCS_RX "hccs_rx_bytes_per_s"
#define COUNTER_L2_HITS "l2_hit_ratio"
#define COUNTER_NIC_TX "nic_tx_bytes_per_s"
#define COUNTER_NIC_RX "nic_rx_bytes_per_s"
#define COUNTER_NIC_TX_PACKETS "nic_tx_packets_per_s"
#define COUNTER_NIC_RX_PACKETS "nic_rx_packets_per_s"
#define COUNTER_PAUSES_SENT "nic_tx_pause_frames_per_s"
#define COUNTER_PAUSES_RECEIVED "nic_rx_pause_frames_per_s"
#define COUNTER_ROCE_TX_PACKETS "roce_tx_packets_per_s"
#define COUNTER_ROCE_RX_PACKETS "roce_rx_packets_per_s"
#define COUNTER_ROCE_TX_ERRORS "roce_tx_errors_per_s"
#define COUNTER_ROCE_RX_ERRORS "roce_rx_errors_per_s"
#define COUNTER_ROCE_RETRIES "roce_retries_per_s"
#define COUNTER_PROCESS_MEMORY "process_memory_bytes" /* parts only: pids */

enum counter_origin {
	ORIGIN_POLLED,
	ORIGIN_CHANNEL
};

/* "polled" or "channel" */
const char *counter_origin_name(enum counter_origin origin);

struct counter_value {
	uint64_t start_ns, end_ns;
	double value;
};

#define WHOLE_DEVICE (-1)

struct series {
	const char *name; /* a constant, which ends in the unit */
	int64_t part; /* WHOLE_DEVICE, or the number of a stack, slice or process */
	enum counter_origin origin;
	VEC(struct counter_value) values; /* a layer, never empty; its holes are unknown */
};

/* One task of any process, from --task-time. */
struct device_task {
	uint64_t start_ns, end_ns;
	uint32_t id;
	int32_t stream; /* -1 where the log has none */
	bool is_cut; /* it began before the log or outlasted it */
};

enum task_log_state {
	TASK_LOG_OFF,
	TASK_LOG_WORKING,
	TASK_LOG_BUSY,
	TASK_LOG_NEEDS_CONTEXT,
	TASK_LOG_SILENT,
	TASK_LOG_FAILED,
};

/* "off", "working", "busy", "needs_context", "silent" or "failed" */
const char *task_log_state_name(enum task_log_state state);

struct device {
	uint16_t id; /* host-wide, as in job.host_devices */
	struct device_identity identity; /* its texts are printable */
	VEC(struct series) series;
	enum task_log_state task_log;
	VEC(struct device_task) tasks; /* by start */
	/* Of what came through channels; NaN where unknown. */
	double clock_error_ns, clock_drift_ppm;
};

struct counters {
	VEC(struct device) devices; /* by id */
	note_list notes; /* what had to be left out, in sentences */
};

/* Decodes the trace's device events. Returns 0 or -ENOMEM; free `out` in either case. */
int counters_read(const struct trace *trace, struct counters *out);
/* The same for the devices of one job. */
int counters_read_job(const struct job *job, struct counters *out);
void counters_free(struct counters *counters);

/* These give NULL where there is none, and accept NULL. */
const struct device *counters_device(const struct counters *counters, uint16_t id);
/* A submission does not say which of several devices it went to, as the host counts them. */
const struct device *job_only_device(const struct job *job, const struct counters *counters);
const struct series *device_series(const struct device *device, const char *name);
const struct series *device_series_part(const struct device *device, const char *name,
					int64_t part);

/* A stream's id as the device's task log gives it. */
uint32_t device_stream_id(const struct device *device, int32_t stream);

/* Weighted by time. NaN if the series is NULL or says nothing of that time. */
double series_mean(const struct series *series, struct interval range);
double series_mean_over(const struct series *series, const interval_list *ranges);
double series_peak(const struct series *series, struct interval range);
