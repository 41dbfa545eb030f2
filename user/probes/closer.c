#include "user/probes/closer.h"

#include <pthread.h>
#include <unistd.h>

#define MAX_CLOSERS 32
#define CLOSER_STACK (256 << 10)

static struct {
	pthread_mutex_t lock;
	pthread_cond_t idle;
	fd_list waiting;
	int running;
} closers = { .lock = PTHREAD_MUTEX_INITIALIZER, .idle = PTHREAD_COND_INITIALIZER };

static void *close_waiting(void *unused)
{
	pthread_mutex_lock(&closers.lock);
	while (closers.waiting.count) {
		int fd = closers.waiting.items[--closers.waiting.count];

		pthread_mutex_unlock(&closers.lock);
		close(fd);
		pthread_mutex_lock(&closers.lock);
	}
	if (--closers.running == 0)
		pthread_cond_broadcast(&closers.idle);
	pthread_mutex_unlock(&closers.lock);
	return unused;
}

void close_on_the_side(fd_list *fds)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, CLOSER_STACK);
	pthread_mutex_lock(&closers.lock);
	VEC_FOR(fd, *fds) {
		if (closers.running < MAX_CLOSERS &&
		    pthread_create(&thread, &attributes, close_waiting, NULL) == 0)
			closers.running++;
		if (!closers.running || VEC_PUSH(closers.waiting, *fd))
			close(*fd);
	}
	pthread_mutex_unlock(&closers.lock);
	pthread_attr_destroy(&attributes);
	VEC_FREE(*fds);
}

void closer_wait(void)
{
	pthread_mutex_lock(&closers.lock);
	while (closers.running)
		pthread_cond_wait(&closers.idle, &closers.lock);
	VEC_FREE(closers.waiting);
	pthread_mutex_unlock(&closers.lock);
}
