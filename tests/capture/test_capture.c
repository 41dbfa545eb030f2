#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "analysis/capture/file.h"
#include "analysis/support/vec.h"

#define CHUNKS 3
#define EVENTS_A_CHUNK 40
#define EVENTS ((size_t)CHUNKS * EVENTS_A_CHUNK)

static struct event written[EVENTS];
static unsigned char bytes[32768];
static size_t size;

static int write_capture(void **state)
{
	int fd = memfd_create("capture", 0);
	struct capture_writer *writer;
	unsigned seed = 1;

	(void)state;
	assert_int_equal(capture_writer_new(dup(fd), &writer), 0);
	for (size_t i = 0; i < EVENTS; i++) {
		struct event *event = &written[i];

		*event = (struct event){ .time_ns = (1ULL << 60) + i * i * i,
					 .pid = rand_r(&seed),
					 .tid = i,
					 .kind = 1 + i % EVENT_CPU_RUN,
					 .cpu = 639,
					 .data_size = i % 7 };
		for (size_t word = 0; word < ARRAY_SIZE(event->words); word++)
			event->words[word] =
				rand_r(&seed) % 2 ? UINT32_MAX - i : (uint32_t)rand_r(&seed) % 2;
		assert_int_equal(sink_take(capture_writer_sink(writer), event, "abcdef"), 0);
		if (i % EVENTS_A_CHUNK == EVENTS_A_CHUNK - 1)
			assert_int_equal(capture_writer_flush(writer), 0);
	}
	assert_int_equal(capture_writer_finish(writer), 0);
	capture_writer_free(writer);
	size = pread(fd, bytes, sizeof(bytes), 0);
	return close(fd);
}

/* Whatever comes out must be exactly what went in. */
static int check_event(void *context, const struct event *event, const void *data)
{
	if (event->kind == EVENT_LOST)
		return 0;
	assert_in_range(event->tid, 0, EVENTS - 1);
	assert_memory_equal(event, &written[event->tid], sizeof(*event));
	assert_int_equal(memcmp(data, "abcdef", event->data_size), 0);
	++*(size_t *)context;
	return 0;
}

static int read_first(size_t length, size_t *events, struct capture_condition *condition)
{
	FILE *file = fmemopen(bytes, length, "r");
	int err;

	*events = 0;
	err = capture_read(file, (struct event_sink){ check_event, events }, condition);
	fclose(file);
	return err;
}

static void test_a_cut_anywhere_keeps_the_whole_chunks(void **state)
{
	struct capture_condition condition;
	size_t events, before = 0;

	(void)state;
	for (size_t length = 16; length <= size; length++) {
		assert_int_equal(read_first(length, &events, &condition), 0);
		assert_int_equal(condition.finished, length == size);
		assert_true(events == before || events == before + EVENTS_A_CHUNK);
		before = events;
	}
	assert_int_equal(before, EVENTS);
}

static void test_no_damaged_byte_goes_unnoticed(void **state)
{
	struct capture_condition condition;
	size_t events, only_one_chunk_lost = 0;

	(void)state;
	for (size_t at = 16; at < size; at++) {
		bytes[at] ^= 0x10;
		assert_int_equal(read_first(size, &events, &condition), 0);
		assert_true(condition.damaged_chunks || !condition.finished);
		only_one_chunk_lost += events == EVENTS - EVENTS_A_CHUNK;
		bytes[at] ^= 0x10;
	}
	assert_true(only_one_chunk_lost > size * 9 / 10);
}

static void test_a_later_version_is_refused(void **state)
{
	struct capture_condition condition;
	size_t events;

	(void)state;
	bytes[8]++;
	assert_int_equal(read_first(size, &events, &condition), -EPROTONOSUPPORT);
	bytes[8]--;
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_cut_anywhere_keeps_the_whole_chunks),
		cmocka_unit_test(test_no_damaged_byte_goes_unnoticed),
		cmocka_unit_test(test_a_later_version_is_refused),
	};

	return cmocka_run_group_tests(tests, write_capture, NULL);
}
