#include "user/python/polls.h"

#include "hal/live/clock.h"

/* A look speaks for this long on either side. */
#define REACH_NS (2 * NS_PER_S / SAMPLE_HZ)

static void remember(struct poll_history *history, struct python_poll poll)
{
	history->polls[history->count++ % KEPT_POLLS] = poll;
}

/* The look within `range` that is nearest to its middle, or NULL. */
static const struct python_poll *nearest(const struct poll_history *history, struct interval range,
					 bool running_only)
{
	uint64_t middle_ns = range.start_ns + (range.end_ns - range.start_ns) / 2;
	uint64_t least_ns = middle_ns - range.start_ns;
	const struct python_poll *found = NULL;

	for (size_t i = 0; history && i < MIN(history->count, KEPT_POLLS); i++) {
		const struct python_poll *poll = &history->polls[i];
		uint64_t distance_ns =
			MAX(poll->time_ns, middle_ns) - MIN(poll->time_ns, middle_ns);

		if (distance_ns < least_ns && !(running_only && poll->is_blocked)) {
			least_ns = distance_ns;
			found = poll;
		}
	}
	return found;
}

static struct interval around(uint64_t time_ns)
{
	return (struct interval){ time_ns - REACH_NS, time_ns + REACH_NS };
}

static struct python_collection read_collection(const struct memory *memory, uint64_t generations,
						const struct python_collector *collector)
{
	struct python_collection now = { .is_running = collector->collecting };
	const struct python_generation *list;
	struct python_generations all;

	for (size_t i = 0; i < ARRAY_SIZE(collector->statistics); i++)
		now.number += collector->statistics[i].collections;
	if (!now.is_running || !generations || memory_read(memory, generations, &all, sizeof(all)))
		return now;
	now.is_counted = !all.of[0].count;
	now.generation = python_counted_generation(all.of[1].count, all.of[2].count);
	list = &all.of[now.generation];
	now.marks = (memory_word(memory, list->first + 8) |
		     memory_word(memory, (list->last & ~PYTHON_NODE_FLAGS) + 8)) &
		    PYTHON_NODE_IS_BEING_MARKED;
	return now;
}

/* A thread's slot lies a little above its pthread_t, and those of others a stack's length away. */
static uint32_t thread_of_state(const struct memory *memory, const struct python_offsets *offsets,
				const struct map *threads, uint64_t state)
{
	uint64_t pthread = memory_word(memory, state + offsets->thread_id);

	MAP_FOR(slot, *threads) {
		if (slot->value - pthread < 2ULL * PTHREAD_HEAD_SIZE)
			return slot->key;
	}
	return 0;
}

void python_poll_collector(struct python_polls *polls, const struct memory *memory,
			   struct python_interpreter *interpreter, const struct map *threads)
{
	struct python_poll poll = { 0 };
	struct python_collector collector;
	struct python_collection now;
	struct python_gil gil, after;

	if (memory_read(memory, interpreter->gil, &gil, sizeof(gil)) ||
	    memory_read(memory, interpreter->collector, &collector, sizeof(collector)))
		return;
	poll.time_ns = monotonic_ns();
	now = read_collection(memory, interpreter->generations, &collector);
	/* The job runs on, so the GIL may have changed hands during the look. */
	if (now.is_running && (memory_read(memory, interpreter->gil, &after, sizeof(after)) ||
			       after.switches != gil.switches))
		return;
	if (now.is_running)
		poll.tid = thread_of_state(memory, &interpreter->offsets, threads, gil.last_holder);
	poll.value = python_holder_collects(interpreter, &now, gil.switches, poll.tid);
	remember(&polls->collections, poll);
}

int python_polls_add_stack(struct python_polls *polls, uint32_t tid, uint64_t time_ns,
			   bool is_blocked, uint32_t stack)
{
	struct poll_history *history = map_pointer(&polls->stacks, tid);

	if (!history) {
		history = calloc(1, sizeof(*history));
		if (!history || map_set(&polls->stacks, tid, (uintptr_t)history)) {
			free(history);
			return -ENOMEM;
		}
	}
	remember(history, (struct python_poll){ time_ns, stack, tid, is_blocked });
	return 0;
}

uint64_t python_polls_last_ns(const struct python_polls *polls, uint32_t tid)
{
	const struct poll_history *history = map_pointer(&polls->stacks, tid);

	return history ? history->polls[(history->count - 1) % KEPT_POLLS].time_ns : 0;
}

uint32_t python_polled_collecting(const struct python_polls *polls, uint32_t tid, uint64_t time_ns)
{
	const struct python_poll *poll = nearest(&polls->collections, around(time_ns), false);

	return poll && poll->tid == tid ? poll->value : 0;
}

uint32_t python_polled_stack_near(const struct python_polls *polls, uint32_t tid, uint64_t time_ns)
{
	const struct python_poll *poll =
		nearest(map_pointer(&polls->stacks, tid), around(time_ns), true);

	return poll ? poll->value : 0;
}

uint32_t python_polled_stack_within(const struct python_polls *polls, uint32_t tid,
				    struct interval wait)
{
	const struct python_poll *poll = nearest(map_pointer(&polls->stacks, tid), wait, false);

	return poll ? poll->value : 0;
}

void python_polls_forget(struct python_polls *polls, uint32_t tid)
{
	free(map_pointer(&polls->stacks, tid));
	map_remove(&polls->stacks, tid);
}

void python_polls_free(struct python_polls *polls)
{
	MAP_FOR(slot, polls->stacks)
		free(map_pointer(&polls->stacks, slot->key));
	map_free(&polls->stacks);
}
