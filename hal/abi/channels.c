#include "hal/abi/channels.h"

#include <string.h>

#include "analysis/support/base.h"

#define TYPE_SCHEDULER 0
#define TYPE_PERIPHERAL 1
#define ALL_MASTERS UINT32_MAX
#define SAMPLE_THRESHOLD 26214
#define BOTH_CORE_TYPES 3
#define SAMPLES_OF_SUBTASKS 0xa

const char *channel_name(uint32_t id)
{
	static const char *const names[CHANNEL_IDS] = {
		[CHANNEL_HBM] = "HBM",
		[CHANNEL_PCIE] = "PCIe",
		[CHANNEL_DDR] = "DDR",
		[CHANNEL_LLC] = "LLC",
		[CHANNEL_HCCS] = "HCCS",
		[CHANNEL_AICORE] = "AI Core",
		[CHANNEL_HWTS] = "task log",
		[CHANNEL_STARS] = "task log",
		[CHANNEL_CORE_SAMPLES] = "AI Core",
		[CHANNEL_VECTOR_CORE] = "vector core",
		[CHANNEL_USED_MEMORY] = "used memory",
	};

	return id < CHANNEL_IDS ? names[id] : NULL;
}

const char *channel_refusal(int64_t result)
{
	switch (result) {
	case CHANNEL_TAKEN:
		return "it is busy, held by another profiler; try again when that has ended";
	case CHANNEL_NEEDS_CONTEXT:
		return "it needs a context on the device, so only the job itself can read it";
	case CHANNEL_NO_RESOURCES:
		return "this virtual NPU has no resources for it";
	case CHANNEL_CALL_MISSING:
		return "the HAL lacks the calls for channels";
	default:
		return "the driver refused it";
	}
}

static uint32_t core_mask(int32_t cores)
{
	return cores < 1 || cores >= 32 ? UINT32_MAX : (1U << cores) - 1;
}

static uint32_t event_count(const struct pmu_program *program)
{
	uint32_t count = 0;

	while (program->events[count])
		count++;
	return count;
}

static bool configure_cores(const struct chip *chip, int32_t cores, struct channel_setup setup,
			    struct channel_config *out)
{
	const struct pmu_program *program = pmu_program(chip, setup.variant, PMU_CORE_CUBE);

	if (!program || chip_has_stars(chip))
		return false;
	*out = (struct channel_config){
		TYPE_SCHEDULER,
		setup.period_ms,
		{ 1, SAMPLE_THRESHOLD, setup.period_ms, core_mask(cores), event_count(program) },
		56,
	};
	for (size_t slot = 0; program->events[slot]; slot++)
		out->words[5 + slot] = program->events[slot];
	return true;
}

/* A block for each type of core: four words, then 16-bit events. */
static bool configure_split_cores(const struct chip *chip, const struct device_identity *device,
				  struct channel_setup setup, struct channel_config *out)
{
	bool is_950 = chip->model == MODEL_950;
	size_t slots = is_950 ? 10 : 8;

	*out = (struct channel_config){
		TYPE_SCHEDULER, is_950 ? setup.period_ms : 0, { BOTH_CORE_TYPES }, is_950 ? 88 : 72
	};
	for (int core = 0; core < PMU_CORES; core++) {
		const struct pmu_program *program = pmu_program(chip, setup.variant, core);
		uint32_t *block = &out->words[1 + core * (4 + slots / 2)];

		if (!program)
			return false;
		block[0] = SAMPLES_OF_SUBTASKS;
		block[1] = setup.period_ms;
		block[2] = core_mask(core == PMU_CORE_CUBE ? device->cube_cores
							   : device->vector_cores);
		block[3] = event_count(program);
		memcpy(&block[4], program->events, slots * sizeof(*program->events));
	}
	return chip_has_stars(chip);
}

bool channel_configure(const struct device_identity *device, enum channel_id id,
		       struct channel_setup setup, struct channel_config *out)
{
	const struct chip *chip = chip_by_id(device->chip_id);
	uint32_t ms = setup.period_ms;

	if (!chip)
		return false;
	switch (id) {
	case CHANNEL_HBM:
	case CHANNEL_DDR:
		*out = (struct channel_config){
			TYPE_PERIPHERAL, ms, { ms, ALL_MASTERS, 2, 0, 1 }, 20
		};
		return id == CHANNEL_HBM || !chip_has_stars(chip);
	case CHANNEL_LLC:
		*out = (struct channel_config){ TYPE_PERIPHERAL, ms, { ms, setup.variant }, 8 };
		return true;
	case CHANNEL_USED_MEMORY:
		*out = (struct channel_config){ TYPE_PERIPHERAL, ms, { ms, 0, 1, 0 }, 16 };
		return true;
	case CHANNEL_PCIE:
	case CHANNEL_HCCS:
		*out = (struct channel_config){ TYPE_PERIPHERAL, ms, { 0 }, 0 };
		return true;
	case CHANNEL_AICORE:
		return configure_cores(chip, device->cube_cores, setup, out);
	case CHANNEL_VECTOR_CORE:
		return chip->model == MODEL_310P &&
		       configure_cores(chip, device->vector_cores, setup, out);
	case CHANNEL_CORE_SAMPLES:
		return configure_split_cores(chip, device, setup, out);
	case CHANNEL_HWTS:
		*out = (struct channel_config){ TYPE_SCHEDULER, 0, { 0 }, 4 };
		return !chip_has_stars(chip);
	case CHANNEL_STARS:
		/* Tasks, and the subtasks of FFTS+. */
		*out = (struct channel_config){ TYPE_SCHEDULER, 0, { [0] = 1, [6] = 1 }, 44 };
		return chip_has_stars(chip);
	}
	return false;
}

struct channel_splitter channel_splitter(const struct chip *chip, enum channel_id id)
{
	static const uint8_t sizes[CHANNEL_IDS] = {
		[CHANNEL_HBM] = 24,	    [CHANNEL_PCIE] = 96,	 [CHANNEL_DDR] = 20,
		[CHANNEL_LLC] = 24,	    [CHANNEL_AICORE] = 96,	 [CHANNEL_HWTS] = 64,
		[CHANNEL_STARS] = 64,	    [CHANNEL_CORE_SAMPLES] = 96, [CHANNEL_VECTOR_CORE] = 96,
		[CHANNEL_USED_MEMORY] = 32,
	};
	struct channel_splitter splitter = { .record_size = sizes[id] };

	if (chip->model == MODEL_950 && id == CHANNEL_STARS)
		splitter.record_size = 32;
	if (chip->model == MODEL_950 && id == CHANNEL_CORE_SAMPLES)
		splitter.record_size = 112;
	return splitter;
}

/* Returns how many bytes it used, and whether they end a record. */
static size_t gather(struct channel_splitter *splitter, const uint8_t *bytes, size_t size,
		     bool *is_whole)
{
	size_t room = (splitter->record_size ?: MAX_RECORD_SIZE) - splitter->partial_size;
	size_t used = MIN(size, room);

	*is_whole = used == room;
	if (!splitter->record_size) {
		const uint8_t *end = memchr(bytes, '\n', size);

		*is_whole = end;
		used = end ? (size_t)(end - bytes) + 1 : size;
		splitter->is_broken |= used > room;
	}
	memcpy(splitter->partial + splitter->partial_size, bytes, MIN(used, room));
	splitter->partial_size += MIN(used, room);
	splitter->partial[splitter->partial_size] = '\0';
	return used;
}

void channel_split(struct channel_splitter *splitter, uint64_t offset, const uint8_t *bytes,
		   size_t size, void (*take)(void *context, const uint8_t *record), void *context)
{
	if (offset != splitter->offset) {
		splitter->partial_size = splitter->record_size ? offset % splitter->record_size : 0;
		splitter->is_broken = splitter->partial_size || !splitter->record_size;
	}
	splitter->offset = offset + size;
	for (size_t at = 0; at < size;) {
		bool is_whole;

		at += gather(splitter, bytes + at, size - at, &is_whole);
		if (!is_whole)
			break;
		if (!splitter->is_broken)
			take(context, splitter->partial);
		splitter->partial_size = 0;
		splitter->is_broken = false;
	}
}
