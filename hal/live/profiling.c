#include "hal/live/profiling.h"

#include <string.h>

#define CLOCK_READS 5

struct start_parameters {
	uint32_t type, period_ms, real_time;
	void *data;
	uint32_t size;
};

struct channel_list {
	uint32_t chip_type, count;
	struct {
		char name[32];
		uint32_t type, id;
	} channels[CHANNEL_IDS];
};

_Static_assert(sizeof(struct start_parameters) == 32 && sizeof(struct channel_list) == 6408,
	       "the vendor's sizes");

static int (*prof_drv_get_channels)(unsigned, struct channel_list *);
static int (*prof_drv_start)(unsigned, unsigned channel, struct start_parameters *);
static int (*prof_channel_read)(unsigned, unsigned channel, char *, unsigned room);
static int (*halProfDataFlush)(unsigned, unsigned channel, unsigned *pending);
static int (*prof_stop)(unsigned, unsigned channel);

bool profiling_open(const char *root, struct npu_list *npus, char why[VENDOR_TEXT_SIZE])
{
	void *library = vendor_open(root, hal_polling.library, why);

	if (!library)
		return false;
	VENDOR_RESOLVE(library, prof_drv_get_channels);
	VENDOR_RESOLVE(library, prof_channel_read);
	VENDOR_RESOLVE(library, halProfDataFlush);
	VENDOR_RESOLVE(library, prof_stop);
	/* Never take what we could not read or give back. */
	if (prof_channel_read && prof_stop)
		VENDOR_RESOLVE(library, prof_drv_start);
	return polling_open(&hal_polling, root, npus, why);
}

void profiling_list(const struct npu *npu, bool offered[CHANNEL_IDS])
{
	struct channel_list list = { 0 };
	bool is_unknown = VENDOR_CALL(prof_drv_get_channels, npu->identity.logical_id, &list) ||
			  list.count > CHANNEL_IDS;

	memset(offered, is_unknown, CHANNEL_IDS * sizeof(*offered));
	for (size_t i = 0; !is_unknown && i < list.count; i++) {
		if (list.channels[i].id < CHANNEL_IDS)
			offered[list.channels[i].id] = true;
	}
}

int profiling_start(const struct npu *npu, enum channel_id id, struct channel_config *config)
{
	struct start_parameters parameters = { config->type, config->period_ms, 1,
					       config->size ? config->words : NULL, config->size };

	return prof_drv_start
		       ? VENDOR_CALL(prof_drv_start, npu->identity.logical_id, id, &parameters)
		       : CHANNEL_CALL_MISSING;
}

int profiling_read(const struct npu *npu, enum channel_id id, char *bytes, unsigned room)
{
	return VENDOR_CALL(prof_channel_read, npu->identity.logical_id, id, bytes, room);
}

int profiling_flush(const struct npu *npu, enum channel_id id)
{
	unsigned pending = 0;

	return VENDOR_CALL(halProfDataFlush, npu->identity.logical_id, id, &pending);
}

int profiling_stop(const struct npu *npu, enum channel_id id)
{
	return VENDOR_CALL(prof_stop, npu->identity.logical_id, id);
}

int profiling_read_clock(const struct npu *npu, enum device_clock clock, struct device_record *out)
{
	for (int i = 0; i < CLOCK_READS; i++) {
		struct device_record read = { RECORD_CLOCK, npu->id, clock, monotonic_ns(), 0, 0 };
		int result = hal_device_info(
			npu, MODULE_SYSTEM,
			clock == DEVICE_CLOCK_SYSCNT ? INFO_SYSCNT : INFO_MONOTONIC, &read.value);

		if (result)
			return result;
		read.end_ns = monotonic_ns();
		if (!i || read.end_ns - read.start_ns < out->end_ns - out->start_ns)
			*out = read;
	}
	return 0;
}
