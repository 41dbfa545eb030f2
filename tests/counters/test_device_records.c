/* What a device may send that a plain reading would get wrong. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include "tests/counters/device_fixtures.h"

#include <cmocka.h>

#define PERIOD_US (PERIOD_MS * 1000)
#define PERIOD_NS (PERIOD_MS * NS_PER_MS)
#define SOON_NS (HOST_START_NS + NS_PER_S)

#define assert_near(found, expected) assert_true(fabs((found) - (expected)) <= 1e-6 * (expected))

static double series_latest(const struct series *series)
{
	return series ? VEC_BACK(series->values).value : NAN;
}

static const struct device *decode_bytes(int chip_id, enum channel_id id, const void *bytes,
					 size_t size, struct counters *counters)
{
	struct trace *trace = start_channel(chip_id, id, PMU_PIPE);

	store_clock(trace, DEVICE_CLOCK_SYSCNT, HOST_START_NS, 0);
	store_reads(trace, id, bytes, 0, size, 13, SOON_NS);
	return decode_trace(trace, counters);
}

static bool is_noted(const struct counters *counters, const char *text)
{
	return counters->notes.count == 1 && strstr(counters->notes.items[0], text);
}

static void test_stars_id_modes(void **state)
{
	static const struct {
		bool expands;
		uint16_t type, stream_word, task_word;
		int32_t stream;
		uint32_t id;
	} cases[] = {
		{ false, 0, 0x8805, 0xbeef, 5, 0xbeef },
		{ false, 0, 0x7005, 0xe123, 5, 0x6123 },
		{ false, 0, 0x2abc, 0x9807, 7, 0x9abc },
		{ true, 0, 0x3005, 0xbeef, 0x3005, 0xbeef },
		{ true, 0, 0x8123, 0xb005, 0x3005, 0x8123 },
		{ true, 4, 0x8123, 0xb005, 0x123, 0xb005 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		uint16_t record[32] = { cases[i].type << 10, 0x6bd3, cases[i].stream_word,
					cases[i].task_word };
		struct task_edge edge;

		if (!task_edge_decode(chip_by_id(CHIP_ID_910B), cases[i].expands,
				      (const uint8_t *)record, &edge) ||
		    edge.stream != cases[i].stream || edge.id != cases[i].id)
			fail_msg("case %zu: stream %#x, task %#x", i, edge.stream, edge.id);
	}
}

struct stars_record {
	uint16_t head, magic, stream, task;
	uint64_t syscnt, rest[6];
};

#define EDGE(function, count, id, us)                                                              \
	{                                                                                          \
		(function) | (count) << 6, 0x6bd3, 2, (id), (us)*50,                               \
		{                                                                                  \
			0                                                                          \
		}                                                                                  \
	}

static void test_task_log_with_reused_ids_and_losses(void **state)
{
	const struct stars_record log[] = {
		EDGE(1, 0, 6, 10),    EDGE(0, 1, 7, 20), EDGE(1, 2, 7, 30),
		EDGE(0x1a, 3, 0, 35), EDGE(0, 4, 8, 40), /* its end is lost */
		EDGE(0, 6, 7, 60),    EDGE(1, 7, 7, 70),
	};
	static const struct device_task expected[] = {
		{ 0, 10, 6, 2, true },
		{ 20, 30, 7, 2, false },
		{ 40, 60, 8, 2, true },
		{ 60, 70, 7, 2, false },
	};
	struct counters counters;
	const struct device *device =
		decode_bytes(CHIP_ID_910B, CHANNEL_STARS, log, sizeof(log), &counters);

	(void)state;
	assert_int_equal(device->tasks.count, ARRAY_SIZE(expected));
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		const struct device_task *task = &device->tasks.items[i];

		assert_int_equal(task->start_ns, HOST_START_NS + expected[i].start_ns * NS_PER_US);
		assert_int_equal(task->end_ns, HOST_START_NS + expected[i].end_ns * NS_PER_US);
		assert_int_equal(task->id, expected[i].id);
		assert_int_equal(task->is_cut, expected[i].is_cut);
	}
	assert_true(is_noted(&counters, "gaps: 1"));
	counters_free(&counters);
}

static void test_ddr_time_wraps_and_its_width_depends_on_the_chip(void **state)
{
	static const struct {
		int chip_id;
		double bytes_per_count;
	} cases[] = { { CHIP_ID_310P, 32 }, { CHIP_ID_910B, 16 } };
	const uint32_t records[][5] = {
		{ -PERIOD_US - 5, 1, 0, 0, UINT32_MAX },
		{ -5, 1000, 0, 0, UINT32_MAX },
		{ -5, 400, 0, 0, 3 }, /* one master's part of it */
		{ PERIOD_US - 5, 1000, 0, 0, UINT32_MAX },
	};
	uint64_t wrap_ns = HOST_START_NS + (NS_PER_US << 32);

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct trace *trace = start_channel(cases[i].chip_id, CHANNEL_DDR, 0);
		struct counters counters;
		const struct series *series;

		store_reads(trace, CHANNEL_DDR, records, 0, sizeof(records), 9, wrap_ns + NS_PER_S);
		series = device_series(decode_trace(trace, &counters), COUNTER_DDR_READ);
		assert_near(value_until(series, wrap_ns - NS_PER_MS),
			    50000 * cases[i].bytes_per_count);
		assert_near(value_until(series, wrap_ns + NS_PER_MS),
			    50000 * cases[i].bytes_per_count);
		counters_free(&counters);
	}
}

struct hbm_record {
	uint64_t time_us, count;
	uint32_t event, stack;
};

/* As a live reader finds it, after the start of the trace is forgotten. */
static void test_joins_a_channel_in_mid_record_and_skips_lost_samples(void **state)
{
	struct hbm_record records[5];
	struct trace *trace = start_channel(CHIP_ID_910B, CHANNEL_HBM, 0);
	struct counters counters;
	const struct series *series;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(records); i++)
		records[i] = (struct hbm_record){ (i < 3 ? i : i + 10) * PERIOD_US, 1000, 0, 0 };
	store_reads(trace, CHANNEL_HBM, records, 10, sizeof(records), 50, SOON_NS);
	series = device_series(decode_trace(trace, &counters), COUNTER_HBM_READ);
	assert_int_equal(series->values.count, 2);
	assert_near(series_mean(series, ALL_TIME), 1.6e6);
	assert_true(isnan(value_until(series, HOST_START_NS + 8 * PERIOD_NS)));
	assert_int_equal(counters.notes.count, 0);
	counters_free(&counters);
}

static void test_refuses_the_newer_hbm_format(void **state)
{
	uint64_t records[12][4];
	struct counters counters;
	const struct device *device;

	(void)state;
	for (uint64_t i = 0; i < ARRAY_SIZE(records); i++)
		memcpy(records[i],
		       (uint64_t[]){ 0, i % 2, 123456789, DEVICE_START_NS + i / 2 * PERIOD_NS },
		       32);
	device = decode_bytes(CHIP_ID_910B, CHANNEL_HBM, records, sizeof(records), &counters);
	assert_int_equal(device->series.count, 0);
	assert_true(is_noted(&counters, "newer format"));
	counters_free(&counters);
}

static void test_hccs_skips_a_reset(void **state)
{
	static const char text[] = "time tx rx\n5000000000000: 100 100\n5000020000000: 300 500\n"
				   "5000040000000: 400 0\n5000060000000: 600 400\n5000080000000: 7";
	struct counters counters;
	const struct series *series = device_series(
		decode_bytes(CHIP_ID_910B, CHANNEL_HCCS, text, strlen(text), &counters),
		COUNTER_HCCS_TX);

	(void)state;
	assert_int_equal(series->values.count, 2);
	assert_near(series_mean(series, ALL_TIME), 10000);
	counters_free(&counters);
}

static void test_pcie_skips_an_empty_record(void **state)
{
	struct {
		uint64_t time_ns;
		uint32_t device, flows[PCIE_FLOWS][3];
	} records[3];
	struct counters counters;
	const struct device *device;

	(void)state;
	memset(records, 0, sizeof(records));
	for (size_t i = 0; i < ARRAY_SIZE(records); i++) {
		records[i].time_ns = DEVICE_START_NS + i * PERIOD_NS;
		for (size_t flow = 0; flow < PCIE_FLOWS; flow++)
			records[i].flows[flow][2] = 1 << flow;
	}
	records[1].flows[PCIE_TX_POSTED][0] = 0xfffff;
	device = decode_bytes(CHIP_ID_910B, CHANNEL_PCIE, records, sizeof(records), &counters);
	assert_int_equal(device_series(device, COUNTER_PCIE_H2D)->values.count, 1);
	assert_near(series_latest(device_series(device, COUNTER_PCIE_H2D)), (16 + 64) * 1e6);
	assert_near(series_latest(device_series(device, COUNTER_PCIE_D2H)), (1 + 4) * 1e6);
	counters_free(&counters);
}

static void test_core_types_and_the_closing_record(void **state)
{
	struct {
		uint64_t mode, counts[8], cycles, time_ns;
		uint8_t events, core, padding[6];
	} records[5];
	struct counters counters;
	const struct device *device;

	(void)state;
	memset(records, 0, sizeof(records));
	for (size_t i = 0; i < 4; i++) {
		records[i].mode = 1;
		records[i].core = 24 + i % 2;
		records[i].cycles = 1800 * PERIOD_US / (i % 2 ? 4 : 2);
		records[i].time_ns = DEVICE_START_NS + i / 2 * PERIOD_NS;
	}
	device = decode_bytes(CHIP_ID_910B, CHANNEL_CORE_SAMPLES, records, sizeof(records),
			      &counters);
	assert_near(series_latest(device_series(device, COUNTER_AICORE)), 50);
	assert_near(series_latest(device_series(device, COUNTER_VECTOR)), 25);
	assert_int_equal(counters.notes.count, 0);
	counters_free(&counters);
}

static void test_clock_follows_its_anchors(void **state)
{
	const struct stars_record log[] = { EDGE(0, 0, 1, 5000000), EDGE(1, 1, 1, 15000000) };
	struct trace *trace = start_channel(CHIP_ID_910B, CHANNEL_STARS, 0);
	struct counters counters;
	const struct device *device;

	(void)state;
	/* NTP speeds the host's clock up for 10 s, and then slows it. */
	store_clock(trace, DEVICE_CLOCK_SYSCNT, HOST_START_NS, 0);
	store_clock(trace, DEVICE_CLOCK_SYSCNT, HOST_START_NS + 10004 * NS_PER_MS, 500000000);
	/* A read that was held up, and one that is nonsense. */
	store_record(trace,
		     (struct device_record){ RECORD_CLOCK, 0, DEVICE_CLOCK_SYSCNT,
					     HOST_START_NS + 15 * NS_PER_S,
					     HOST_START_NS + 15100 * NS_PER_MS, 750000000 },
		     NULL, 0);
	store_clock(trace, DEVICE_CLOCK_SYSCNT, HOST_START_NS + 16 * NS_PER_S, 1ULL << 50);
	store_clock(trace, DEVICE_CLOCK_SYSCNT, HOST_START_NS + 20002 * NS_PER_MS, 1000000000);
	store_reads(trace, CHANNEL_STARS, log, 0, sizeof(log), 64, HOST_START_NS + 20 * NS_PER_S);
	device = decode_trace(trace, &counters);
	assert_int_equal(device->tasks.items[0].start_ns, HOST_START_NS + 5002 * NS_PER_MS);
	assert_int_equal(device->tasks.items[0].end_ns, HOST_START_NS + 15003 * NS_PER_MS);
	assert_true(fabs(device->clock_drift_ppm + 100) < 0.1);
	counters_free(&counters);
}

static void test_polled_values(void **state)
{
	static const struct {
		enum polled_backend backend;
		enum polled_quantity quantity;
		int64_t raw;
		const char *name;
		double expected;
	} cases[] = {
		{ BACKEND_DCMI, POLLED_HBM_USED, 3, COUNTER_HBM_USED, 3 << 20 },
		{ BACKEND_DSMI, POLLED_HBM_USED, 3, COUNTER_HBM_USED, 3 << 10 },
		{ BACKEND_DCMI, POLLED_DECIWATTS, 905, COUNTER_POWER, 90.5 },
		{ BACKEND_HAL, POLLED_VECTOR_PERCENT, 101, COUNTER_VECTOR, NAN },
		/* A virtual machine reads 0 although the cores are busy. */
		{ BACKEND_DCMI, POLLED_HBM_BANDWIDTH_PERCENT, 0, COUNTER_HBM_BANDWIDTH, NAN },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct polled_value values[] = {
			{ .quantity = POLLED_AICORE_PERCENT, .value = 80 },
			{ .quantity = cases[i].quantity, .value = cases[i].raw },
		};
		struct trace *trace = trace_new();
		struct counters counters;
		double found;

		store_record(trace,
			     (struct device_record){ RECORD_POLL, 0, cases[i].backend, SOON_NS,
						     SOON_NS, PERIOD_NS },
			     values, sizeof(values));
		found = series_latest(device_series(decode_trace(trace, &counters), cases[i].name));
		if (isnan(cases[i].expected) ? !isnan(found)
					     : fabs(found - cases[i].expected) > 1e-9)
			fail_msg("case %zu: %g", i, found);
		counters_free(&counters);
	}
}

static void test_channel_configurations(void **state)
{
	static const struct {
		int chip_id;
		enum channel_id id;
		uint32_t variant, period_ms, size, word, value;
	} cases[] = {
		{ CHIP_ID_910B, CHANNEL_LLC, LLC_READS, 10, 8, 1, 1 },
		{ CHIP_ID_910B, CHANNEL_HBM, 0, 10, 20, 1, UINT32_MAX },
		{ CHIP_ID_910B, CHANNEL_STARS, 0, 0, 44, 24 / 4, 1 },
		{ CHIP_ID_910B, CHANNEL_CORE_SAMPLES, PMU_PIPE, 0, 72, 12 / 4, 0xffffff },
		{ CHIP_ID_910B, CHANNEL_CORE_SAMPLES, PMU_PIPE, 0, 72, 20 / 4, 0x4170416 },
		{ CHIP_ID_910B, CHANNEL_CORE_SAMPLES, PMU_PIPE, 0, 72, 44 / 4, UINT32_MAX },
		{ CHIP_ID_910B, CHANNEL_CORE_SAMPLES, PMU_PIPE, 0, 72, 52 / 4, 0xa0008 },
		{ CHIP_ID_950, CHANNEL_CORE_SAMPLES, PMU_PIPE, 10, 88, 56 / 4, 0x3010501 },
		{ CHIP_ID_310P, CHANNEL_AICORE, PMU_MEMORY, 10, 56, 24 / 4, 0x16 },
		/* These do not exist. */
		{ CHIP_ID_910B, CHANNEL_DDR, 0, 0, 0, 0, 0 },
		{ CHIP_ID_910A, CHANNEL_VECTOR_CORE, PMU_PIPE, 0, 0, 0, 0 },
		{ CHIP_ID_310P, CHANNEL_AICORE, PMU_L2_CACHE, 0, 0, 0, 0 },
		{ CHIP_ID_950, CHANNEL_CORE_SAMPLES, PMU_MEMORY_ACCESS, 0, 0, 0, 0 },
		{ 99, CHANNEL_HBM, 0, 0, 0, 0, 0 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct device_identity device = { .chip_id = cases[i].chip_id,
						  .cube_cores = 24,
						  .vector_cores = 48 };
		struct channel_config config;

		if (!channel_configure(&device, cases[i].id,
				       (struct channel_setup){ 10, cases[i].variant }, &config))
			config = (struct channel_config){ 0 };
		if (config.size != cases[i].size || config.period_ms != cases[i].period_ms ||
		    config.words[cases[i].word] != cases[i].value)
			fail_msg("case %zu: size %u, word %#x", i, config.size,
				 config.words[cases[i].word]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_stars_id_modes),
		cmocka_unit_test(test_task_log_with_reused_ids_and_losses),
		cmocka_unit_test(test_ddr_time_wraps_and_its_width_depends_on_the_chip),
		cmocka_unit_test(test_joins_a_channel_in_mid_record_and_skips_lost_samples),
		cmocka_unit_test(test_refuses_the_newer_hbm_format),
		cmocka_unit_test(test_hccs_skips_a_reset),
		cmocka_unit_test(test_pcie_skips_an_empty_record),
		cmocka_unit_test(test_core_types_and_the_closing_record),
		cmocka_unit_test(test_clock_follows_its_anchors),
		cmocka_unit_test(test_polled_values),
		cmocka_unit_test(test_channel_configurations),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
