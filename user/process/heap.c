#include "user/process/heap.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "user/process/memory.h"

#define PAGE_IS_PRESENT (1ULL << 63)
#define PAGES_A_LOOK 1024
/* A larger one is address space that was only set aside. */
#define LARGEST_MAPPING (64ULL << 30)

struct request {
	pid_t pid;
	uint64_t start, end;
};

static uint64_t order_of(const struct mapping *mapping)
{
	return *mapping->path ? 0 : mapping->end - mapping->start;
}

static int by_order(const void *a, const void *b)
{
	return COMPARE(order_of(a), order_of(b));
}

int heap_reader_open(struct heap_reader *reader, pid_t pid)
{
	int err = maps_read_kind(pid, MAPS_HEAP, &reader->maps);

	VEC_SORT(reader->maps.mappings, by_order);
	reader->mapping = reader->next = 0;
	return err;
}

/* Reading any other page would make the job's kernel map it, or swap it in. */
static ssize_t run_read(const struct proxy_arguments *arguments)
{
	struct request request = *(const struct request *)arguments->input;
	struct heap_piece *piece = arguments->output;
	uint64_t page = sysconf(_SC_PAGESIZE), pages[PAGES_A_LOOK];
	size_t count = MIN((request.end - request.start) / page, PAGES_A_LOOK), first = 0, last;
	char path[64];
	ssize_t size;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/pagemap", request.pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	size = pread(fd, pages, count * sizeof(*pages),
		     (off_t)(request.start / page * sizeof(*pages)));
	close(fd);
	if (size != (ssize_t)(count * sizeof(*pages)))
		return -ESRCH;
	while (first < count && !(pages[first] & PAGE_IS_PRESENT))
		first++;
	for (last = first; last < count && pages[last] & PAGE_IS_PRESENT &&
			   (last + 1 - first) * page <= sizeof(piece->bytes);)
		last++;
	piece->address = request.start + first * page;
	piece->size = (last - first) * page;
	/* It has been unmapped since. */
	if (piece->size &&
	    memory_read_in_proxy(&request.pid, piece->address, piece->bytes, piece->size)) {
		piece->address += piece->size;
		piece->size = 0;
	}
	return (ssize_t)(offsetof(struct heap_piece, bytes) + piece->size);
}

int heap_reader_next(struct heap_reader *reader, struct heap_piece *out)
{
	const struct mapping *mapping;
	struct request request;
	ssize_t size;

	if (reader->mapping == reader->maps.mappings.count)
		return 0;
	mapping = &reader->maps.mappings.items[reader->mapping];
	if (order_of(mapping) > LARGEST_MAPPING)
		return 0;
	request = (struct request){ reader->maps.thread, reader->next ?: mapping->start,
				    mapping->end };
	size = proxy_call(&(struct proxy_call){
		.run = run_read,
		.input = &request,
		.input_size = sizeof(request),
		.output = out,
		.output_size = sizeof(*out),
		.resource = { RESOURCE_MEMORY, reader->maps.pid, NULL },
	});
	if (size < 0)
		return (int)size;
	reader->next = out->address + out->size < mapping->end ? out->address + out->size : 0;
	reader->mapping += !reader->next;
	return 1;
}

void heap_reader_close(struct heap_reader *reader)
{
	maps_free(&reader->maps);
}
