#include "hal/abi/channel_records.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define MOST_BYTES (1ULL << 44)
#define LLC_BYTES_PER_COUNT 4096
#define LOG_MAGIC 0x6bd3
#define FUNCTION_SUBTASK_START 0x22

/* Hosts and devices are all little-endian. */
static uint64_t field(const uint8_t *record, size_t offset, size_t bytes)
{
	uint64_t value = 0;

	memcpy(&value, record + offset, bytes);
	return value;
}

bool memory_count_decode(enum channel_id id, const uint8_t *record, struct memory_count *out)
{
	size_t word = id == CHANNEL_DDR ? 4 : 8;

	*out = (struct memory_count){
		.time_us = field(record, 0, word),
		.count = field(record, word, word),
		.event = field(record, 2 * word, 4),
		.unit = field(record, 2 * word + 4, 4),
		.is_of_one_master = id == CHANNEL_DDR && field(record, 16, 4) != UINT32_MAX,
	};
	return out->unit < MAX_MEMORY_UNITS && out->event <= UINT8_MAX && out->count < MOST_BYTES;
}

int llc_event_index(enum llc_mode mode, uint32_t event)
{
	static const uint8_t reads[] = { 0x00, 0x01, 0x02, 0x13, 0x20, 0x22, 0x34, 0x36 };
	static const uint8_t writes[] = { 0x00, 0x01, 0x03, 0x14, 0x21, 0x23, 0x35, 0x37 };

	for (int i = 0; i < LLC_EVENTS; i++) {
		if ((mode == LLC_WRITES ? writes : reads)[i] == event)
			return i;
	}
	return -1;
}

void llc_totals_add(struct llc_totals *totals, int event_index, uint64_t count)
{
	if (event_index < 2)
		totals->bytes += (double)count * LLC_BYTES_PER_COUNT;
	else if (event_index == 4 || event_index == 6)
		totals->accesses += (double)count;
	else
		totals->hits += (double)count;
}

bool used_memory_decode(const uint8_t *record, struct used_memory *out)
{
	*out = (struct used_memory){ field(record, 0, 4), field(record, 4, 4), field(record, 16, 8),
				     field(record, 24, 8) };
	return field(record, 4, 4) <= 1 && out->ddr_bytes < MOST_BYTES &&
	       out->hbm_bytes < MOST_BYTES;
}

bool pcie_sample_decode(const uint8_t *record, struct pcie_sample *out)
{
	out->time_ns = field(record, 0, 8);
	memcpy(out->flows, record + 12, sizeof(out->flows));
	return out->flows[PCIE_TX_POSTED].most >= out->flows[PCIE_TX_POSTED].least;
}

bool hccs_totals_decode(const char *line, struct hccs_totals *out)
{
	uint64_t *numbers[] = { &out->time_ns, &out->sent, &out->received };

	for (size_t i = 0; i < 3; i++) {
		char *end;

		line += strspn(line, i == 1 ? ": \t" : " \t");
		if (!isdigit((unsigned char)*line))
			return false;
		*numbers[i] = strtoull(line, &end, 10);
		line = end;
	}
	return true;
}

bool core_sample_decode(const struct chip *chip, enum channel_id id, const uint8_t *record,
			struct core_sample *out)
{
	size_t size = (chip->model == MODEL_950 ? 10 : 8) * sizeof(uint64_t);
	const uint8_t *rest = record + 8 + size;

	*out = (struct core_sample){ .cycles = field(rest, 0, 8),
				     .time = field(rest, 8, 8),
				     .core = rest[17] };
	memcpy(out->counts, record + 8, size);
	out->type = id == CHANNEL_VECTOR_CORE || out->core > chip->last_cube_core ? PMU_CORE_VECTOR
										  : PMU_CORE_CUBE;
	return record[0];
}

/* Some tasks lend bits of one word to the other. */
static void decode_stars_ids(bool expands_ids, const uint8_t *record, struct task_edge *out)
{
	uint16_t stream = field(record, 4, 2), task = field(record, 6, 2);
	unsigned type = record[1] >> 2;

	out->stream = stream & (expands_ids ? 0x7fff : 0x7ff);
	out->id = task;
	if (expands_ids) {
		if (stream & 0x8000 && type != 3 && type != 4) {
			out->stream = task & 0x7fff;
			out->id = (task & 0x8000) | (stream & 0x7fff);
		}
	} else if (stream & 0x1000) {
		out->id = (task & 0x1fff) | (stream & 0xe000);
	} else if (stream & 0x2000) {
		out->stream = task & 0x7ff;
		out->id = (stream & 0xfff) | (task & 0xf000);
	}
}

bool task_edge_decode(const struct chip *chip, bool expands_ids, const uint8_t *record,
		      struct task_edge *out)
{
	unsigned function = record[0] & (chip_has_stars(chip) ? 0x3f : 0x7);

	*out = (struct task_edge){
		.is_subtask = (function & ~1U) == FUNCTION_SUBTASK_START,
		.rolling_count = field(record, 0, 2) >> (chip_has_stars(chip) ? 6 : 4) & 0xf,
		.syscnt = field(record, 8, 8),
	};
	out->kind = function > 1 && !out->is_subtask ? EDGE_OTHER
		    : function & 1		     ? EDGE_END
						     : EDGE_START;
	if (out->is_subtask)
		out->subtask = field(record, 18, 2) << 16 | field(record, 22, 2);
	if (chip->model == MODEL_910B) {
		decode_stars_ids(expands_ids, record, out);
	} else if (chip->model == MODEL_950) {
		out->stream = -1;
		out->id = field(record, 4, 4);
	} else {
		out->stream = (int32_t)(field(record, 16, 4) & 0x7ff);
		out->id = field(record, 6, 2);
	}
	return field(record, 2, 2) == LOG_MAGIC;
}
