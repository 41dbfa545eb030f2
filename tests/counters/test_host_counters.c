/* Reads the kernel's counters from texts that the test machine may never show. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "user/process/cgroups.h"
#include "user/process/cpu_counters.h"

static FILE *open_text(const char *text)
{
	FILE *file = fmemopen((void *)text, strlen(text), "r");

	assert_non_null(file);
	return file;
}

static void test_ticks_skip_offline_cpus_and_guests(void **state)
{
	FILE *stat = open_text("cpu  9 9 9 9 9 9 9 9 9 9\n"
			       "cpu0 1 2 3 40 50 6 7 8 100 100\n"
			       "cpu2 1 0 0 99 0 0 0 0 0 0\n"
			       "intr 5 5\n");
	struct cpu_counters idle, busy;

	(void)state;
	cpu_ticks_read(stat, &idle, &busy);
	fclose(stat);
	assert_int_equal(idle.cpus, 3);
	assert_memory_equal(idle.of_cpu, ((uint64_t[]){ 90, 0, 99 }), 3 * sizeof(uint64_t));
	assert_memory_equal(busy.of_cpu, ((uint64_t[]){ 27, 0, 1 }), 3 * sizeof(uint64_t));
}

static void test_only_the_drivers_interrupts_count(void **state)
{
	FILE *interrupts = open_text("      CPU0  CPU2\n"
				     " 11:   500   500  GICv3  27 Level  arch_timer\n"
				     " 60:     7     1  ITS-MSI 5 Edge   sq_send_trigger_irq\n"
				     " 61:    30     0  ITS-MSI 6 Edge   cq_update_irq\n"
				     "Err:     0\n");
	struct cpu_counters counts;

	(void)state;
	driver_interrupts_read(interrupts, &counts);
	fclose(interrupts);
	assert_int_equal(counts.cpus, 3);
	assert_memory_equal(counts.of_cpu, ((uint64_t[]){ 37, 0, 1 }), 3 * sizeof(uint64_t));
}

static void test_throttled_time_of_both_cgroup_versions(void **state)
{
	static const struct {
		const char *text;
		uint64_t ns; /* 0: unreadable */
	} cases[] = {
		{ "nr_periods 9\nnr_throttled 4\nthrottled_time 1500\n", 1500 },
		{ "usage_usec 8\nnr_throttled 4\nthrottled_usec 1500\nburst_usec 0\n", 1500000 },
		{ "usage_usec 8\n", 0 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		int fd = memfd_create("cpu.stat", MFD_CLOEXEC);
		char path[64];
		uint64_t ns = 0;

		assert_true(dprintf(fd, "%s", cases[i].text) > 0);
		snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
		assert_int_equal(
			cgroup_throttled_ns(&(struct quota_group){ .stat_path = path }, &ns),
			cases[i].ns > 0);
		assert_int_equal(ns, cases[i].ns);
		close(fd);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_ticks_skip_offline_cpus_and_guests),
		cmocka_unit_test(test_only_the_drivers_interrupts_count),
		cmocka_unit_test(test_throttled_time_of_both_cgroup_versions),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
