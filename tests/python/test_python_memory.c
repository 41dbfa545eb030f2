/* Reads a made-up CPython 3.12, whole and damaged. Real ones are read in tests/python/. */
#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "user/python/frames.h"
#include "user/python/interpreter.h"
#include "user/python/stacks.h"

/* The addresses of its parts. */
enum {
	RUNTIME = 0x100,
	INTERPRETER = 0x200,
	COLLECTOR = INTERPRETER + 216,
	GIL = 0x400,
	STATE = 0x500,
	CFRAME = 0x5a0,
	FRAME = 0x5c0,
	CODE = 0x600,
	NAME = 0x700,
	PATH = 0x740,
	LINES = 0x7a0,
	CODE_TYPE = 0x800,
	DATA_TYPE = 0x8c0,
	ROBUST_LIST = 0x9a0,
	SLOT = ROBUST_LIST + 56,
	END = 0xd00,
};

#define WHOLE "step (train.py:12)"

static uint8_t image[END];
static struct python_build build;

static int read_image(void *context, uint64_t address, void *out, size_t size)
{
	(void)context;
	if (address < RUNTIME || address > END || size > END - address)
		return -EFAULT;
	memcpy(out, image + address, size);
	return 0;
}

static const struct memory memory = { .read = read_image };

static void put(uint64_t address, uint64_t word)
{
	memcpy(image + address, &word, sizeof(word));
}

static void put_data(uint64_t object, uint64_t data_offset, const char *data)
{
	put(object + PYTHON_OBJECT_TYPE, DATA_TYPE);
	put(object + PYTHON_OBJECT_SIZE, strlen(data));
	put(object + PYTHON_TEXT_HASH, hash_bytes(data, strlen(data)));
	put(object + PYTHON_TEXT_STATE, 0x64); /* compact ASCII */
	memcpy(image + object + data_offset, data, strlen(data) + 1);
}

static void make_code(const struct python_layout *layout)
{
	const struct python_offsets *offsets = &layout->offsets;

	put(CODE_TYPE + PYTHON_TYPE_FLAGS, 1 << 12);
	put(CODE_TYPE + PYTHON_TYPE_BASIC_SIZE, layout->code_size);
	put(DATA_TYPE + PYTHON_TYPE_FLAGS, 3 << 27); /* both bytes and str */
	put(CODE, 1);
	put(CODE + PYTHON_OBJECT_TYPE, CODE_TYPE);
	put(CODE + offsets->code_first_line, 10);
	put(CODE + offsets->code_name, NAME);
	put(CODE + offsets->code_file, PATH);
	put(CODE + offsets->code_lines, LINES);
	put_data(NAME, layout->ascii_data, "step");
	put_data(PATH, layout->ascii_data, "/job/train.py");
	put_data(LINES, PYTHON_BYTES_DATA, "\xe8\x04"); /* one instruction, two lines on */
}

static int make_image(void **state)
{
	const struct python_layout *layout = python_layout(12, 0);
	const struct python_offsets *offsets = &layout->offsets;

	(void)state;
	memset(image, 0, sizeof(image));
	build = (struct python_build){ "", layout, RUNTIME, STATE - RUNTIME, CODE_TYPE };
	put(RUNTIME + layout->runtime_interpreter, INTERPRETER);
	put(INTERPRETER + layout->interpreter_runtime, RUNTIME);
	put(INTERPRETER + layout->interpreter_gil, GIL);
	put(INTERPRETER + layout->interpreter_youngest,
	    INTERPRETER + layout->interpreter_generations);
	put(COLLECTOR + offsetof(struct python_collector, permanent), CODE);
	put(GIL + offsetof(struct python_gil, last_holder), STATE);
	put(GIL + offsetof(struct python_gil, switches), 1);
	put(SLOT, STATE);
	put(STATE + PYTHON_THREAD_INTERPRETER, INTERPRETER);
	put(STATE + offsets->thread_id, ROBUST_LIST - 0x2e0);
	put(STATE + offsets->thread_frame, CFRAME);
	put(CFRAME + offsets->cframe_frame, FRAME);
	put(FRAME + offsets->frame_code, CODE);
	put(FRAME + offsets->frame_instruction, CODE + layout->code_size);
	make_code(layout);
	return 0;
}

static struct python_frame current_frame(void)
{
	struct python_frame frames[PYTHON_MAX_FRAMES];

	assert_int_equal(python_frames_copy(&memory, &build.layout->offsets, STATE, frames), 1);
	return frames[0];
}

static void check_text(struct python_stacks *stacks, struct python_frame frame, uint64_t now_ns,
		       const char *expected)
{
	struct frame_name names[PYTHON_MAX_NAMES];

	assert_int_equal(python_stack_name(stacks, &frame, 1, now_ns, names), *expected != '\0');
	if (*expected)
		assert_string_equal(frame_name_text(names).text, expected);
}

static void test_each_check_of_the_layout(void **state)
{
	static const struct {
		uint64_t address, word;
		int err;
	} cases[] = {
		{ END - 8, 1, 0 },
		{ RUNTIME + 48, 0, -EAGAIN },
		{ INTERPRETER + 96, RUNTIME + 8, -EPROTO },
		{ INTERPRETER + 384, CODE, -EPROTO },
		{ COLLECTOR - 8, COLLECTOR, -EPROTO },
		{ COLLECTOR + offsetof(struct python_collector, collecting), 2, -EPROTO },
		{ GIL + offsetof(struct python_gil, last_holder), 0, -EPROTO },
		{ GIL + offsetof(struct python_gil, locked), 2, -EPROTO },
		{ CODE_TYPE + PYTHON_TYPE_BASIC_SIZE, 200, -EPROTO },
		{ CODE_TYPE + PYTHON_TYPE_FLAGS, 0, -EPROTO },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct python_interpreter interpreter;
		int err;

		make_image(state);
		put(cases[i].address, cases[i].word);
		err = python_interpreter_find(&memory, &build, &interpreter);
		if (err != cases[i].err)
			fail_msg("case %zu: %d", i, err);
	}
}

static void test_a_slot_must_hold_the_threads_own_state(void **state)
{
	(void)state;
	assert_int_equal(python_state_slot_find(&memory, &build, ROBUST_LIST), SLOT - ROBUST_LIST);
	put(STATE + build.layout->offsets.thread_id, 1 << 20);
	assert_int_equal(python_state_slot_find(&memory, &build, ROBUST_LIST), 0);
}

static void test_new_code_at_the_same_addresses(void **state)
{
	struct python_stacks stacks = { .memory = &memory, .build = &build }, unused = stacks;
	struct python_frame old = current_frame();

	(void)state;
	check_text(&stacks, old, 0, WHOLE);
	put_data(NAME, build.layout->ascii_data, "a;b");
	check_text(&stacks, current_frame(), 1, "a;b (train.py:12)");
	check_text(&stacks, old, 2, WHOLE);
	check_text(&unused, old, 2, "");
	/* The fingerprint misses this change, but not for long. */
	put_data(PATH, build.layout->ascii_data, "other.py");
	check_text(&stacks, current_frame(), 2 * NS_PER_S, "a;b (other.py:12)");
	python_stacks_free(&stacks);
}

static void test_freed_code_and_an_ended_process(void **state)
{
	struct python_stacks stacks = { .memory = &memory, .build = &build }, unused = stacks;
	struct python_frame frames[] = { { .code = NAME }, current_frame() };
	struct frame_name names[PYTHON_MAX_NAMES];

	(void)state;
	check_text(&stacks, frames[1], 0, WHOLE);
	put(CODE, 0);
	check_text(&unused, frames[1], 0, "");
	memset(image, 0, sizeof(image));
	assert_int_equal(python_stack_name(&stacks, frames, 2, 9 * NS_PER_S, names), 2);
	assert_string_equal(frame_name_text(&names[0]).text, WHOLE);
	assert_string_equal(frame_name_text(&names[1]).text, "? (<unread>)");
	python_stacks_free(&stacks);
}

static void test_short_files(void **state)
{
	static const char *const cases[][2] = {
		{ "/home/me/train.py", "train.py" },
		{ "train.py", "train.py" },
		{ "/opt/lib/python3.9/site-packages/torch/nn.py", "site-packages/torch/nn.py" },
		{ "/usr/lib/python3/dist-packages/a.py", "dist-packages/a.py" },
		{ "/usr/lib/python3.11/queue.py", "lib/python3.11/queue.py" },
		{ "/usr/lib64/python3.9/queue.py", "lib64/python3.9/queue.py" },
		{ "<frozen importlib._bootstrap>", "<frozen importlib._bootstrap>" },
		{ "<cell a/b>", "<cell a/b>" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(python_short_file(cases[i][0]), cases[i][1]);
}

/* Puts each awkward value in each word, which makes cycles, huge lengths and stray pointers. */
static void test_damaged_memory(void **state)
{
	static const uint64_t words[] = { 0, 1, FRAME, CODE, NAME, END - 1, 0x7c, 1 << 20, -1ULL };
	size_t intact = 0, changed = 0;

	for (size_t i = 0; i < END / sizeof(uint64_t) * ARRAY_SIZE(words); i++) {
		struct python_stacks stacks = { .memory = &memory, .build = &build };
		struct python_frame frames[PYTHON_MAX_FRAMES];
		struct frame_name names[PYTHON_MAX_NAMES];
		size_t count;

		make_image(state);
		put(i / ARRAY_SIZE(words) * sizeof(uint64_t), words[i % ARRAY_SIZE(words)]);
		count = python_frames_copy(&memory, &build.layout->offsets, STATE, frames);
		count = python_stack_name(&stacks, frames, count, 0, names);
		assert_in_range(count, 0, PYTHON_MAX_NAMES);
		*(count == 1 && strcmp(frame_name_text(names).text, WHOLE) == 0 ? &intact
										: &changed) += 1;
		python_stacks_free(&stacks);
	}
	assert_in_range(changed, 100, intact);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_each_check_of_the_layout),
		cmocka_unit_test_setup(test_a_slot_must_hold_the_threads_own_state, make_image),
		cmocka_unit_test_setup(test_new_code_at_the_same_addresses, make_image),
		cmocka_unit_test_setup(test_freed_code_and_an_ended_process, make_image),
		cmocka_unit_test(test_short_files),
		cmocka_unit_test(test_damaged_memory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
