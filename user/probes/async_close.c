#include "user/probes/async_close.h"

#include <pthread.h>
#include <unistd.h>

#define MAX_THREADS 32
#define THREAD_STACK (256 << 10)

static struct {
	pthread_mutex_t lock;
	pthread_cond_t idle;
	fd_list waiting;
	int running;
} pool = { .lock = PTHREAD_MUTEX_INITIALIZER, .idle = PTHREAD_COND_INITIALIZER };

static void *close_waiting(void *unused)
{
	pthread_mutex_lock(&pool.lock);
	while (pool.waiting.count) {
		int fd = pool.waiting.items[--pool.waiting.count];

		pthread_mutex_unlock(&pool.lock);
		close(fd);
		pthread_mutex_lock(&pool.lock);
	}
	if (--pool.running == 0)
		pthread_cond_broadcast(&pool.idle);
	pthread_mutex_unlock(&pool.lock);
	return unused;
}

void async_close(fd_list *fds)
{
	pthread_attr_t attributes;
	pthread_t thread;

	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, THREAD_STACK);
	pthread_mutex_lock(&pool.lock);
	VEC_FOR(fd, *fds) {
		if (pool.running < MAX_THREADS &&
		    pthread_create(&thread, &attributes, close_waiting, NULL) == 0)
			pool.running++;
		if (!pool.running || VEC_PUSH(pool.waiting, *fd))
			close(*fd);
	}
	pthread_mutex_unlock(&pool.lock);
	pthread_attr_destroy(&attributes);
	VEC_FREE(*fds);
}

void async_close_wait(void)
{
	pthread_mutex_lock(&pool.lock);
	while (pool.running)
		pthread_cond_wait(&pool.idle, &pool.lock);
	VEC_FREE(pool.waiting);
	pthread_mutex_unlock(&pool.lock);
}
