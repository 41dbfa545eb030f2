#include "user/probes/sites.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "tests/record/elf_fixtures.h"

#define FIRST_TWO_ARGUMENTS 0x3

enum {
	EMULATED = 1,
	INCOMPLETE = 2,
	IMPORTS = 4
};

/* The fixtures mark where the sites belong: FUNCTION.entry, FUNCTION.exit0 and so on. */
struct expectation {
	const char *function;
	unsigned flags;
};

static const struct expectation on_both[] = {
	{ "plain", EMULATED },
	{ "landing_pad", EMULATED },
	{ "frame_first", EMULATED },
	{ "frame_undone", 0 },
	{ "clobbers_second", 0 },
	{ "clobbers_implicitly", 0 },
	{ "loops_early", 0 },
	{ "loops_to_start", 0 },
	{ "refused_first", 0 },
	{ "tail_local", EMULATED },
	{ "split", EMULATED },
	{ "tail_plt", EMULATED | IMPORTS },
	{ "tail_foreign", EMULATED | IMPORTS },
	{ "tail_register", INCOMPLETE },
	{ "jump_table", 0 },
	{ "new_instructions", EMULATED },
	{ "unsized", INCOMPLETE },
};

static const struct expectation on_x86_64[] = {
	{ "tail_got", IMPORTS },
	{ "undecodable", EMULATED | INCOMPLETE },
	{ "data_in_code", EMULATED | INCOMPLETE },
};

static const struct expectation on_aarch64[] = {
	{ "tail_got", EMULATED | IMPORTS },
	{ "authenticated_return", INCOMPLETE },
};

static const char *const assembled[] = { FIXTURE("sites_x86_64"), FIXTURE("sites_aarch64") };

static struct probe_sites sites_of(struct elf_file *elf, const char *function, unsigned arguments)
{
	struct probe_sites sites;
	int err = probe_sites_find(elf, function, arguments, &sites);

	if (err)
		fail_msg("%s: error %d", function, err);
	return sites;
}

static void check_function(struct elf_file *elf, const struct expectation *expected)
{
	struct probe_sites sites = sites_of(elf, expected->function, FIRST_TWO_ARGUMENTS);
	unsigned flags = sites.entry_emulated * EMULATED | !sites.exits_complete * INCOMPLETE |
			 (sites.import_count > 0) * IMPORTS;
	char mark[64];

	snprintf(mark, sizeof(mark), "%s.entry", expected->function);
	if (sites.entry != symbol_offset(elf, mark) || flags != expected->flags)
		fail_msg("%s: at %#" PRIx64 " with flags %u", mark, sites.entry, flags);
	for (size_t i = 0; i <= sites.exit_count; i++) {
		uint64_t found = i < sites.exit_count ? sites.exits[i] : 0;

		snprintf(mark, sizeof(mark), "%s.exit%zu", expected->function, i);
		if (found != symbol_offset(elf, mark))
			fail_msg("%s: at %#" PRIx64, mark, found);
	}
}

static void check_marks(const char *path, const struct expectation *own, size_t own_count)
{
	struct elf_file *elf = open_fixture(path);

	for (size_t i = 0; i < ARRAY_SIZE(on_both); i++)
		check_function(elf, &on_both[i]);
	for (size_t i = 0; i < own_count; i++)
		check_function(elf, &own[i]);
	elf_file_free(elf);
}

static void test_x86_64_sites_are_at_the_marks(void **state)
{
	(void)state;
	check_marks(FIXTURE("sites_x86_64"), on_x86_64, ARRAY_SIZE(on_x86_64));
	check_marks(FIXTURE("sites_x86_64_stripped"), on_x86_64, ARRAY_SIZE(on_x86_64));
}

static void test_aarch64_sites_are_at_the_marks(void **state)
{
	(void)state;
	check_marks(FIXTURE("sites_aarch64"), on_aarch64, ARRAY_SIZE(on_aarch64));
	check_marks(FIXTURE("sites_aarch64_stripped"), on_aarch64, ARRAY_SIZE(on_aarch64));
}

static void test_only_wanted_arguments_hold_the_entry_back(void **state)
{
	const unsigned on_the_stack = 1U << 8;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(assembled); i++) {
		struct elf_file *elf = open_fixture(assembled[i]);

		assert_int_equal(sites_of(elf, "clobbers_second", 0x1).entry,
				 symbol_offset(elf, "clobbers_second.later"));
		assert_int_equal(sites_of(elf, "frame_first", on_the_stack).entry,
				 symbol_offset(elf, "frame_first"));
		elf_file_free(elf);
	}
}

static void test_too_many_exits_are_incomplete(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(assembled); i++) {
		struct elf_file *elf = open_fixture(assembled[i]);
		struct probe_sites sites = sites_of(elf, "many_exits", 0);

		assert_int_equal(sites.exit_count, PROBE_SITES_MAX_EXITS);
		assert_false(sites.exits_complete);
		elf_file_free(elf);
	}
}

static void test_what_cannot_be_probed_is_an_error(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(assembled); i++) {
		struct elf_file *elf = open_fixture(assembled[i]);
		struct probe_sites sites;

		assert_int_equal(probe_sites_find(elf, "absent", 0, &sites), -ENOENT);
		assert_int_equal(probe_sites_find(elf, "elsewhere", 0, &sites), -ENOENT);
		assert_int_equal(probe_sites_find(elf, "plain.entry", 0, &sites), -ENOEXEC);
		assert_int_equal(probe_sites_find(elf, "unprobeable", 0, &sites), -ENOEXEC);
		elf_file_free(elf);
	}
}

static void test_exits_of_compiled_code(void **state)
{
	static const char *const paths[] = {
		FIXTURE("compiled_x86_64"),
		FIXTURE("compiled_x86_64_stripped"),
		FIXTURE("compiled_aarch64"),
		FIXTURE("compiled_aarch64_stripped"),
	};
	static const struct {
		const char *function;
		bool complete, returns;
		const char *import;
	} cases[] = {
		{ "calls_helper", true, true, "" },
		{ "calls_exported", true, true, "" },
		{ "switches", true, true, "" },
		{ "calls_elsewhere", true, false, "elsewhere" },
		{ "calls_pointer", false, false, "" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		struct elf_file *elf = open_fixture(paths[i]);

		for (size_t j = 0; j < ARRAY_SIZE(cases); j++) {
			struct probe_sites sites = sites_of(elf, cases[j].function, 0x1);

			if (sites.exits_complete != cases[j].complete ||
			    (sites.exit_count > 0) != cases[j].returns ||
			    strcmp(sites.import_count ? sites.imports[0] : "", cases[j].import) !=
				    0)
				fail_msg("%s in %s: %zu exits, complete %d", cases[j].function,
					 paths[i], sites.exit_count, sites.exits_complete);
		}
		elf_file_free(elf);
	}
}

static void test_exits_of_what_is_jumped_to(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(assembled); i++) {
		struct elf_file *elf = open_fixture(assembled[i]);
		struct elf_symbol symbols[2];
		struct probe_sites sites;

		assert_int_equal(elf_file_exports(elf, "elsewhere", symbols, 2), 0);
		assert_int_equal(elf_file_exports(elf, "helper", symbols, 2), 0);
		assert_int_equal(elf_file_exports(elf, "tail_foreign", symbols, 2), 1);
		assert_int_equal(probe_sites_find_exits(elf, symbols, &sites), 0);
		assert_int_equal(sites.exit_count, 1);
		assert_int_equal(sites.exits[0], symbol_offset(elf, "tail_foreign.exit0"));
		assert_int_equal(sites.import_count, 1);
		assert_string_equal(sites.imports[0], "elsewhere");
		elf_file_free(elf);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_x86_64_sites_are_at_the_marks),
		cmocka_unit_test(test_aarch64_sites_are_at_the_marks),
		cmocka_unit_test(test_only_wanted_arguments_hold_the_entry_back),
		cmocka_unit_test(test_too_many_exits_are_incomplete),
		cmocka_unit_test(test_what_cannot_be_probed_is_an_error),
		cmocka_unit_test(test_exits_of_compiled_code),
		cmocka_unit_test(test_exits_of_what_is_jumped_to),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
