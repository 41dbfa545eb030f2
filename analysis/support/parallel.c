#include "analysis/support/parallel.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "analysis/support/base.h"

struct crew {
	int (*work)(void *context, size_t index);
	void *context;
	size_t count;
	atomic_size_t next;
	atomic_int err;
};

static void *take_turns(void *context)
{
	struct crew *crew = context;

	for (size_t index; !crew->err && (index = crew->next++) < crew->count;) {
		int err = crew->work(crew->context, index);

		if (err)
			crew->err = err;
	}
	return NULL;
}

int parallel_for(size_t count, unsigned workers, int (*work)(void *context, size_t index),
		 void *context)
{
	struct crew crew = { .work = work, .context = context, .count = count };
	cpu_set_t allowed;
	size_t cpus =
		sched_getaffinity(0, sizeof(allowed), &allowed) ? CPU_SETSIZE : CPU_COUNT(&allowed);
	size_t wanted = MIN(workers ? MIN(workers, cpus) : cpus / 2, count), started = 0;
	pthread_t threads[CPU_SETSIZE];

	/* This thread works too, so one that cannot be started only costs time. */
	while (started + 1 < wanted && !pthread_create(&threads[started], NULL, take_turns, &crew))
		started++;
	take_turns(&crew);
	while (started)
		pthread_join(threads[--started], NULL);
	return crew.err;
}
