/* Names of the properties that the recorder stores. They are part of the capture format. */
#pragma once

/* Of a capture. */
#define PROPERTY_HOST "host"
#define PROPERTY_KERNEL "kernel"
#define PROPERTY_MACHINE "machine"
#define PROPERTY_VERSION "recorder_version"
#define PROPERTY_CPUS "cpus"
#define PROPERTY_EPOCH_OFFSET "epoch_offset_ns" /* CLOCK_REALTIME less CLOCK_MONOTONIC */
#define PROPERTY_ENDED "ended" /* why: schedule, duration, exit, signal, idle, stall */
#define PROPERTY_SCHEDULE "schedule" /* present if only kept steps are stored */
#define PROPERTY_STEP_OP "step_op"
#define PROPERTY_STEP_PROBE "step_probe"
#define PROPERTY_FIRST_STEP "first_step"
#define PROPERTY_AFTER_HANG "after_hang" /* it was begun because its jobs had reached --on-hang */
#define PROPERTY_WITH_STACK "with_stack"
#define PROPERTY_RECORD_SHAPES "record_shapes"
#define PROPERTY_WITH_MODULES "with_modules"
#define PROPERTY_DATA_PROCESS "data_process"
#define PROPERTY_PARALLEL_STRATEGY "parallel_strategy"
#define PROPERTY_NO_SCHEDULER "no_scheduler" /* threads were not observed */
#define PROPERTY_NO_NPU "no_npu" /* queues and counters were not asked for */
#define PROPERTY_RECORDER_CPU "recorder_cpu_fraction" /* of one core */
#define PROPERTY_PROBE_PREFIX "probe." /* and the number of a --probe */
#define PROPERTY_NODE_PREFIX "node_cpus." /* and a NUMA node */
/* These three hold a count for each CPU, joined by commas, and take one of the two endings. */
#define PROPERTY_IDLE_TICKS "cpu_idle_ticks"
#define PROPERTY_BUSY_TICKS "cpu_busy_ticks"
#define PROPERTY_DRIVER_IRQS "driver_irqs"
#define PROPERTY_AT_START ".start"
#define PROPERTY_AT_END ".end"

/* Of a job. */
#define PROPERTY_NAME "name"
#define PROPERTY_CONTAINER "container"
#define PROPERTY_POD "pod"
#define PROPERTY_AFFINITY_PREFIX "affinity." /* and the id of its first or a submitting thread */
#define PROPERTY_ENV_PREFIX "env."
/* All whole steps that a schedule watched, kept or not: their count, length and starved time. */
#define PROPERTY_SEEN_STEPS "seen_steps"
#define PROPERTY_SEEN_NS "seen_ns"
#define PROPERTY_SEEN_STARVED_NS "seen_starved_ns"
#define PROPERTY_PROBE_COST "probe_cost_fraction" /* estimated, of its busiest thread's time */
#define PROPERTY_SEND_COST "send_cost_ns" /* estimated; present only where it is notable */
#define PROPERTY_DEEP_UNTIL "deep_until_ns" /* it was probed deeply up to then */
#define PROPERTY_QUOTA_UNKNOWN "quota_unknown" /* its cgroup could not be read */
#define PROPERTY_SILENT "silent" /* it had stopped submitting when the recording ended */
#define PROPERTY_MINDSPORE "mindspore" /* it runs on that */
#define PROPERTY_PARALLEL_MODE "parallel_mode" /* these three are MindSpore's */
#define PROPERTY_PARALLEL_DEVICES "parallel_devices"
#define PROPERTY_PIPELINE_STAGES "pipeline_stages"

/* The domain of the ranges that PyTorch's record_function opens. */
#define FUNCTION_DOMAIN "record_function"
