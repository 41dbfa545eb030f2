/* What a job's files may cost the recorder. */
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/record/elf_fixtures.h"
#include "user/process/proc_files.h"
#include "user/process/symbolizer.h"
#include "user/python/build.h"

#define LEAST_SYMBOL_BYTES 1000
#define TABLES 8
#define TABLE_BYTES (40U << 20)

static ssize_t run_getpid(const struct proxy_arguments *arguments)
{
	(void)arguments;
	return getpid();
}

/* The proxy does all the reading. */
static pid_t proxy_pid(void)
{
	return (pid_t)proxy_call(&(struct proxy_call){ .run = run_getpid, .input = "" });
}

static uint64_t bytes_read(void)
{
	char text[512];

	assert_true(read_text_file(text, sizeof(text), "/proc/%d/io", proxy_pid()) > 0);
	return strtoull(text + strlen("rchar:"), NULL, 10);
}

static size_t count_descriptors(void)
{
	pid_list fds = { 0 };
	size_t count;

	assert_int_equal(list_numbers(&fds, "/proc/%d/fd", proxy_pid()), 0);
	count = fds.count;
	VEC_FREE(fds);
	return count;
}

static void test_tables_of_a_sparse_file_are_not_all_loaded(void **state)
{
	struct {
		Elf64_Ehdr header;
		Elf64_Phdr segment;
		Elf64_Shdr sections[1 + TABLES];
	} file = { .header = {
			   .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
					EV_CURRENT },
			   .e_version = EV_CURRENT,
			   .e_phoff = sizeof(Elf64_Ehdr),
			   .e_phnum = 1,
			   .e_shoff = sizeof(Elf64_Ehdr) + sizeof(Elf64_Phdr),
			   .e_shnum = 1 + TABLES,
		   } };
	int fd = memfd_create("sparse", MFD_CLOEXEC);
	struct elf_file *elf;
	struct elf_binding binding;
	uint64_t before;
	char path[32];

	(void)state;
	for (int i = 1; i <= TABLES; i++)
		file.sections[i] = (Elf64_Shdr){ .sh_type = SHT_RELA,
						 .sh_size = TABLE_BYTES / sizeof(Elf64_Rela) *
							    sizeof(Elf64_Rela) };
	assert_int_equal(write(fd, &file, sizeof(file)), sizeof(file));
	assert_int_equal(ftruncate(fd, TABLE_BYTES), 0);
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", getpid(), fd);
	elf = open_fixture(path);
	before = bytes_read();
	assert_int_equal(elf_file_slot_binding(elf, 1, &binding), -ENOENT);
	assert_in_range(bytes_read() - before, TABLE_BYTES, 3 * TABLE_BYTES);
	elf_file_free(elf);
	close(fd);
}

static void test_a_file_stays_open_for_as_long_as_it_is_mapped(void **state)
{
	int fd = open(FIXTURE("sites_x86_64"), O_RDONLY | O_CLOEXEC);
	char *library = mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);
	struct symbolizer *symbolizer;
	const char *function, *name;
	size_t descriptors;

	(void)state;
	close(fd);
	if (geteuid())
		skip();
	descriptors = count_descriptors();
	symbolizer = symbolizer_new();
	symbolizer_user(symbolizer, getpid(), (uintptr_t)bytes_read, &function, &name);
	symbolizer_user(symbolizer, getpid(), (uintptr_t)library, &function, &name);
	assert_int_equal(count_descriptors(), descriptors + 2);

	munmap(library, 1);
	symbolizer_remap(symbolizer, getpid());
	symbolizer_user(symbolizer, getpid(), (uintptr_t)library, &function, &name);
	assert_null(name);
	assert_int_equal(count_descriptors(), descriptors + 1);

	symbolizer_forget(symbolizer, getpid());
	assert_int_equal(count_descriptors(), descriptors);
	symbolizer_free(symbolizer);
}

static void test_a_program_is_searched_for_python_once(void **state)
{
	struct python_build build;
	uint64_t searched = 0, costs[2];

	(void)state;
	if (geteuid())
		skip();
	for (size_t i = 0; i < ARRAY_SIZE(costs); i++) {
		uint64_t before = bytes_read();

		assert_int_equal(python_build_find(getpid(), &searched, &build), -ENOENT);
		costs[i] = bytes_read() - before;
	}
	assert_true(costs[1] + LEAST_SYMBOL_BYTES < costs[0]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_tables_of_a_sparse_file_are_not_all_loaded),
		cmocka_unit_test(test_a_file_stays_open_for_as_long_as_it_is_mapped),
		cmocka_unit_test(test_a_program_is_searched_for_python_once),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
