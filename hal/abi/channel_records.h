/* One record of each profiling channel. A decoder returns false for one that cannot be right. */
#pragma once

#include "hal/abi/channels.h"

#define MAX_MEMORY_UNITS 32
#define HBM_BYTES_PER_COUNT 32

/* Of HBM, DDR and the LLC: what happened since the record before with the same unit and event. */
struct memory_count {
	uint64_t time_us; /* since the channel began; DDR's has 32 bits */
	uint64_t count;
	uint32_t event, unit; /* a stack, controller or slice */
	bool is_of_one_master; /* and so counted in another record too */
};

bool memory_count_decode(enum channel_id id, const uint8_t *record, struct memory_count *out);

#define LLC_EVENTS 8

/* The event's place in its mode's list, or -1. */
int llc_event_index(enum llc_mode mode, uint32_t event);

struct llc_totals {
	double hits, accesses, bytes;
};

/* The bytes are msprof's, which count 4096 for each line. */
void llc_totals_add(struct llc_totals *totals, int event_index, uint64_t count);

struct used_memory {
	uint32_t time_us;
	bool is_of_device; /* else of the caller alone */
	uint64_t ddr_bytes, hbm_bytes;
};

bool used_memory_decode(const uint8_t *record, struct used_memory *out);

/* The directions are the device's. */
enum pcie_flow {
	PCIE_TX_POSTED,
	PCIE_TX_REQUESTS,
	PCIE_TX_COMPLETIONS,
	PCIE_TX_LATENCY, /* in ns; the others are in bytes a microsecond */
	PCIE_RX_POSTED,
	PCIE_RX_REQUESTS,
	PCIE_RX_COMPLETIONS,
	PCIE_FLOWS
};

struct pcie_sample {
	uint64_t time_ns;
	struct {
		uint32_t least, most, mean;
	} flows[PCIE_FLOWS];
};

/* False also for the record that the device sends when it has no sample. */
bool pcie_sample_decode(const uint8_t *record, struct pcie_sample *out);

/* The bytes since some beginning. */
struct hccs_totals {
	uint64_t time_ns, sent, received;
};

/* False also for the heading. */
bool hccs_totals_decode(const char *line, struct hccs_totals *out);

struct core_sample {
	uint64_t time; /* in ns; on a 950 in ticks of syscnt */
	uint64_t cycles, counts[PMU_EVENTS];
	uint8_t core;
	enum pmu_core type;
};

/* False for the record that says that there is no more data. */
bool core_sample_decode(const struct chip *chip, enum channel_id id, const uint8_t *record,
			struct core_sample *out);

/* The start or end of a task, from either log. */
struct task_edge {
	enum {
		EDGE_START,
		EDGE_END,
		EDGE_OTHER
	} kind;
	bool is_subtask;
	uint8_t rolling_count; /* of 4 bits; a jump means a loss */
	uint32_t subtask; /* its context and thread */
	int32_t stream; /* -1 on a 950 */
	uint32_t id;
	uint64_t syscnt;
};

bool task_edge_decode(const struct chip *chip, bool expands_ids, const uint8_t *record,
		      struct task_edge *out);
