#include "analysis/support/spool.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#define LARGEST_ON_HEAP (2 << 20)

/* Not /tmp, which is often memory itself. Its blocks are reserved, as a full disk means SIGBUS. */
static int open_file(size_t bytes)
{
	int fd = open(secure_getenv("TMPDIR") ?: "/var/tmp", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

	if (fd < 0 || !posix_fallocate(fd, 0, (off_t)bytes))
		return fd;
	close(fd);
	return -1;
}

void *spool_new(size_t bytes)
{
	void *items;
	int fd;

	if (bytes <= LARGEST_ON_HEAP)
		return calloc(1, MAX(bytes, 1));
	/* A read-only or full disk costs memory, not the report. */
	fd = open_file(bytes);
	items = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | (fd < 0 ? MAP_ANONYMOUS : 0),
		     fd, 0);
	if (fd >= 0)
		close(fd);
	if (items == MAP_FAILED)
		return NULL;
	/* With readahead, each probe of a binary search makes megabytes resident. */
	madvise(items, bytes, MADV_RANDOM);
	return items;
}

void spool_trim(void *items, size_t bytes)
{
	if (items && bytes > LARGEST_ON_HEAP)
		madvise(items, bytes, MADV_DONTNEED);
}

void spool_free(void *items, size_t bytes)
{
	if (items && bytes > LARGEST_ON_HEAP)
		munmap(items, bytes);
	else
		free(items);
}
