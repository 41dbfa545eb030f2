#include "user/process/environment.h"

#include <stdio.h>
#include <unistd.h>

#include "analysis/support/text.h"
#include "user/process/elf_file.h"
#include "user/process/memory.h"
#include "user/process/proc_files.h"

/* Kubernetes sets several variables for each service of a namespace. */
#define MAX_VARIABLES 16384
#define ENTRY_SIZE 1088
#define NAMES_SIZE 2048
#define FOUND_SIZE 32768
#define SMALLEST_PAGE 4096

static uint64_t locate_in(const struct maps *maps, const struct mapping *code)
{
	struct elf_symbol symbol;
	struct elf_file *elf;
	uint64_t address = 0, bias;

	if (elf_file_open_mapped(maps, code, &elf))
		return 0;
	if ((!elf_file_symbol(elf, "__environ", &symbol) ||
	     !elf_file_symbol(elf, "environ", &symbol)) &&
	    !elf_file_load_bias(elf, code, &bias))
		address = symbol.address + bias;
	elf_file_free(elf);
	return address;
}

uint64_t environment_locate(const struct maps *maps)
{
	char link[MAPPING_PATH_SIZE], program[PATH_MAX] = "";
	const struct mapping *own = NULL, *library = NULL;
	uint64_t address;

	snprintf(link, sizeof(link), "/proc/%d/exe", maps->thread);
	if (readlink(link, program, sizeof(program) - 1) < 0)
		return 0;
	VEC_FOR(mapping, maps->mappings) {
		const char *name = basename(mapping->path);

		if (!own && text_starts_with(program, mapping->path))
			own = mapping;
		if (!library &&
		    (mapping_is(mapping, "libc.so") || text_starts_with(name, "libc-2.") ||
		     text_starts_with(name, "ld-musl-")))
			library = mapping;
	}
	/* A program that uses the variable itself has a copy, which the library then uses too. */
	address = own ? locate_in(maps, own) : 0;
	return address || !library ? address : locate_in(maps, library);
}

struct request {
	pid_t pid;
	uint64_t environ_at;
	char names[NAMES_SIZE]; /* each between two "=" */
};

/* A text may end just before a page that is not mapped. */
static bool read_entry(pid_t *pid, uint64_t address, char out[ENTRY_SIZE])
{
	size_t first = MIN(ENTRY_SIZE, SMALLEST_PAGE - address % SMALLEST_PAGE);

	if (memory_read_in_proxy(pid, address, out, first))
		return false;
	return memchr(out, '\0', first) ||
	       (first < ENTRY_SIZE &&
		!memory_read_in_proxy(pid, address + first, out + first, ENTRY_SIZE - first) &&
		memchr(out, '\0', ENTRY_SIZE));
}

/* Gives the wanted entries, each with its NUL. No other leaves the proxy. */
static ssize_t run_read(const struct proxy_arguments *arguments)
{
	struct request request = *(const struct request *)arguments->input;
	uint64_t table, entry_at;
	size_t used = 0;

	if (memory_read_in_proxy(&request.pid, request.environ_at, &table, sizeof(table)) || !table)
		return -EFAULT;
	for (size_t i = 0; i < MAX_VARIABLES; i++) {
		char entry[1 + ENTRY_SIZE] = "=";
		size_t size, name_size;

		/* setenv may have moved the table meanwhile. */
		if (memory_read_in_proxy(&request.pid, table + i * sizeof(entry_at), &entry_at,
					 sizeof(entry_at)))
			return -EFAULT;
		if (!entry_at)
			break;
		if (!read_entry(&request.pid, entry_at, entry + 1))
			continue;
		size = strlen(entry + 1) + 1;
		name_size = strcspn(entry + 1, "=");
		if (name_size + 1 == size || used + size > arguments->output_size ||
		    !memmem(request.names, strlen(request.names), entry, name_size + 2))
			continue;
		memcpy((char *)arguments->output + used, entry + 1, size);
		used += size;
	}
	return (ssize_t)used;
}

int environment_read(pid_t pid, uint64_t environ_at, const char *const *names,
		     int (*found)(void *context, const char *name, const char *value),
		     void *context)
{
	struct request request = { pid, environ_at, "=" };
	char entries[FOUND_SIZE];
	ssize_t size = -EFAULT;
	int err = 0;

	for (const char *const *name = names; *name; name++) {
		size_t used = strlen(request.names);

		snprintf(request.names + used, sizeof(request.names) - used, "%s=", *name);
	}
	if (environ_at)
		size = proxy_call(&(struct proxy_call){
			.run = run_read,
			.input = &request,
			.input_size = sizeof(request),
			.output = entries,
			.output_size = sizeof(entries),
			.resource = { RESOURCE_MEMORY, pid, NULL },
		});
	if (size < 0)
		return process_variables(pid, names, found, context);
	for (char *rest = entries; !err && rest < entries + size; rest += strlen(rest) + 1) {
		const char *name = strsep(&rest, "=");

		if (!rest)
			break;
		err = found(context, name, rest);
	}
	return err;
}
