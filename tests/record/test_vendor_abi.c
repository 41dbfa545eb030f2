/* The decoders against bytes and text laid out from the vendor's sources, not the simulator's. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "analysis/support/vec.h"
#include "hal/abi/ioctls.h"
#include "hal/abi/queue_text.h"
#include "hal/abi/symbols.h"
#include "hal/abi/tasks.h"

static void test_task_headers(void **state)
{
	static const uint32_t address[3] = { 0x11111111, 0xaaaa2222, 0x44443333 };
	static const struct {
		enum chip_family chip;
		uint64_t header;
		uint8_t subtype;
		struct task task;
	} cases[] = {
		{ CHIP_910B, 0xfffe0007001840c0, 1, { 0x222211111111, 65534, 0, 7, TASK_KERNEL } },
		{ CHIP_910B, 0x0001000700184000, 4, { 0, 1, 0, 7, TASK_KERNEL } },
		{ CHIP_910B, 0x0002000700000005, 0, { 0, 2, 5, 7, TASK_WAIT } },
		{ CHIP_910B, 0x000200070000003f, 0, { 0, 2, 63, 7, TASK_CONTROL } },
		{ CHIP_950,
		  0x7fffffff00180000,
		  4,
		  { 0x333311111111, 0x7fffffff, 0, -1, TASK_KERNEL } },
		{ CHIP_950, 0x0000000500180001, 0, { 0x4444aaaa2222, 5, 1, -1, TASK_KERNEL } },
		{ CHIP_950, 0x0000000500000005, 0, { 0, 5, 5, -1, TASK_KERNEL } },
		{ CHIP_310P, 0x0042000000090003, 0, { 0, 9, 66, 3, TASK_KERNEL } },
		{ CHIP_310P, 0x0005000000090003, 0, { 0, 9, 5, 3, TASK_COPY } },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct task got =
			task_decode(cases[i].chip, cases[i].header, cases[i].subtype, address);
		const struct task *wanted = &cases[i].task;

		if (got.address != wanted->address || got.id != wanted->id ||
		    got.type != wanted->type || got.stream != wanted->stream ||
		    got.class != wanted->class)
			fail_msg("case %zu", i);
	}
}

static void test_ioctls_match_on_all_bits(void **state)
{
	uint64_t argument[6] = { [2] = 0xd000, [4] = 4096, [5] = 2ULL << 32 };
	const struct ioctl_command *copy = ioctl_find(0xC1584D05);
	struct ioctl_fields fields = ioctl_decode(copy, argument, sizeof(argument));

	(void)state;
	assert_int_equal(fields.bytes, 4096);
	assert_int_equal(fields.direction, 2);
	assert_int_equal(ioctl_decode(copy, argument, 36).bytes, 0);
	argument[5] = 4ULL << 32;
	assert_int_equal(ioctl_decode(copy, argument, sizeof(argument)).direction, -1);
	/* XSMEM's, with the magic and number of SQCQ_SEND. */
	assert_null(ioctl_find(0x40085813));
}

static void test_driver_names(void **state)
{
	(void)state;
	assert_true(is_driver_node_name("/dev/davinci_manager") &&
		    is_driver_node_name("davinci15"));
	assert_false(is_driver_node_name("/dev/davinci") || is_driver_node_name("/a/davinci0.log"));
	assert_int_equal(forwarder_device("dev12_sq_task"), 12);
	assert_int_equal(forwarder_device("dev_sq_task"), -1);
}

typedef VEC(struct queue_state) queue_list;

static int collect(void *context, const struct queue_state *queue)
{
	return VEC_PUSH(*(queue_list *)context, *queue);
}

static void test_the_list_of_queues(void **state)
{
	static const char list[] =
		"id 5 ref 1 status 0 pid 7\n"
		"    mode uio_t type 0 flag 0 cqid 9 stream_id 40 chan 12 cp_proc exist\n"
		"    uio send ok 5000000000 send full 2 send invalid in kernel 0\n"
		"    sq: "
		"id(5),status(1),head(1),tail(2),sqe_size(64),sq_depth(2049),mem_type(0x0)\n"
		"    cq: id(9),head(0),loop(0),cqe_size(16),cq_depth(1024),mem_type(0x0)\n"
		"    hw info: sq status 1 sq head 2048 stars head 3 sq tail 4 stars tail 5 cq head "
		"6 \n\n"
		"id 6 ref 1 status 0 pid 7\n    mode kio type 0 flag 0 cqid 1 stream_id 2 chan 13\n"
		"    sq: id(6),status(1),head(1),tail(2),sqe_size(64),sq_depth(2048)\n"
		"    hw info: sq status 1 sq tail 8 cq head 1 cq tail 1 \n"
		"id 7 ref 1 status 0 pid 8\n    type(hw_sq),id(7),phy id(39).\n\n";
	queue_list queues = { 0 };

	(void)state;
	assert_int_equal(queue_list_parse(list, collect, &queues), 0);
	assert_int_equal(queues.count, 3);
	for (size_t i = 0; i < queues.count; i++) {
		const struct queue_state *queue = &queues.items[i];

		assert_int_equal(queue->id, 5 + i);
		assert_int_equal(queue_state_readable(queue), i == 0);
		assert_int_equal(queue->sent, i ? QUEUE_FIELD_MISSING : 5000000000);
		assert_int_equal(queue->pid, i == 2 ? 8 : 7);
		assert_int_equal(queue->is_cut_off, i == 2);
		if (i == 0)
			assert_true(queue->forwarded && queue->channel == 12 &&
				    queue->head == 2048 && queue->tail == 4);
	}
	VEC_FREE(queues);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_task_headers),
		cmocka_unit_test(test_ioctls_match_on_all_bits),
		cmocka_unit_test(test_driver_names),
		cmocka_unit_test(test_the_list_of_queues),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
