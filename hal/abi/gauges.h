/* The values of EVENT_GAUGE, which the recorder polls. They are stored: add, never renumber. */
#pragma once

#define GAUGE_VALUES 12
#define GAUGE_UNKNOWN 0xffffffffffffffffULL

enum gauge_kind {
	GAUGE_TENSORS = 0,
	GAUGE_STAGE = 1, /* `subject` and `parent`: 1 + an operator's id, below its tree's number */
	GAUGE_HOST = 2,
	GAUGE_PROCESS = 3,
};

/* As the framework's allocator counts them, in bytes. */
enum tensor_value {
	TENSORS_ALLOCATED,
	TENSORS_PEAK,
	TENSORS_RESERVED,
	TENSORS_ACTIVE,
	TENSORS_FRAGMENTED, /* free, but in a block that is partly in use */
	TENSORS_RELEASED, /* to the driver, so far */
	TENSORS_RETRIES, /* how often the cache was emptied because memory ran out */
};

#define STAGE_TREE_SHIFT 16

/* Of the output queue of a dataset's operator, since the gauge before. */
enum stage_value {
	STAGE_WINDOW_NS,
	STAGE_CAPACITY, /* 0 if it has no queue */
	STAGE_POLLS,
	STAGE_DEPTH_SUM,
	STAGE_EMPTY_POLLS,
	STAGE_ROWS,
};

/* Ticks and bytes are running totals, but for memory. */
enum host_value {
	HOST_USER_TICKS,
	HOST_SYSTEM_TICKS,
	HOST_IOWAIT_TICKS,
	HOST_IRQ_TICKS,
	HOST_SOFTIRQ_TICKS,
	HOST_ALL_TICKS,
	HOST_MEMORY_USED,
	HOST_MEMORY_TOTAL,
	HOST_DISK_READ,
	HOST_DISK_WRITTEN,
	HOST_NETWORK_RECEIVED,
	HOST_NETWORK_SENT,
};

enum process_value {
	PROCESS_CPU_NS,
	PROCESS_RESIDENT,
	PROCESS_DISK_READ,
	PROCESS_DISK_WRITTEN,
};
