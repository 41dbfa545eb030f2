/*
 * Data sinking. Two timelines that no queue shows stand for the inside of the device: one has a
 * task for each launch of the graph, the other a task for each step, which needs its dataset and
 * its launch. The launching stream waits for the launch's last step.
 */
#include <err.h>
#include <unistd.h>

#include "tests/sim/libs/cann.h"
#include "tests/sim/libs/truth.h"

#define LAUNCH_POLL_US 1000

struct acltdt_channel {
	uint32_t launches, steps; /* timelines */
	uint32_t steps_per_launch, sq_id;
	size_t capacity;
};

static uint64_t append(uint32_t timeline, struct work work)
{
	struct model *model = session_model();

	model_stage(model, timeline, &work, 1);
	model_commit(model, timeline, 1, 0);
	return model->timelines[timeline].tail;
}

static void start_launch(struct graph *graph, const struct stream *stream)
{
	const struct acltdt_channel *channel = graph->channel;
	struct task_ref start = { stream->timeline,
				  session_model()->timelines[stream->timeline].tail - 1 };
	uint64_t launches = append(channel->launches, (struct work){ .after = start });

	graph->work = (struct work){
		.after = { channel->steps, launches * channel->steps_per_launch - 1 },
	};
}

struct acltdt_channel *data_channel_new(struct graph *graph, uint32_t steps, size_t capacity)
{
	struct acltdt_channel *channel = session_alloc(sizeof(*channel));
	struct queue *queue = session_queue(graph->sq_id);

	*channel = (struct acltdt_channel){ model_claim_timeline(session_model(), queue->process),
					    model_claim_timeline(session_model(), queue->process),
					    steps, graph->sq_id, capacity };
	if (!channel->launches || !channel->steps)
		errx(1, "the simulated host has no room for another data channel");
	queue->timeline = channel->steps;
	graph->channel = channel;
	graph->on_execute = start_launch;
	return channel;
}

/* MindSpore asks for channels from the device, for printing and dumps, and does without them. */
struct acltdt_channel *acltdtCreateChannelWithCapacity(void)
{
	return NULL;
}

static bool wait_for_room(const struct acltdt_channel *channel, uint64_t index, uint64_t deadline)
{
	struct task_ref oldest = { channel->steps, index - channel->capacity };

	while (index >= channel->capacity) {
		uint64_t now = now_ns(), end;

		if (!model_end(session_model(), oldest, &end))
			end = now + LAUNCH_POLL_US * US;
		if (end <= now)
			break;
		if (deadline <= now)
			return false;
		usleep(((end < deadline ? end : deadline) - now) / US + 1);
	}
	return true;
}

int acltdtSendTensor(struct acltdt_channel *channel, const uint64_t *dataset, int32_t timeout_ms)
{
	uint64_t index = session_model()->timelines[channel->steps].tail, start = now_ns();
	struct task_ref launch = { channel->launches, index / channel->steps_per_launch };

	if (!wait_for_room(channel, index, timeout_ms < 0 ? NEVER : start + timeout_ms * MS))
		return HAL_TIMEOUT;
	append(channel->steps, (struct work){ *dataset, launch, .graph = channel->sq_id });
	truth_note("send_tensor", start, now_ns());
	return HAL_OK;
}
