#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "analysis/support/intervals.h"
#include "analysis/support/map.h"
#include "analysis/support/statistics.h"
#include "analysis/support/text.h"

#define SPAN 200

static void test_text_stays_text(void **state)
{
	static const char *const cases[][2] = {
		{ "plain \"text\"", "plain \"text\"" }, { "训练", "训练" },
		{ "\x1b[2J\n", "\\x1b[2J\\x0a" },	{ "\xff\xe8\xae", "\\xff\\xe8\\xae" },
		{ "\xc0\xaf", "\\xc0\\xaf" },		{ "\xc2\x9b", "\\xc2\\x9b" },
		{ "\xed\xa0\x80", "\\xed\\xa0\\x80" },
	};
	char cut[] = "训\xe7\xbb";

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char *text = text_printable(cases[i][0], strlen(cases[i][0]));

		assert_string_equal(text, cases[i][1]);
		free(text);
	}
	text_trim_partial(cut);
	assert_string_equal(cut, "训");
}

static void test_map_agrees_with_an_array(void **state)
{
	uint64_t expected[SPAN] = { 0 };
	struct map map = { 0 };
	unsigned seed = 1;

	(void)state;
	for (uint64_t round = 1; round < 20000; round++) {
		size_t key = rand_r(&seed) % SPAN;

		expected[key] = rand_r(&seed) % 2 ? round : 0;
		if (expected[key])
			assert_int_equal(map_set(&map, key, round), 0);
		else
			map_remove(&map, key);
		key = rand_r(&seed) % SPAN;
		assert_int_equal(map_get(&map, key), expected[key]);
	}
	map_free(&map);
}

static void test_quantiles_in_any_order(void **state)
{
	unsigned seed = 1;

	(void)state;
	for (size_t count = 1; count < SPAN; count++) {
		double numbers[SPAN];
		number_list list = { numbers, count, SPAN };

		for (size_t i = 0; i < count; i++) {
			size_t other = rand_r(&seed) % (i + 1);

			numbers[i] = other < i ? numbers[other] : 0;
			numbers[other] = (double)i;
		}
		assert_float_equal(quantile(&list, 0.5), 0.5 * (double)(count - 1), 1e-3);
		assert_float_equal(quantile(&list, 0.99), 0.99 * (double)(count - 1), 1e-3);
	}
}

struct stroke {
	uint64_t start_ns, end_ns;
	int colour;
};

static void test_layers_agree_with_painting_each_moment(void **state)
{
	unsigned seed = 1;

	(void)state;
	for (int round = 0; round < 2000; round++) {
		VEC(struct stroke) base = { 0 }, top = { 0 };
		int expected[SPAN] = { 0 }, got[SPAN] = { 0 };
		uint64_t done_ns = 0;

		for (int colour = 1; colour < 4; colour++) {
			for (uint64_t at = rand_r(&seed) % 9, end;
			     (end = at + 1 + rand_r(&seed) % 30) < SPAN; at += rand_r(&seed) % 20) {
				assert_int_equal(LAYER_ADD(top, (struct stroke){ at, end, colour }),
						 0);
				while (at < end)
					expected[at++] = colour;
			}
			assert_int_equal(LAYER_PAINT(base, top), 0);
		}
		VEC_FOR(stroke, base) {
			assert_true(stroke->start_ns >= done_ns &&
				    stroke->end_ns > stroke->start_ns);
			for (done_ns = stroke->start_ns; done_ns < stroke->end_ns; done_ns++)
				got[done_ns] = stroke->colour;
		}
		assert_memory_equal(got, expected, sizeof(got));
		VEC_FREE(base);
		VEC_FREE(top);
	}
}

static void test_intervals_merge_into_their_union(void **state)
{
	struct interval items[] = { { 7, 9 }, { 1, 5 }, { 12, 12 }, { 2, 3 }, { 5, 6 }, { 8, 11 } };
	const struct interval merged[] = { { 1, 6 }, { 7, 11 } };
	interval_list list = { items, ARRAY_SIZE(items), ARRAY_SIZE(items) };

	(void)state;
	intervals_merge(&list);
	assert_int_equal(list.count, ARRAY_SIZE(merged));
	assert_memory_equal(list.items, merged, sizeof(merged));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_text_stays_text),
		cmocka_unit_test(test_quantiles_in_any_order),
		cmocka_unit_test(test_map_agrees_with_an_array),
		cmocka_unit_test(test_layers_agree_with_painting_each_moment),
		cmocka_unit_test(test_intervals_merge_into_their_union),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
