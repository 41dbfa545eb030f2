#include "user/process/elf_file.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "analysis/support/map.h"
#include "tests/record/elf_fixtures.h"
#include "user/probes/sites.h"

#define DAMAGE_ROUNDS 500
#define DAMAGED_BYTES 24

/* A copy of a fixture that a test may spoil. */
struct copy {
	int fd;
	off_t size;
	char path[32];
};

static struct copy copy_of(const char *path)
{
	struct copy copy = { .fd = memfd_create("fixture", MFD_CLOEXEC) };
	int original = open(path, O_RDONLY | O_CLOEXEC);

	copy.size = sendfile(copy.fd, original, NULL, INT32_MAX);
	assert_true(copy.size > 0);
	close(original);
	snprintf(copy.path, sizeof(copy.path), "/proc/%d/fd/%d", getpid(), copy.fd);
	return copy;
}

static void test_symbols_by_name(void **state)
{
	struct elf_file *elf = open_fixture(FIXTURE("compiled_aarch64"));
	struct elf_symbol symbol;
	int value = 0;

	(void)state;
	assert_int_equal(elf_file_symbol(elf, "initialised", &symbol), 0);
	assert_false(symbol.is_function);
	assert_int_equal(symbol.size, sizeof(value));
	assert_int_equal(elf_file_read(elf, symbol.address, &value, sizeof(value)), 0);
	assert_int_equal(value, 7);

	assert_int_equal(elf_file_symbol(elf, "zeroed", &symbol), 0);
	assert_int_equal(symbol.file_offset, 0);
	assert_int_equal(elf_file_symbol(elf, "private_helper", &symbol), 0);
	assert_true(symbol.is_function);
	assert_int_equal(elf_file_symbol(elf, "elsewhere", &symbol), -ENOENT);
	assert_int_equal(elf_file_symbol(elf, "calls", &symbol), -ENOENT);
	elf_file_free(elf);
}

static void test_functions_by_offset(void **state)
{
	struct elf_file *full = open_fixture(FIXTURE("sites_x86_64"));
	struct elf_file *stripped = open_fixture(FIXTURE("sites_x86_64_stripped"));
	const char *in_helper = "tail_local.exit0";

	(void)state;
	assert_string_equal(elf_file_function_at(full, symbol_offset(full, in_helper)), "helper");
	assert_null(elf_file_function_at(stripped, symbol_offset(stripped, in_helper)));
	assert_string_equal(elf_file_function_at(stripped, symbol_offset(stripped, "plain.exit1")),
			    "plain");
	assert_null(elf_file_function_at(full, 0));
	assert_null(elf_file_function_at(full, UINT64_MAX));
	elf_file_free(full);
	elf_file_free(stripped);
}

static void test_other_files_are_refused(void **state)
{
	static const struct {
		const char *path;
		int err;
	} cases[] = {
		{ SOURCE_DIR "/CMakeLists.txt", -ENOEXEC },
		{ SOURCE_DIR, -ENOEXEC },
		{ "/dev/null", -ENOEXEC },
		{ SOURCE_DIR "/absent", -ENOENT },
	};
	struct elf_file *elf;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		int err = elf_file_open(cases[i].path, &elf);

		if (err != cases[i].err)
			fail_msg("%s: error %d", cases[i].path, err);
	}
}

static void test_other_machines_get_no_probes(void **state)
{
	struct copy copy = copy_of(FIXTURE("sites_x86_64"));
	const Elf64_Half machine = EM_RISCV;
	struct probe_sites sites;
	struct elf_file *elf;

	(void)state;
	assert_true(pwrite(copy.fd, &machine, sizeof(machine), offsetof(Elf64_Ehdr, e_machine)) >
		    0);
	elf = open_fixture(copy.path);
	assert_int_equal(probe_sites_find(elf, "plain", 0, &sites), -ENOEXEC);
	elf_file_free(elf);
	close(copy.fd);
}

static void test_truncation_while_open_is_survived(void **state)
{
	struct copy copy = copy_of(FIXTURE("sites_x86_64"));
	struct elf_file *elf = open_fixture(copy.path);
	uint64_t offset = symbol_offset(elf, "plain");
	struct probe_sites sites;

	(void)state;
	assert_int_equal(ftruncate(copy.fd, 0), 0);
	/* This drops what was cached. */
	assert_null(elf_file_function_at(elf, offset));
	assert_int_equal(probe_sites_find(elf, "plain", 0, &sites), -ENOENT);
	elf_file_free(elf);
	close(copy.fd);
}

/* Returns how many functions still got sites, all of which must lie inside the file. */
static size_t probe_spoilt(const struct copy *copy)
{
	static const char *const functions[] = { "split", "tail_local", "tail_plt", "jump_table" };
	struct elf_file *elf;
	size_t found = 0;

	if (elf_file_open(copy->path, &elf))
		return 0;
	for (size_t i = 0; i < ARRAY_SIZE(functions); i++) {
		struct probe_sites sites;

		if (probe_sites_find(elf, functions[i], 0x3, &sites))
			continue;
		found++;
		elf_file_function_at(elf, sites.entry);
		assert_in_range(sites.entry, 0, copy->size - 1);
		for (size_t j = 0; j < sites.exit_count; j++)
			assert_in_range(sites.exits[j], 0, copy->size - 1);
	}
	elf_file_free(elf);
	return found;
}

static void test_truncated_files_get_no_probes(void **state)
{
	struct copy copy = copy_of(FIXTURE("sites_aarch64"));

	(void)state;
	for (copy.size /= 2; copy.size >= 0; copy.size -= 7) {
		assert_int_equal(ftruncate(copy.fd, copy.size), 0);
		assert_int_equal(probe_spoilt(&copy), 0);
	}
	close(copy.fd);
}

static void test_damaged_files_are_survived(void **state)
{
	uint64_t noise = 0;
	size_t found = 0;

	(void)state;
	for (int round = 0; round < DAMAGE_ROUNDS; round++) {
		struct copy copy = copy_of(round % 2 ? FIXTURE("sites_x86_64_stripped")
						     : FIXTURE("sites_aarch64_stripped"));

		for (int i = 0; i < DAMAGED_BYTES; i++) {
			noise = hash_mix(noise, round);
			assert_int_equal(pwrite(copy.fd, &noise, 1, (noise >> 8) % copy.size), 1);
		}
		found += probe_spoilt(&copy);
		close(copy.fd);
	}
	/* Otherwise the damage would be too heavy to reach the decoders. */
	assert_true(found > DAMAGE_ROUNDS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_symbols_by_name),
		cmocka_unit_test(test_functions_by_offset),
		cmocka_unit_test(test_other_files_are_refused),
		cmocka_unit_test(test_other_machines_get_no_probes),
		cmocka_unit_test(test_truncation_while_open_is_survived),
		cmocka_unit_test(test_truncated_files_get_no_probes),
		cmocka_unit_test(test_damaged_files_are_survived),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
