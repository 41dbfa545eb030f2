/* The profiling channels of libascend_hal.so. Records are made when they are read. */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "tests/sim/management/records.h"

#define TAKEN (-10)
#define STOPPED (-4)
#define BAD_PARAMETER 8
#define WRONG_STATE 30
#define NEEDS_CONTEXT 115

struct start {
	uint32_t type, period_ms, real_time;
	const void *config;
	uint32_t config_size;
};

struct channel_list {
	uint32_t chip, count;
	struct {
		char name[32];
		uint32_t type, id;
	} channels[CHANNELS];
};

static struct channel {
	struct stream stream;
	char *bytes;
	size_t size, delivered;
	int lock_fd;
} * channels[MAX_DEVICES][CHANNELS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* So that a test can tell a channel that was stopped from one whose owner merely died. */
static void log_call(const char *what, int device, unsigned id)
{
	int fd = rig_open("channel_calls", O_WRONLY | O_APPEND | O_CREAT);

	dprintf(fd, "%s %d %u\n", what, device, id);
	close(fd);
}

int prof_drv_get_channels(unsigned logical, struct channel_list *list)
{
	memset(list, 0, sizeof(*list));
	for (int id = 0; id < CHANNELS; id++) {
		if (records_config_size(id) >= 0)
			list->channels[list->count++].id = id;
	}
	return FINISH(rig_physical_id((int)logical), ANSWER_OK, list);
}

static void free_channel(struct channel *channel)
{
	fclose(channel->stream.out);
	close(channel->lock_fd);
	free(channel->bytes);
	free(channel);
}

int prof_drv_start(unsigned logical, unsigned id, const struct start *start)
{
	int device = rig_physical_id((int)logical), size = records_config_size((int)id);
	int result =
		rig_finish(__func__, device, size < 0 ? ANSWER_UNSUPPORTED : ANSWER_OK, NULL, 0);
	struct channel *channel;

	if (result)
		return result;
	if (channels[device][id])
		return WRONG_STATE;
	if ((id == 45 || id == 50) && rig_setting("log_needs_context", 0))
		return NEEDS_CONTEXT;
	if (start->config_size != (uint32_t)size || !(channel = calloc(1, sizeof(*channel))))
		return BAD_PARAMETER;
	channel->lock_fd = rig_open("channels", O_RDWR | O_CREAT);
	channel->stream = (struct stream){ .device = device, .channel = (int)id };
	channel->stream.out = open_memstream(&channel->bytes, &channel->size);
	channel->stream.started_ns = channel->stream.done_ns = now_ns();
	if (size)
		memcpy(channel->stream.config, start->config, size);
	if (!records_begin(&channel->stream, start->period_ms))
		result = BAD_PARAMETER;
	else if (!rig_lock_channel(channel->lock_fd, device, (int)id))
		result = TAKEN;
	if (result) {
		free_channel(channel);
		return result;
	}
	fflush(channel->stream.out);
	log_call("start", device, id);
	pthread_mutex_lock(&lock);
	channels[device][id] = channel;
	pthread_mutex_unlock(&lock);
	return 0;
}

/* Takes the lock. */
static struct channel *catch_up(int device, unsigned id, uint64_t until_ns)
{
	struct channel *channel;

	pthread_mutex_lock(&lock);
	channel = device < 0 || id >= CHANNELS ? NULL : channels[device][id];
	if (!channel)
		return NULL;
	if (channel->delivered == channel->size) {
		rewind(channel->stream.out);
		channel->delivered = 0;
	}
	records_write(&channel->stream, until_ns);
	fflush(channel->stream.out);
	return channel;
}

int prof_channel_read(unsigned logical, unsigned id, char *out, unsigned room)
{
	int device = rig_physical_id((int)logical);
	struct channel *channel =
		catch_up(device, id, now_ns() - (uint64_t)rig_setting("batch_ms", 30) * MS);
	size_t size = 0;

	if (channel) {
		size = MIN(channel->size - channel->delivered,
			   MIN(room, (size_t)rig_setting("read_bytes", room)));
		memcpy(out, channel->bytes + channel->delivered, size);
		channel->delivered += size;
	}
	pthread_mutex_unlock(&lock);
	if (!channel)
		return STOPPED;
	return rig_finish(__func__, device, ANSWER_OK, out, size) ? -1 : (int)size;
}

int halProfDataFlush(unsigned logical, unsigned id, unsigned *pending)
{
	int device = rig_physical_id((int)logical);
	struct channel *channel = catch_up(device, id, now_ns());

	*pending = channel ? channel->size - channel->delivered : 0;
	pthread_mutex_unlock(&lock);
	return channel ? FINISH(device, ANSWER_OK, pending) : STOPPED;
}

/* What has not been read by now is lost. */
int prof_stop(unsigned logical, unsigned id)
{
	int device = rig_physical_id((int)logical);
	int result = rig_finish(__func__, device, ANSWER_OK, NULL, 0);
	struct channel *channel = catch_up(device, id, 0);

	if (channel)
		channels[device][id] = NULL;
	pthread_mutex_unlock(&lock);
	if (!channel)
		return WRONG_STATE;
	log_call("stop", device, id);
	free_channel(channel);
	return result;
}
