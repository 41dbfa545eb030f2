/* The structures and numbers of DCMI, DSMI and the HAL's device queries. */
#pragma once

#include <stdint.h>

#define DCMI_LIBRARY "libdcmi.so"
#define DSMI_LIBRARY "libdrvdsmi_host.so"
#define MAX_CARDS 64
/* The call takes no length. Its manual says 32, but it writes up to this many. */
#define MAX_LISTED_PROCESSES 64

/* What dcmi_get_netdev_pkt_stats_info writes is 58 of these, with room to grow. */
#define NETWORK_COUNTERS 128

enum utilization_type {
	UTILIZATION_AICORE = 2,
	UTILIZATION_AICPU = 3,
	UTILIZATION_DDR_BANDWIDTH = 5,
	UTILIZATION_HBM_BANDWIDTH = 10,
	UTILIZATION_VECTOR = 12,
	UTILIZATION_NPU = 13,
	UTILIZATION_CUBE = 14,
};

enum frequency_type {
	FREQUENCY_AICORE = 7,
	FREQUENCY_AICORE_RATED = 9
};

/* The longer form, which also has room for the shorter ones. */
struct chip_info {
	char type[32], name[32], version[32];
	uint32_t cores;
	char npu_name[32];
};

struct pcie_info {
	uint32_t vendor, subvendor, device, subdevice;
	int32_t domain;
	uint32_t bus, slot, function;
	uint8_t reserved[32];
};

struct hbm_info {
	uint64_t size;
	uint32_t mhz;
	uint64_t used;
	int32_t celsius;
	uint32_t bandwidth_percent;
};

struct ddr_info {
	uint64_t size_mib, available_mib;
	uint8_t rest[96];
};

struct multi_utilization {
	uint32_t cube, vector, aicore, npu;
	uint32_t reserved[8];
};

struct process_memory {
	int32_t pid;
	uint64_t bytes;
};

#define OWNER_PROCESS 2
#define RESOURCE_PIDS 8
#define RESOURCE_BYTES 9

struct resource_query {
	uint32_t owner_type, owner, resource;
	uint32_t reserved[9];
};

struct resource_answer {
	uint32_t size;
	void *buffer;
	uint32_t reserved[8];
};

enum info_module {
	MODULE_SYSTEM = 0,
	MODULE_AICPU = 1,
	MODULE_AICORE = 4,
	MODULE_PCIE = 6,
	MODULE_VECTOR = 7,
};

enum info_type {
	INFO_VERSION = 1,
	INFO_CORES = 3,
	INFO_RATED_MHZ = 4,
	INFO_PCI_ID = 9,
	INFO_SYSCNT = 13,
	INFO_MONOTONIC = 14,
	INFO_UTILIZATION = 23,
	INFO_SYSCNT_KHZ = 25,
};

#define FEATURE_EXPANDED_STREAMS 7

_Static_assert(sizeof(struct chip_info) == 132 && sizeof(struct pcie_info) == 64 &&
		       sizeof(struct hbm_info) == 32 && sizeof(struct ddr_info) == 112 &&
		       sizeof(struct multi_utilization) == 48 &&
		       sizeof(struct process_memory) == 16 && sizeof(struct resource_query) == 48 &&
		       sizeof(struct resource_answer) == 48,
	       "the vendor's sizes");
