#include "analysis/export/ascend/vendor_counters.h"

#include <inttypes.h>

static const struct known_track {
	const char *counter;
	const char *name, *after_part; /* the part's number goes between; NULL: it is left out */
	enum process_lane process;
	const char *key;
	double unit;
} known_tracks[] = {
	{ COUNTER_AICORE_MHZ, "AI Core Freq", NULL, PROCESS_FREQUENCY, "MHz", 1 },
	{ COUNTER_HBM_READ, "HBM", "/Read", PROCESS_HBM, "Read(MB/s)", BYTES_PER_MB },
	{ COUNTER_HBM_WRITE, "HBM", "/Write", PROCESS_HBM, "Write(MB/s)", BYTES_PER_MB },
	{ COUNTER_HBM_USED, "Device/HBM", NULL, PROCESS_MEMORY, "KB", BYTES_PER_KB },
	{ COUNTER_DDR_USED, "Device/DDR", NULL, PROCESS_MEMORY, "KB", BYTES_PER_KB },
	{ COUNTER_PROCESS_MEMORY, "APP/Memory", NULL, PROCESS_MEMORY, "KB", BYTES_PER_KB },
};

struct track track_of(const struct job *job, const struct device *device,
		      const struct series *series)
{
	struct known_track known = { NULL, series->name, "", PROCESS_COUNTERS, "value", 1 };
	char owner[16] = "", part[24] = "";
	struct track track;

	for (size_t i = 0; i < ARRAY_SIZE(known_tracks); i++) {
		if (strcmp(known_tracks[i].counter, series->name) == 0)
			known = known_tracks[i];
	}
	if (job->host_devices.count > 1)
		snprintf(owner, sizeof(owner), "NPU %u ", device->id);
	if (known.after_part && series->part != WHOLE_DEVICE)
		snprintf(part, sizeof(part), " %" PRId64, series->part);
	track = (struct track){ known.process, .key = known.key, .unit = known.unit };
	snprintf(track.name, sizeof(track.name), "%s%s%s%s", owner, known.name, part,
		 known.after_part ?: "");
	return track;
}
