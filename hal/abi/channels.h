/* The profiling channels: their numbers, how each is started, and how its bytes are cut up. */
#pragma once

#include "hal/abi/device_records.h"
#include "hal/abi/pmu.h"

#define CHANNEL_IDS 160

enum channel_id {
	CHANNEL_HBM = 1,
	CHANNEL_PCIE = 3,
	CHANNEL_DDR = 7,
	CHANNEL_LLC = 8,
	CHANNEL_HCCS = 9,
	CHANNEL_AICORE = 43,
	CHANNEL_HWTS = 45,
	CHANNEL_STARS = 50,
	CHANNEL_CORE_SAMPLES = 54,
	CHANNEL_VECTOR_CORE = 85,
	CHANNEL_USED_MEMORY = 131,
};

/* Some of what prof_drv_start returns. */
#define CHANNEL_TAKEN (-10)
#define CHANNEL_NO_RESOURCES (-11)
#define CHANNEL_NEEDS_CONTEXT 115
#define CHANNEL_UNSUPPORTED 0xfffe
#define CHANNEL_CALL_MISSING INT32_MIN /* ours */

enum llc_mode {
	LLC_READS = 1,
	LLC_WRITES = 2
};

/* "HBM", "task log"; NULL for a channel that is not among the above. */
const char *channel_name(uint32_t id);

/* A phrase for what prof_drv_start returned. */
const char *channel_refusal(int64_t result);

static inline bool channel_samples_cores(uint32_t id)
{
	return id == CHANNEL_AICORE || id == CHANNEL_VECTOR_CORE || id == CHANNEL_CORE_SAMPLES;
}

static inline bool channel_logs_tasks(uint32_t id)
{
	return id == CHANNEL_HWTS || id == CHANNEL_STARS;
}

struct channel_config {
	uint32_t type, period_ms;
	uint32_t words[32];
	uint32_t size; /* in bytes */
};

/* False if the chip has no such channel, or not the group of events that `setup` names. */
bool channel_configure(const struct device_identity *device, enum channel_id id,
		       struct channel_setup setup, struct channel_config *out);

#define MAX_RECORD_SIZE 128

/* Makes records of reads of any size. */
struct channel_splitter {
	size_t record_size; /* 0: lines of text */
	uint64_t offset;
	uint8_t partial[MAX_RECORD_SIZE + 1];
	size_t partial_size;
	bool is_broken; /* the record in `partial` lacks some of its bytes */
};

struct channel_splitter channel_splitter(const struct chip *chip, enum channel_id id);
/*
 * Calls `take` for each record that the bytes complete; a line ends with a NUL. `offset` is their
 * place in the channel's stream, so that it finds its footing after bytes that are missing.
 */
void channel_split(struct channel_splitter *splitter, uint64_t offset, const uint8_t *bytes,
		   size_t size, void (*take)(void *context, const uint8_t *record), void *context);
