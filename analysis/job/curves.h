/* A job's gauges and its host's, as series over time. */
#pragma once

#include "analysis/counters/counters.h"

#define CURVE_TENSORS "tensor_allocated_bytes"
#define CURVE_RESERVED "tensor_reserved_bytes"
#define CURVE_STAGE_DEPTH "dataset_queue_depth" /* parts only: the stages' ids */
#define CURVE_HOST_CPU "host_cpu_percent"
#define CURVE_HOST_USER "host_user_percent"
#define CURVE_HOST_SYSTEM "host_system_percent"
#define CURVE_HOST_IOWAIT "host_iowait_percent"
#define CURVE_HOST_IRQ "host_irq_percent"
#define CURVE_HOST_SOFTIRQ "host_softirq_percent"
#define CURVE_HOST_MEMORY "host_memory_used_bytes"
#define CURVE_HOST_MEMORY_TOTAL "host_memory_total_bytes"
#define CURVE_HOST_READ "host_disk_read_bytes_per_s"
#define CURVE_HOST_WRITE "host_disk_write_bytes_per_s"
#define CURVE_HOST_RX "host_network_rx_bytes_per_s"
#define CURVE_HOST_TX "host_network_tx_bytes_per_s"
#define CURVE_JOB_CPU "job_cpu_percent" /* of one core */
#define CURVE_JOB_MEMORY "job_resident_bytes"
#define CURVE_JOB_READ "job_disk_read_bytes_per_s"
#define CURVE_JOB_WRITE "job_disk_write_bytes_per_s"

/* They go into one device with this id. */
#define HOST_DEVICE DEVICE_UNKNOWN

/* Returns 0 or -ENOMEM; free `out` in either case. */
int curves_read(const struct job *job, struct counters *out);
/* Whether it is one of --host-sys. */
bool curve_is_usage(const struct series *series);
