#include "user/probes/buffer_layout.h"

#include "bpf/state.h"

/* Some 100 ms of one thread at a million events a second. */
#define MOST_BYTES_A_CPU (8ULL << 20)
#define MOST_BYTES_A_BUFFER (1ULL << 30)
#define PERF_HEADER_PAGES 1
#define RING_HEADER_PAGES 3

struct buffer_layout buffer_layout(enum buffer_kind kind, uint64_t budget_bytes, size_t cpus,
				   size_t page_size)
{
	bool is_ring = kind == BUFFERS_RING;
	size_t header = (is_ring ? RING_HEADER_PAGES : PERF_HEADER_PAGES) * page_size;
	size_t cpus_each = is_ring ? (cpus + RINGS - 1) / RINGS : 1;
	size_t count = (cpus + cpus_each - 1) / cpus_each, bytes = page_size;
	/* The programs name all rings, so those that no CPU uses exist too. */
	uint64_t unused = is_ring ? (RINGS - count) * (header + page_size) : 0;

	while (unused + count * (header + 2 * bytes) <= budget_bytes &&
	       2 * bytes <= MIN(MOST_BYTES_A_CPU * cpus_each, MOST_BYTES_A_BUFFER))
		bytes *= 2;
	return (struct buffer_layout){ kind, count, cpus_each, bytes,
				       unused + count * (header + bytes) };
}
