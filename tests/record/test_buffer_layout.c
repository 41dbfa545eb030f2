#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "bpf/state.h"
#include "user/probes/buffer_layout.h"

static void test_sizes_on_real_hosts(void **state)
{
	static const struct {
		enum buffer_kind kind;
		uint64_t budget;
		size_t cpus, page, count, bytes_each;
	} cases[] = {
		{ BUFFERS_PERF, DEFAULT_BUFFER_BUDGET, 640, 4096, 640, 256 << 10 },
		{ BUFFERS_PERF, DEFAULT_BUFFER_BUDGET, 640, 65536, 640, 256 << 10 },
		{ BUFFERS_PERF, DEFAULT_BUFFER_BUDGET, 192, 65536, 192, 1 << 20 },
		{ BUFFERS_PERF, DEFAULT_BUFFER_BUDGET, 2, 4096, 2, 8 << 20 },
		{ BUFFERS_PERF, 1 << 30, 640, 65536, 640, 1 << 20 },
		{ BUFFERS_RING, DEFAULT_BUFFER_BUDGET, 640, 4096, 8, 16 << 20 },
		{ BUFFERS_RING, DEFAULT_BUFFER_BUDGET, 640, 65536, 8, 16 << 20 },
		{ BUFFERS_RING, DEFAULT_BUFFER_BUDGET, 2, 4096, 2, 8 << 20 },
		{ BUFFERS_RING, 4 << 20, 640, 65536, 8, 256 << 10 },
		{ BUFFERS_RING, UINT64_MAX, 4096, 4096, 8, 1 << 30 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct buffer_layout layout =
			buffer_layout(cases[i].kind, cases[i].budget, cases[i].cpus, cases[i].page);

		if (layout.count != cases[i].count || layout.bytes_each != cases[i].bytes_each ||
		    layout.total_bytes > cases[i].budget)
			fail_msg("case %zu: %zu of %zu bytes", i, layout.count, layout.bytes_each);
	}
}

static void test_every_cpu_has_a_ring_that_is_read(void **state)
{
	(void)state;
	for (size_t cpus = 1; cpus <= 4096; cpus++) {
		struct buffer_layout layout =
			buffer_layout(BUFFERS_RING, DEFAULT_BUFFER_BUDGET, cpus, 65536);

		assert_int_equal((cpus - 1) / layout.cpus_each, layout.count - 1);
		assert_in_range(layout.count, 1, RINGS);
		assert_in_range(layout.total_bytes, 1, DEFAULT_BUFFER_BUDGET);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_sizes_on_real_hosts),
		cmocka_unit_test(test_every_cpu_has_a_ring_that_is_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
