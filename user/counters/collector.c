/*
 * Holds a device's channels. One thread starts and stops them and reads the clocks, all of which
 * may block; another only reads, so that the library's rings never overflow meanwhile.
 */
#include <poll.h>
#include <stdio.h>

#include "hal/live/profiling.h"
#include "user/counters/backoff.h"
#include "user/counters/service.h"

#define READ_EVERY_MS 20
#define MAX_CHANNELS 12

struct channel {
	struct device_record start;
	struct channel_setup setup;
	uint64_t bytes;
	struct backoff backoff;
	atomic_bool has_failed;
};

struct holding {
	struct npu *npu;
	bool offered[CHANNEL_IDS];
	struct channel channels[MAX_CHANNELS];
	struct backoff clock_backoffs[DEVICE_CLOCKS];
	atomic_size_t count; /* of those that were tried */
	pthread_mutex_t reading; /* keeps the bytes in order while both threads read */
	atomic_bool is_released;
};

static const struct counter_options *options;

static bool is_running(const struct channel *channel)
{
	return channel->start.value == 0;
}

static void read_channel(const struct npu *npu, struct channel *channel)
{
	char bytes[MAX_PACKET_DATA];
	size_t filled = 0, total = 0;
	int size;

	do {
		size_t room = sizeof(bytes) - filled;

		size = profiling_read(npu, channel->start.code, bytes + filled, room);
		if (size > (int)room)
			size = -1;
		filled += MAX(size, 0);
		if (filled && (size <= 0 || filled == sizeof(bytes))) {
			uint64_t now_ns = monotonic_ns();

			service_send((struct device_record){ RECORD_CHANNEL_DATA, npu->id,
							     channel->start.code, now_ns, now_ns,
							     (int64_t)channel->bytes },
				     bytes, filled);
			channel->bytes += filled;
			total += filled;
			filled = 0;
		}
	} while (size > 0 && total < CHANNEL_RING_BYTES);
	backoff_update(&channel->backoff, size < 0);
	if (channel->has_failed || size == 0)
		return;
	channel->has_failed = true;
	service_say(MESSAGE_TROUBLE, "The %s channel of NPU %u may have lost data: %s.",
		    channel_name(channel->start.code), npu->id,
		    size > 0 ? "it came faster than it was read" : "prof_channel_read failed");
}

static void read_channels(struct holding *holding, bool is_last)
{
	pthread_mutex_lock(&holding->reading);
	for (size_t i = 0; i < holding->count; i++) {
		struct channel *channel = &holding->channels[i];

		if (is_running(channel) && (is_last || backoff_is_due(&channel->backoff)))
			read_channel(holding->npu, channel);
	}
	pthread_mutex_unlock(&holding->reading);
}

static void *keep_reading(void *context)
{
	struct holding *holding = context;

	for (; !holding->is_released; poll(NULL, 0, READ_EVERY_MS))
		read_channels(holding, false);
	return NULL;
}

static void send_start(const struct channel *channel)
{
	service_send(channel->start, &channel->setup, sizeof(channel->setup));
}

/* False if the device has no such channel. */
static bool start(struct holding *holding, enum channel_id id, unsigned hz, uint32_t variant)
{
	struct channel *channel = &holding->channels[holding->count];
	struct channel_config config;

	channel->setup = (struct channel_setup){ hz ? 1000 / hz : 0, variant };
	if (!holding->offered[id] ||
	    !channel_configure(&holding->npu->identity, id, channel->setup, &config))
		return false;
	if (!service_rest(0))
		return true;
	channel->start = (struct device_record){ .type = RECORD_CHANNEL_START,
						 .device = holding->npu->id,
						 .code = id,
						 .start_ns = monotonic_ns() };
	channel->start.value = profiling_start(holding->npu, id, &config);
	channel->start.end_ns = monotonic_ns();
	if (channel->start.value == CHANNEL_UNSUPPORTED)
		return false;
	send_start(channel);
	holding->count++;
	return true;
}

static void require(const struct holding *holding, bool is_there, const char *what)
{
	if (!is_there)
		service_say(MESSAGE_TROUBLE, "NPU %u (%.31s) has no channel for %s.",
			    holding->npu->id, holding->npu->identity.name, what);
}

static void start_all(struct holding *holding)
{
	enum pmu_group group = options->pmu_group;

	if (options->task_time)
		require(holding,
			start(holding, CHANNEL_STARS, 0, 0) || start(holding, CHANNEL_HWTS, 0, 0),
			"--task-time");
	if (group) {
		require(holding,
			start(holding, CHANNEL_CORE_SAMPLES, options->core_hz, group) ||
				start(holding, CHANNEL_AICORE, options->core_hz, group),
			pmu_group_name(group));
		start(holding, CHANNEL_VECTOR_CORE, options->core_hz, group);
	}
	if (options->memory) {
		bool has_hbm = start(holding, CHANNEL_HBM, options->memory_hz, 0);

		require(holding, start(holding, CHANNEL_DDR, options->memory_hz, 0) || has_hbm,
			"HBM or DDR");
		start(holding, CHANNEL_USED_MEMORY, options->memory_hz, 0);
	}
	if (options->llc)
		require(holding,
			start(holding, CHANNEL_LLC, options->memory_hz,
			      options->llc_writes ? LLC_WRITES : LLC_READS),
			"the LLC");
	if (options->pcie)
		require(holding, start(holding, CHANNEL_PCIE, options->link_hz, 0), "PCIe");
	if (options->hccs)
		require(holding, start(holding, CHANNEL_HCCS, options->link_hz, 0), "HCCS");
}

static void send_clocks(struct holding *holding)
{
	for (int clock = 0; clock < DEVICE_CLOCKS; clock++) {
		struct backoff *backoff = &holding->clock_backoffs[clock];
		struct device_record read;
		int result;

		if (!backoff_is_due(backoff))
			continue;
		result = profiling_read_clock(holding->npu, clock, &read);
		backoff_update(backoff, result);
		if (!result)
			service_send(read, NULL, 0);
	}
}

/* Stopping a channel frees what is still in its ring. */
static void release(struct holding *holding)
{
	for (size_t i = 0; i < holding->count; i++) {
		if (is_running(&holding->channels[i]))
			profiling_flush(holding->npu, holding->channels[i].start.code);
	}
	read_channels(holding, true);
	send_clocks(holding);
	for (size_t i = 0; i < holding->count; i++) {
		struct channel *channel = &holding->channels[i];

		/* Reads fail from here on, and rightly. */
		channel->has_failed = true;
		if (is_running(channel))
			profiling_stop(holding->npu, channel->start.code);
	}
}

static void *hold_device(void *context)
{
	static struct holding holdings[MAX_DEVICE_ID + 1];
	struct npu *npu = context;
	struct holding *holding = &holdings[npu->id];
	pthread_t reader;

	if (!service_await_device(npu->id))
		return NULL;
	holding->npu = npu;
	pthread_mutex_init(&holding->reading, NULL);
	hal_polling.describe(npu);
	if (!chip_by_id(npu->identity.chip_id)) {
		service_say(MESSAGE_TROUBLE,
			    "No channel of NPU %u is opened: the records of its chip (id %d) are "
			    "not known.",
			    npu->id, npu->identity.chip_id);
		return NULL;
	}
	npu_locate(npu);
	service_send_identity(npu);
	send_clocks(holding);
	profiling_list(npu, holding->offered);
	if (!service_start_thread(keep_reading, holding, &reader))
		return NULL;
	pthread_detach(reader);
	start_all(holding);
	while (service_rest(REPEAT_NS)) {
		service_send_identity(npu);
		for (size_t i = 0; i < holding->count; i++)
			send_start(&holding->channels[i]);
		send_clocks(holding);
	}
	release(holding);
	holding->is_released = true;
	return NULL;
}

void collector_run(const struct helper_orders *orders)
{
	static struct npu_list npus;
	char why[VENDOR_TEXT_SIZE];

	options = &orders->options;
	if (profiling_open(orders->root, &npus, why))
		service_for_each(&npus, hold_device);
	else
		service_say(MESSAGE_TROUBLE, "No profiling channel is opened: %s.", why);
}
