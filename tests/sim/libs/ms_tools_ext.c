/* With no vendor tool attached, the mstx calls only hand out ids. */
#include "tests/sim/libs/cann.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t calls;

static uint64_t count_call(void)
{
	uint64_t id;

	pthread_mutex_lock(&lock);
	id = ++calls;
	pthread_mutex_unlock(&lock);
	return id;
}

void mstxMarkA(const char *text, struct stream *stream)
{
	count_call();
}

uint64_t mstxRangeStartA(const char *text, struct stream *stream)
{
	return count_call();
}

void mstxRangeEnd(uint64_t id)
{
	count_call();
}

void mstxDomainMarkA(const void *domain, const char *text, struct stream *stream)
{
	count_call();
}

uint64_t mstxDomainRangeStartA(const void *domain, const char *text, struct stream *stream)
{
	return count_call();
}

void mstxDomainRangeEnd(const void *domain, uint64_t id)
{
	count_call();
}

/* A domain is an empty object. */
void *mstxDomainCreateA(const char *name)
{
	count_call();
	return session_alloc(1);
}
