#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <malloc.h>
#include <string.h>

#include "analysis/steps/finder.h"

#define GAP_NS (100 * NS_PER_US)
#define PAUSE_NS (20 * NS_PER_MS)

/* A script has a letter for each kernel, '>' for a copy, '|' for a sync and '_' for a pause. */
struct job {
	struct step_finder *finder;
	uint64_t now_ns;
	bool live;
};

static struct job job_start(bool live)
{
	struct job job = { step_finder_new(), NS_PER_S, live };

	assert_non_null(job.finder);
	return job;
}

static void job_run(struct job *job, const char *script)
{
	for (; *script; script++) {
		struct step_item item = { .op = (uint32_t)*script, .kind = STEP_ITEM_KERNEL };

		job->now_ns += *script == '_' ? PAUSE_NS : GAP_NS;
		if (*script == '_')
			continue;
		if (*script == '>' || *script == '|')
			item.kind = *script == '>' ? STEP_ITEM_TRANSFER : STEP_ITEM_SYNC;
		item.time_ns = job->now_ns;
		assert_int_equal(step_finder_add(job->finder, &item), 0);
	}
	if (job->live)
		assert_int_equal(step_finder_poll(job->finder, job->now_ns), 0);
}

static size_t job_take_all(struct job *job)
{
	uint64_t boundary_ns;
	size_t count = 0;

	while (step_finder_take(job->finder, &boundary_ns))
		count++;
	return count;
}

static void check_boundaries(const char *script, const char *name_of_z, bool live)
{
	struct job job = job_start(live);
	uint64_t ends_ns[400], boundary_ns = 0;

	if (name_of_z)
		assert_int_equal(step_finder_name(job.finder, 'z', name_of_z), 0);
	for (size_t i = 0; i < ARRAY_SIZE(ends_ns); i++) {
		job_run(&job, script);
		ends_ns[i] = job.now_ns;
	}
	assert_int_equal(step_finder_finish(job.finder), 0);
	if (!step_finder_take(job.finder, &boundary_ns) || boundary_ns > NS_PER_S)
		fail_msg("'%s': no boundary before the first item", script);
	for (size_t i = 0; i < ARRAY_SIZE(ends_ns); i++)
		if (!step_finder_take(job.finder, &boundary_ns) || boundary_ns != ends_ns[i])
			fail_msg("'%s', live %d: step %zu ends elsewhere", script, live, i);
	assert_int_equal(job_take_all(&job), 0);
	step_finder_free(job.finder);
}

static void test_boundaries_follow_the_last_item(void **state)
{
	static const struct {
		const char *script, *name_of_z;
	} cases[] = {
		{ "aaaaaaaaaaaa|", NULL },
		{ "_aaaaaaaaaaaa", NULL },
		{ "_abababab", NULL },
		{ "_a", NULL },
		{ "a|", NULL },
		{ ">eabcabcabcabch>|", NULL },
		{ "_>|eabcabcabchxyz", NULL },
		{ ">eabc|abc|abc|abc|abc|abc|hxyz>|", NULL },
		{ ">eababh>eababh>eababh>eababhxyz|", NULL },
		{ "eabcabcabcdfg_hijkxyz", "aclnnApplyAdamW" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		check_boundaries(cases[i].script, cases[i].name_of_z, false);
		check_boundaries(cases[i].script, cases[i].name_of_z, true);
	}
}

static void test_a_sync_counts_for_more_than_a_cycle_of_names(void **state)
{
	(void)state;
	for (int launches = 2; launches < 12; launches++) {
		struct job job = job_start(false);

		for (int i = 1; i <= 60 * launches; i++) {
			job_run(&job, (char[]){ (char)('a' + i % 3), 0 });
			job_run(&job, i % launches ? "" : "_|");
		}
		assert_int_equal(step_finder_finish(job.finder), 0);
		if (job_take_all(&job) != 61)
			fail_msg("%d launches a step", launches);
		step_finder_free(job.finder);
	}
}

static void test_a_checkpoint_is_no_step(void **state)
{
	struct job job = job_start(false);

	(void)state;
	for (int i = 0; i < 30; i++)
		job_run(&job, i == 17 ? ">|>|>|>|>|>|>|>|>|>|>|>|aaaaaaaaaaaa|" : "aaaaaaaaaaaa|");
	job_run(&job, "||");
	assert_int_equal(step_finder_finish(job.finder), 0);
	assert_int_equal(job_take_all(&job), 31);
	step_finder_free(job.finder);
}

static void test_too_little_gives_a_reason(void **state)
{
	static const char *const scripts[] = { "", "a", "|", "abc|", "abc|abc|", ">>>>>>>>>>>>" };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(scripts); i++) {
		struct job job = job_start(true);

		job_run(&job, scripts[i]);
		assert_int_equal(step_finder_finish(job.finder), 0);
		if (job_take_all(&job) || !step_finder_doubt(job.finder))
			fail_msg("'%s' has steps, or no doubt", scripts[i]);
		step_finder_free(job.finder);
	}
	step_finder_free(NULL);
}

static void test_layers_wait_for_a_longer_period(void **state)
{
	struct job job = job_start(true);

	(void)state;
	for (int i = 0; i < 60; i++)
		job_run(&job, "_a_b_c_d_e");
	assert_int_equal(job_take_all(&job), 0);
	assert_non_null(strstr(step_finder_doubt(job.finder), "longer period"));
	for (int i = 0; i < 20; i++)
		job_run(&job, "_a_b_c_d_e");
	assert_in_range(job_take_all(&job), 79, 81);
	assert_non_null(strstr(step_finder_doubt(job.finder), "layers"));
	step_finder_free(job.finder);
}

static size_t heap_bytes(void)
{
	struct mallinfo2 heap = mallinfo2();

	return heap.uordblks + heap.hblkhd;
}

static void test_a_long_job_takes_bounded_memory(void **state)
{
	const size_t steps = 200000, before = heap_bytes();
	struct job job = job_start(true);
	size_t boundaries = 0;

	(void)state;
	for (size_t i = 0; i < steps; i++) {
		job_run(&job, ">eabcabcabcabch>|");
		boundaries += job_take_all(&job);
	}
	assert_in_range(boundaries, steps, steps + 1);
	assert_in_range(heap_bytes(), 0, before + (8 << 20));
	step_finder_free(job.finder);
}

/* Whatever comes, boundaries rise and stay within the stream. */
static void test_boundaries_rise_in_any_stream(void **state)
{
	static const char alphabet[] = "aaabcz>|_";
	uint32_t random = 1;

	(void)state;
	for (int round = 0; round < 150; round++) {
		struct job job = job_start(round % 2);
		uint64_t boundary_ns, last_ns = 0;
		char script[24] = "";

		assert_int_equal(step_finder_name(job.finder, 'z', round % 3 ? "Adam" : "ArgMax"),
				 0);
		for (int step = 0; step < 400; step++) {
			random = random * 1664525 + 1013904223;
			if (step < 20 || random >> 24 < (uint32_t)round / 4)
				script[(random >> 8) % (1 + round % 23)] =
					alphabet[(random >> 16) % strlen(alphabet)];
			job_run(&job, script);
		}
		assert_int_equal(step_finder_finish(job.finder), 0);
		for (; step_finder_take(job.finder, &boundary_ns); last_ns = boundary_ns)
			assert_in_range(boundary_ns, last_ns + 1, job.now_ns);
		step_finder_free(job.finder);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_boundaries_follow_the_last_item),
		cmocka_unit_test(test_a_sync_counts_for_more_than_a_cycle_of_names),
		cmocka_unit_test(test_a_checkpoint_is_no_step),
		cmocka_unit_test(test_too_little_gives_a_reason),
		cmocka_unit_test(test_layers_wait_for_a_longer_period),
		cmocka_unit_test(test_a_long_job_takes_bounded_memory),
		cmocka_unit_test(test_boundaries_rise_in_any_stream),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
