#include "tests/sim/torch/task_queue.h"

#include <err.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/select.h>

#include "tests/sim/libs/session.h"

#define CAPACITY 4096
#define LEVEL_2_SPIN_NS MS

/* A thread asleep in a read of an eventfd, which is written only if it is asleep. */
struct sleeper {
	int fd;
	atomic_bool asleep;
};

static struct {
	uint64_t level;
	pthread_mutex_t producers;
	struct sleeper producer, consumer;
	_Atomic uint64_t written, done;
	_Atomic uint64_t awaited; /* the producer sleeps until this many are done */
	struct queued_call calls[CAPACITY];
} queue;

static void sleep_while(struct sleeper *sleeper, bool (*condition)(void))
{
	while (condition()) {
		eventfd_t count;

		sleeper->asleep = true;
		if (condition())
			eventfd_read(sleeper->fd, &count);
		sleeper->asleep = false;
	}
}

static void wake(struct sleeper *sleeper)
{
	if (sleeper->asleep && atomic_exchange(&sleeper->asleep, false))
		eventfd_write(sleeper->fd, 1);
}

bool task_queue_is_empty(void)
{
	return queue.done == queue.written;
}

static bool is_behind(void)
{
	return queue.done < queue.awaited;
}

static void *consume(void *unused)
{
	for (;;) {
		uint64_t spin_end = queue.level == 2 ? now_ns() + LEVEL_2_SPIN_NS : 0;
		const struct queued_call *call = &queue.calls[queue.done % CAPACITY];

		while (task_queue_is_empty() && now_ns() < spin_end)
			;
		sleep_while(&queue.consumer, task_queue_is_empty);
		call->run(call);
		queue.done++;
		if (!is_behind())
			wake(&queue.producer);
	}
	return unused;
}

static void *poll_for_releases(void *unused)
{
	for (;;)
		select(0, NULL, NULL, NULL, &(struct timeval){ .tv_usec = 1 });
	return unused;
}

void task_queue_start(void)
{
	queue.level = session_setting("TASK_QUEUE_ENABLE", 1);
	if (!queue.level)
		return;
	pthread_mutex_init(&queue.producers, NULL);
	queue.producer.fd = eventfd(0, EFD_CLOEXEC);
	queue.consumer.fd = eventfd(0, EFD_CLOEXEC);
	if (queue.producer.fd < 0 || queue.consumer.fd < 0)
		err(1, "eventfd");
	session_start_thread("acl_thread", consume, NULL);
	if (session_setting("NPU_SIM_RELEASE_THREAD", 1))
		session_start_thread("release_thread", poll_for_releases, NULL);
}

static void wait_until_done(uint64_t count)
{
	queue.awaited = count;
	sleep_while(&queue.producer, is_behind);
}

void task_queue_push(struct queued_call call)
{
	if (!queue.level) {
		call.run(&call);
		return;
	}
	pthread_mutex_lock(&queue.producers);
	if (queue.written - queue.done == CAPACITY)
		wait_until_done(queue.written - CAPACITY + 1);
	queue.calls[queue.written % CAPACITY] = call;
	queue.written++;
	wake(&queue.consumer);
	pthread_mutex_unlock(&queue.producers);
}

void task_queue_drain(void)
{
	if (!queue.level)
		return;
	pthread_mutex_lock(&queue.producers);
	wait_until_done(queue.written);
	pthread_mutex_unlock(&queue.producers);
}
