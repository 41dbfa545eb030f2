/* The decoders against the vendor's parser. Needs ../shared/ascend/captures, and skips without. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "tests/counters/device_fixtures.h"

#include <cmocka.h>

#define CAPTURES SOURCE_DIR "/../shared/ascend/captures/"
#define SYNTHETIC "synthetic-910b/"
#define MIB 1048576.0
#define MAX_COLUMNS 24
#define LATE_NS (2 * HOST_START_NS)

static const size_t read_sizes[] = { 1, 7, 64, 1000, 32768 };

#define FOR_EACH_READ_SIZE(size)                                                                   \
	for (const size_t *(size) = read_sizes; (size) < read_sizes + ARRAY_SIZE(read_sizes);      \
	     (size)++)

static FILE *open_capture(const char *name)
{
	char path[512];
	FILE *file;

	if (access(CAPTURES, F_OK)) {
		print_message("needs ../shared/ascend/captures\n");
		skip();
	}
	snprintf(path, sizeof(path), CAPTURES "%s", name);
	file = fopen(path, "re");
	assert_non_null(file);
	return file;
}

static uint8_t bytes[1 << 19];

static size_t load_bytes(const char *name)
{
	FILE *file = open_capture(name);
	size_t size = fread(bytes, 1, sizeof(bytes), file);

	fclose(file);
	return size;
}

struct table {
	FILE *file;
	char line[1024];
	const char *cells[MAX_COLUMNS];
	size_t rows;
};

/* Closes the file at its end. */
static bool next_row(struct table *table)
{
	char *rest = table->line;

	if (!fgets(table->line, sizeof(table->line), table->file)) {
		fclose(table->file);
		return false;
	}
	for (size_t i = 0; i < MAX_COLUMNS; i++)
		table->cells[i] = strsep(&rest, ",\r\n") ?: "";
	table->rows++;
	return true;
}

static void open_table(struct table *table, const char *name)
{
	table->file = open_capture(name);
	assert_true(next_row(table));
	table->rows = 0;
}

static double number(const struct table *table, size_t column)
{
	return strtod(table->cells[column], NULL);
}

static uint64_t whole(const struct table *table, size_t column)
{
	return strtoull(table->cells[column], NULL, 10);
}

/* `rounding` is that of the expected value. */
static void expect(const struct table *table, double found, double expected, double rounding)
{
	if (!(fabs(found - expected) <= rounding + 1e-9 * fabs(expected)))
		fail_msg("row %zu: %.12g, not %.12g", table->rows, found, expected);
}

static const struct device *decode_file(const char *name, enum channel_id id, size_t read_size,
					struct counters *counters)
{
	size_t size = load_bytes(name);
	struct trace *trace = start_channel(CHIP_ID_910B, id, LLC_READS);

	store_reads(trace, id, bytes, 0, size, read_size, LATE_NS);
	return decode_trace(trace, counters);
}

static uint64_t on_host(uint64_t device_ns)
{
	return device_ns - DEVICE_START_NS + HOST_START_NS;
}

static void check_hbm(const struct device *device, const struct table *row)
{
	bool reads = strcmp(row->cells[4], "read") == 0;
	const struct series *series = device_series_part(
		device, reads ? COUNTER_HBM_READ : COUNTER_HBM_WRITE, (int64_t)whole(row, 3));

	if (row->rows > 8)
		expect(row, value_until(series, whole(row, 1)) / MIB, number(row, 2), 0);
	else
		assert_true(isnan(value_until(series, whole(row, 1))));
}

static void check_two_rates(const struct device *device, const struct table *row, size_t column,
			    const char *first, const char *second)
{
	uint64_t time_ns = on_host(whole(row, column));

	expect(row, value_until(device_series(device, first), time_ns) / MIB,
	       number(row, column + 1), 0.0005);
	expect(row, value_until(device_series(device, second), time_ns) / MIB,
	       number(row, column + 2), 0.0005);
}

static void check_ddr(const struct device *device, const struct table *row)
{
	if (row->rows > 1)
		check_two_rates(device, row, 2, COUNTER_DDR_READ, COUNTER_DDR_WRITE);
}

static void check_hccs(const struct device *device, const struct table *row)
{
	check_two_rates(device, row, 1, COUNTER_HCCS_TX, COUNTER_HCCS_RX);
}

static void check_llc(const struct device *device, const struct table *row)
{
	int64_t slice = (int64_t)whole(row, 1);
	double rate = value_until(device_series_part(device, "llc_read_bytes_per_s", slice),
				  whole(row, 2));

	expect(row,
	       value_until(device_series_part(device, "llc_read_hit_ratio", slice), whole(row, 2)),
	       number(row, 3), 0.0005);
	if (number(row, 4) > 0)
		expect(row, rate / MIB, number(row, 4), 0.0005);
}

static void check_used_memory(const struct device *device, const struct table *row)
{
	expect(row, value_until(device_series(device, COUNTER_DDR_USED), whole(row, 3)),
	       number(row, 1), 0);
	expect(row, value_until(device_series(device, COUNTER_HBM_USED), whole(row, 3)),
	       number(row, 2), 0);
}

static void test_memory_and_link_series(void **state)
{
	static const struct {
		const char *data, *expected;
		enum channel_id id;
		void (*check)(const struct device *, const struct table *);
		size_t rows;
	} cases[] = {
#define FILES(name) SYNTHETIC name ".data.0.slice_0", SYNTHETIC name ".expected.csv"
		{ FILES("hbm"), CHANNEL_HBM, check_hbm, 48 },
		{ FILES("ddr"), CHANNEL_DDR, check_ddr, 6 },
		{ FILES("llc"), CHANNEL_LLC, check_llc, 12 },
		{ FILES("hccs"), CHANNEL_HCCS, check_hccs, 4 },
		{ FILES("npu_mem"), CHANNEL_USED_MEMORY, check_used_memory, 6 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		FOR_EACH_READ_SIZE(size)
		{
			struct counters counters;
			const struct device *device =
				decode_file(cases[i].data, cases[i].id, *size, &counters);
			struct table table;

			for (open_table(&table, cases[i].expected); next_row(&table);)
				cases[i].check(device, &table);
			assert_int_equal(table.rows, cases[i].rows);
			assert_int_equal(counters.notes.count, 0);
			counters_free(&counters);
		}
	}
}

/* The export has no raw bytes, so this turns its rates back into counts at its own cadence. */
static void test_real_hbm_cadence(void **state)
{
	uint64_t first_ns = 0, previous_ns[8] = { 0 }, records[104][3];
	struct trace *trace;
	struct counters counters;
	const struct device *device;
	struct table table;

	(void)state;
	for (open_table(&table, "exported-910b/hbm.csv"); next_row(&table) && table.rows <= 104;) {
		uint64_t time_ns = whole(&table, 0), writes = table.cells[2][0] == 'w';
		uint64_t *previous = &previous_ns[2 * whole(&table, 1) + writes];

		first_ns = first_ns ?: time_ns;
		records[table.rows - 1][0] = (time_ns - first_ns) / NS_PER_US;
		records[table.rows - 1][1] = llround(
			number(&table, 3) * (double)(time_ns - (*previous ?: time_ns)) / 32e9);
		records[table.rows - 1][2] = whole(&table, 1) << 32 | writes;
		*previous = time_ns;
	}
	trace = start_channel(CHIP_ID_910B, CHANNEL_HBM, 0);
	store_reads(trace, CHANNEL_HBM, records, 0, sizeof(records), 100, LATE_NS);
	device = decode_trace(trace, &counters);
	for (open_table(&table, "exported-910b/hbm.csv"); next_row(&table);) {
		const struct series *series = device_series_part(
			device, table.cells[2][0] == 'w' ? COUNTER_HBM_WRITE : COUNTER_HBM_READ,
			(int64_t)whole(&table, 1));

		if (table.rows > 8)
			expect(&table,
			       value_until(series, whole(&table, 0) - first_ns + HOST_START_NS),
			       number(&table, 3), 2);
	}
	assert_int_equal(device_series(device, COUNTER_HBM_READ)->values.count, 12);
	counters_free(&counters);
}

/* Gives each record of a file to `check`, with the table at its next row. Returns the rows. */
static size_t walk_records(const char *data, const char *expected, int chip_id, enum channel_id id,
			   size_t read_size, void (*check)(void *table, const uint8_t *record))
{
	struct channel_splitter splitter = channel_splitter(chip_by_id(chip_id), id);
	size_t size = load_bytes(data);
	struct table table;

	open_table(&table, expected);
	for (size_t at = 0; at < size; at += read_size)
		channel_split(&splitter, at, bytes + at, MIN(read_size, size - at), check, &table);
	assert_false(next_row(&table));
	return table.rows;
}

static void check_pcie(void *table, const uint8_t *record)
{
	struct pcie_sample sample;

	assert_true(next_row(table));
	assert_true(pcie_sample_decode(record, &sample));
	assert_int_equal(sample.time_ns, whole(table, 0));
	for (size_t flow = 0; flow < PCIE_FLOWS; flow++) {
		assert_int_equal(sample.flows[flow].least, whole(table, 2 + 3 * flow));
		assert_int_equal(sample.flows[flow].most, whole(table, 3 + 3 * flow));
		assert_int_equal(sample.flows[flow].mean, whole(table, 4 + 3 * flow));
	}
}

static void check_hwts(void *table, const uint8_t *record)
{
	struct task_edge edge;

	assert_true(next_row(table));
	assert_true(task_edge_decode(chip_by_id(CHIP_ID_910A), false, record, &edge));
	assert_int_equal(edge.kind, whole(table, 0));
	assert_int_equal(edge.stream, whole(table, 1));
	assert_int_equal(edge.id, whole(table, 2));
	assert_int_equal(edge.syscnt, whole(table, 3));
}

static void test_pcie_and_hwts_records(void **state)
{
	(void)state;
	FOR_EACH_READ_SIZE(size)
	{
		assert_int_equal(
			walk_records(FILES("pcie"), CHIP_ID_910B, CHANNEL_PCIE, *size, check_pcie),
			6);
		assert_int_equal(walk_records("hwts-910a-raw/hwts.data",
					      "hwts-910a-raw/expected.csv", CHIP_ID_910A,
					      CHANNEL_HWTS, *size, check_hwts),
				 4096);
	}
}

static const struct device *decode_log(const char *name, int chip_id, enum channel_id id,
				       size_t read_size, struct counters *counters)
{
	size_t size = load_bytes(name);
	struct trace *trace = start_channel(chip_id, id, 0);
	uint64_t first_syscnt;

	memcpy(&first_syscnt, bytes + 8, sizeof(first_syscnt));
	store_clock(trace, DEVICE_CLOCK_SYSCNT, HOST_START_NS, first_syscnt);
	store_reads(trace, id, bytes, 0, size, read_size, LATE_NS);
	return decode_trace(trace, counters);
}

static void test_real_hwts_log_pairs_up(void **state)
{
	struct counters counters;
	const struct device *device =
		decode_log("hwts-910a-raw/hwts.data", CHIP_ID_910A, CHANNEL_HWTS, 1000, &counters);
	size_t whole_tasks = 0;

	(void)state;
	VEC_FOR(task, device->tasks)
		whole_tasks += !task->is_cut;
	assert_int_equal(device->tasks.count, 2053);
	assert_int_equal(whole_tasks, 2043);
	assert_int_equal(counters.notes.count, 0);
	counters_free(&counters);
}

static void check_stars(const char *data, const char *expected, size_t pairs, size_t read_size)
{
	struct counters counters;
	const struct device *device =
		decode_log(data, CHIP_ID_910B, CHANNEL_STARS, read_size, &counters);
	struct table table;
	uint64_t syscnt;

	memcpy(&syscnt, bytes + 8, sizeof(syscnt));
	assert_int_equal(device->tasks.count, pairs);
	for (open_table(&table, expected); next_row(&table);) {
		bool is_found = false;

		VEC_FOR(task, device->tasks)
			is_found |=
				(uint64_t)task->stream == whole(&table, 1) &&
				task->id == whole(&table, 2) &&
				task->start_ns - HOST_START_NS + 20 * syscnt == whole(&table, 3) &&
				task->end_ns - task->start_ns == whole(&table, 5);
		if (!is_found)
			fail_msg("%s: row %zu is missing", expected, table.rows);
	}
	counters_free(&counters);
}

static void test_stars_logs(void **state)
{
	(void)state;
	FOR_EACH_READ_SIZE(size)
	{
		check_stars("stars-910b-repacked/stars_soc.data",
			    "stars-910b-repacked/expected.csv", 83, *size);
		check_stars("stars-910b-mix-repacked/stars_soc.data",
			    "stars-910b-mix-repacked/expected.csv", 110, *size);
	}
}

struct core_walk {
	struct table table;
	const char *group_name;
	const struct pmu_program *program;
};

/* The table lists a core's metrics in our order, in GB/s, KB or as they are. */
static void check_core(void *context, const uint8_t *record)
{
	struct core_walk *walk = context;
	struct table *table = &walk->table;
	struct core_sample sample;

	assert_true(core_sample_decode(chip_by_id(CHIP_ID_910B), CHANNEL_CORE_SAMPLES, record,
				       &sample));
	for (const struct pmu_metric *metric = walk->program->metrics; metric->names[0]; metric++) {
		struct pmu_share share =
			pmu_evaluate(walk->program, metric, sample.counts, sample.cycles, 1800e6);
		double unit;

		if (strcmp(metric->names[0], COUNTER_L2_HITS) == 0)
			continue;
		do
			assert_true(next_row(table));
		while (strcmp(table->cells[0], walk->group_name) != 0);
		unit = strstr(table->cells[3], "(GB/s)") ? 1024 * MIB
		       : strstr(table->cells[3], "(KB)") ? 1024
							 : 1;
		assert_string_equal(table->cells[1], sample.type == PMU_CORE_CUBE ? "aic" : "aiv");
		assert_int_equal(whole(table, 2), sample.core);
		expect(table, share.amount / (metric->basis == PER_SECOND ? 1 : share.base) / unit,
		       number(table, 4), 0);
	}
}

static void check_group(const char *name, const struct pmu_program *program, size_t read_size)
{
	struct channel_splitter splitter =
		channel_splitter(chip_by_id(CHIP_ID_910B), CHANNEL_CORE_SAMPLES);
	struct core_walk walk = { .group_name = name, .program = program };
	char path[128];
	size_t size;

	snprintf(path, sizeof(path), SYNTHETIC "pmu_sample.%s.data", name);
	size = load_bytes(path);
	open_table(&walk.table, SYNTHETIC "pmu_sample.expected.csv");
	for (size_t at = 0; at < size; at += read_size)
		channel_split(&splitter, at, bytes + at, MIN(read_size, size - at), check_core,
			      &walk);
	while (next_row(&walk.table))
		assert_string_not_equal(walk.table.cells[0], name);
}

static void test_core_metrics(void **state)
{
	const struct chip *chip = chip_by_id(CHIP_ID_910B);

	(void)state;
	FOR_EACH_READ_SIZE(size)
	{
		for (int group = PMU_PIPE; group < PMU_GROUPS; group++)
			check_group(pmu_group_name(group),
				    pmu_program(chip, group, PMU_CORE_VECTOR), *size);
		check_group("PipeUtilizationExct", pmu_program(chip, PMU_PIPE, PMU_CORE_CUBE),
			    *size);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_memory_and_link_series),
		cmocka_unit_test(test_real_hbm_cadence),
		cmocka_unit_test(test_pcie_and_hwts_records),
		cmocka_unit_test(test_real_hwts_log_pairs_up),
		cmocka_unit_test(test_stars_logs),
		cmocka_unit_test(test_core_metrics),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
