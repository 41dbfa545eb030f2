#include "user/process/symbolizer.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "tests/record/elf_fixtures.h"
#include "user/process/kernel_symbols.h"
#include "user/process/maps.h"

#define MAPPED_BYTES (64U << 10)
#define NO_SUCH_PID INT32_MAX

static void need_root(void)
{
	if (geteuid()) {
		print_message("opening /proc/PID/map_files needs root\n");
		skip();
	}
}

/* Maps a copy of a fixture that has no name on disk, and gives the address of a function in it. */
static char *map_deleted_library(const char *function, uint64_t *address)
{
	int original = open(FIXTURE("sites_x86_64"), O_RDONLY | O_CLOEXEC);
	struct elf_file *elf = open_fixture(FIXTURE("sites_x86_64"));
	int fd = memfd_create("lib gone.so", MFD_CLOEXEC);
	char *start;

	assert_true(sendfile(fd, original, NULL, MAPPED_BYTES) > 0);
	start = mmap(NULL, MAPPED_BYTES, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
	assert_ptr_not_equal(start, MAP_FAILED);
	*address = (uintptr_t)start + symbol_offset(elf, function);
	elf_file_free(elf);
	close(original);
	close(fd);
	return start;
}

static void test_maps_hold_only_executable_files(void **state)
{
	uint64_t address;
	char *start = map_deleted_library("plain", &address);
	const struct mapping *mapping;
	struct maps maps;

	(void)state;
	assert_int_equal(maps_read(getpid(), &maps), 0);
	mapping = maps_at(&maps, address);
	assert_non_null(mapping);
	assert_string_equal(mapping->path, "/memfd:lib gone.so");
	assert_int_equal(mapping->start, (uintptr_t)start);
	assert_int_equal(mapping->end - mapping->start, MAPPED_BYTES);
	assert_ptr_not_equal(maps_at(&maps, mapping->end), mapping);
	assert_null(maps_at(&maps, (uintptr_t)&maps));
	maps_free(&maps);
	munmap(start, MAPPED_BYTES);
	assert_int_equal(maps_read(NO_SUCH_PID, &maps), -ESRCH);
}

static void test_library_names(void **state)
{
	static const struct {
		char *path;
		const char *library;
		bool matches;
	} cases[] = {
		{ "/a/libruntime.so", "libruntime.so", true },
		{ "/a/libruntime.so.9.1", "libruntime.so", true },
		{ "/a/libruntime.so", "/a/libruntime.so", true },
		{ "/a/libruntime.so", "/b/libruntime.so", false },
		{ "/a/libruntime.so.debug", "libruntime.so", false },
		{ "/a/libruntime_v100.so", "libruntime.so", false },
		{ "/a/notlibruntime.so", "libruntime.so", false },
		{ "/libruntime.so/other", "libruntime.so", false },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct mapping mapping = { .path = cases[i].path };

		if (mapping_is(&mapping, cases[i].library) != cases[i].matches)
			fail_msg("%s as %s", cases[i].path, cases[i].library);
	}
}

static void test_user_addresses(void **state)
{
	struct symbolizer *symbolizer;
	const char *function, *library;

	(void)state;
	need_root();
	symbolizer = symbolizer_new();
	symbolizer_user(symbolizer, getpid(), (uintptr_t)test_user_addresses + 1, &function,
			&library);
	assert_string_equal(function, __func__);
	assert_string_equal(library, "test_symbolizer");
	symbolizer_user(symbolizer, getpid(), (uintptr_t)&function, &function, &library);
	assert_true(!function && !library);
	symbolizer_user(symbolizer, NO_SUCH_PID, (uintptr_t)need_root, &function, &library);
	assert_true(!function && !library);
	symbolizer_free(symbolizer);
}

static void test_forgetting_shows_new_mappings(void **state)
{
	struct symbolizer *symbolizer;
	const char *function, *library;
	uint64_t address;
	char *start;

	(void)state;
	need_root();
	symbolizer = symbolizer_new();
	symbolizer_user(symbolizer, getpid(), (uintptr_t)need_root, &function, &library);
	start = map_deleted_library("split", &address);
	symbolizer_forget(symbolizer, getpid());
	symbolizer_user(symbolizer, getpid(), address, &function, &library);
	assert_string_equal(function, "split");

	munmap(start, MAPPED_BYTES);
	symbolizer_forget(symbolizer, getpid());
	symbolizer_user(symbolizer, getpid(), address, &function, &library);
	assert_null(library);
	symbolizer_free(symbolizer);
}

static void test_kernel_symbols(void **state)
{
	static const char listing[] = "0000000000000000 T hidden\n"
				      "ffffffff81000000 T first\n"
				      "ffffffffc0000000 t in_module\t[module]\n"
				      "ffffffff810000f0 T __pfx_second\n"
				      "ffffffff81000100 W second\n"
				      "nonsense\n"
				      "ffffffff82000000 D data\n"
				      "ffffffff83000000 T";
	static const struct {
		uint64_t address;
		const char *name;
	} cases[] = {
		{ 0x10, "(none)" },
		{ 0xffffffff81000000, "first" },
		{ 0xffffffff810000ff, "first" },
		{ 0xffffffff81000100, "second" },
		{ 0xffffffff82000000, "(none)" },
		{ 0xffffffff83000000, "(none)" },
		{ 0xffffffffc0000040, "in_module" },
	};
	int fd = memfd_create("kallsyms", MFD_CLOEXEC);
	struct kernel_symbols table;
	char path[32];

	(void)state;
	assert_true(dprintf(fd, "%s", listing) > 0);
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	assert_int_equal(kernel_symbols_read(path, &table), 0);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const char *name = kernel_symbols_at(&table, cases[i].address);

		assert_string_equal(name ? name : "(none)", cases[i].name);
	}
	kernel_symbols_free(&table);
	close(fd);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_maps_hold_only_executable_files),
		cmocka_unit_test(test_library_names),
		cmocka_unit_test(test_user_addresses),
		cmocka_unit_test(test_forgetting_shows_new_mappings),
		cmocka_unit_test(test_kernel_symbols),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
