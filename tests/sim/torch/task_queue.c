/*
 * The system calls are the real one's. It signals an eventfd whenever the other side is not inside
 * its call, whether or not anybody waits, so most tasks cost a write on each side.
 */
#include "tests/sim/torch/task_queue.h"

#include <err.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/select.h>

#include "tests/sim/libs/session.h"

#define CAPACITY 4096
#define LEVEL_2_LOOKS 200000

static struct {
	uint64_t level;
	pthread_mutex_t producers;
	int has_work_fd, has_room_fd, is_empty_fd;
	atomic_bool is_enqueuing, is_dequeuing, is_draining;
	_Atomic uint64_t written, done;
	struct queued_call calls[CAPACITY];
} queue;

/* Not inlined, so that a look takes about as long as the real one's. */
__attribute__((noinline)) bool task_queue_is_empty(void)
{
	return queue.done == queue.written;
}

static bool is_full(void)
{
	return queue.written - queue.done == CAPACITY - 1;
}

/* Sleeps, if the condition still holds once the other side can see that we are out of our call. */
static void sleep_if(bool (*condition)(void), atomic_bool *is_working, int fd)
{
	eventfd_t count;

	*is_working = false;
	if (condition())
		eventfd_read(fd, &count);
	*is_working = true;
}

static bool finds_work(void)
{
	for (int look = queue.level == 2 ? LEVEL_2_LOOKS : 1; look; look--)
		if (!task_queue_is_empty())
			return true;
	return false;
}

static void *consume(void *unused)
{
	for (;;) {
		const struct queued_call *call = &queue.calls[queue.done % CAPACITY];

		queue.is_dequeuing = true;
		while (!finds_work())
			sleep_if(task_queue_is_empty, &queue.is_dequeuing, queue.has_work_fd);
		call->run(call);
		queue.done++;
		if (queue.is_draining && task_queue_is_empty())
			eventfd_write(queue.is_empty_fd, 1);
		if (!queue.is_enqueuing)
			eventfd_write(queue.has_room_fd, 1);
		queue.is_dequeuing = false;
	}
	return unused;
}

static void *poll_for_releases(void *unused)
{
	for (;;)
		select(0, NULL, NULL, NULL, &(struct timeval){ .tv_usec = 1 });
	return unused;
}

static int open_eventfd(void)
{
	int fd = eventfd(0, EFD_CLOEXEC);

	if (fd < 0)
		err(1, "eventfd");
	return fd;
}

void task_queue_start(void)
{
	queue.level = session_setting("TASK_QUEUE_ENABLE", 1);
	if (!queue.level)
		return;
	pthread_mutex_init(&queue.producers, NULL);
	queue.has_work_fd = open_eventfd();
	queue.has_room_fd = open_eventfd();
	queue.is_empty_fd = open_eventfd();
	session_start_thread("acl_thread", consume, NULL);
	if (session_setting("NPU_SIM_RELEASE_THREAD", 1))
		session_start_thread("release_thread", poll_for_releases, NULL);
}

void task_queue_push(struct queued_call call)
{
	if (!queue.level) {
		call.run(&call);
		return;
	}
	pthread_mutex_lock(&queue.producers);
	queue.is_enqueuing = true;
	while (is_full())
		sleep_if(is_full, &queue.is_enqueuing, queue.has_room_fd);
	queue.calls[queue.written % CAPACITY] = call;
	queue.written++;
	if (!queue.is_dequeuing)
		eventfd_write(queue.has_work_fd, 1);
	queue.is_enqueuing = false;
	pthread_mutex_unlock(&queue.producers);
}

void task_queue_drain(void)
{
	if (!queue.level)
		return;
	pthread_mutex_lock(&queue.producers);
	while (!task_queue_is_empty()) {
		eventfd_t count;

		queue.is_draining = true;
		if (!task_queue_is_empty())
			eventfd_read(queue.is_empty_fd, &count);
		queue.is_draining = false;
	}
	pthread_mutex_unlock(&queue.producers);
}
