/*
 * The payloads of EVENT_DEVICE. They hold what the vendor's calls returned, in the vendor's units.
 * Every number here is stored: add new ones, never renumber.
 */
#pragma once

#include <stdint.h>

#define MAX_DEVICE_ID 63

enum device_record_type {
	/* Data: a struct device_identity, of which a later one fills in an earlier. */
	RECORD_IDENTITY = 1,
	/* Code: the enum polled_backend. Value: the period in ns. Data: struct polled_value[]. */
	RECORD_POLL = 2,
	/* Code: the enum device_clock. Value: its reading. */
	RECORD_CLOCK = 3,
	/* Code: the channel. Value: what prof_drv_start returned. Data: a struct channel_setup. */
	RECORD_CHANNEL_START = 4,
	/* Code: the channel. Value: how many bytes came before. Data: the bytes. */
	RECORD_CHANNEL_DATA = 5,
};

/* Fills the words of an event. The calls ran between the two times, on CLOCK_MONOTONIC. */
struct device_record {
	uint16_t type;
	uint16_t device; /* the physical id */
	uint32_t code;
	uint64_t start_ns, end_ns;
	int64_t value;
};

/* Numbers are -1 and texts empty where unknown. */
struct device_identity {
	char name[32];
	char pci[16]; /* as in 0000:c1:00.0 */
	int32_t numa_node;
	int32_t pcie_mb_per_s; /* what the link can carry each way */
	int32_t logical_id;
	int32_t chip_id;
	int32_t cube_cores, vector_cores;
	int32_t rated_mhz;
	int32_t syscnt_khz;
	int32_t expands_stream_ids;
};

#define UNKNOWN_IDENTITY ((struct device_identity){ "", "", -1, -1, -1, -1, -1, -1, -1, -1, -1 })

enum polled_backend {
	BACKEND_DCMI = 0, /* either family */
	BACKEND_DSMI = 1,
	BACKEND_HAL = 2,
	BACKENDS
};

enum polled_quantity {
	POLLED_AICORE_PERCENT = 0,
	POLLED_VECTOR_PERCENT = 1,
	POLLED_CUBE_PERCENT = 2,
	POLLED_NPU_PERCENT = 3,
	POLLED_AICPU_PERCENT = 4,
	POLLED_HBM_BANDWIDTH_PERCENT = 5,
	POLLED_DDR_BANDWIDTH_PERCENT = 6,
	POLLED_HBM_USED = 7, /* MiB from DCMI, KiB from DSMI */
	POLLED_HBM_TOTAL = 8,
	POLLED_DDR_USED_MIB = 9,
	POLLED_DDR_TOTAL_MIB = 10,
	POLLED_AICORE_MHZ = 11,
	POLLED_HBM_MHZ = 12,
	POLLED_DECIWATTS = 13,
	POLLED_CELSIUS = 14,
	POLLED_PROCESS_BYTES = 15,
	/* Running totals of the NPU's network port. */
	POLLED_NIC_TX_BYTES = 16,
	POLLED_NIC_RX_BYTES = 17,
	POLLED_NIC_TX_PACKETS = 18,
	POLLED_NIC_RX_PACKETS = 19,
	POLLED_PAUSES_SENT = 20,
	POLLED_PAUSES_RECEIVED = 21,
	POLLED_ROCE_TX_PACKETS = 22,
	POLLED_ROCE_RX_PACKETS = 23,
	POLLED_ROCE_TX_ERRORS = 24,
	POLLED_ROCE_RX_ERRORS = 25,
	POLLED_NOTICES_SENT = 26, /* of congestion */
	POLLED_NOTICES_RECEIVED = 27,
	POLLED_ROCE_RETRIES = 28,
	POLLED_QUANTITIES
};

struct polled_value {
	uint32_t quantity;
	uint32_t pid; /* of POLLED_PROCESS_BYTES */
	uint32_t start_us, end_us; /* of its call, from the record's start */
	int64_t value;
};

enum device_clock {
	DEVICE_CLOCK_SYSCNT = 0,
	DEVICE_CLOCK_MONOTONIC = 1,
	DEVICE_CLOCKS
};

struct channel_setup {
	uint32_t period_ms;
	uint32_t variant; /* the enum pmu_group, or the enum llc_mode */
};
