#include "user/process/symbolizer.h"

#include <pthread.h>

#include "hal/live/clock.h"
#include "user/process/elf_file.h"
#include "user/process/kernel_symbols.h"
#include "user/process/maps.h"
#include "user/process/proc_files.h"

/* Generated code and broken stacks miss for ever, and reading maps takes the job's mmap lock. */
#define REREAD_INTERVAL_NS (500 * NS_PER_MS)

struct process {
	struct maps maps;
	uint64_t reread_at_ns;
	uint64_t stalled_device, retry_at_ns; /* not to be tried for each sample */
	bool is_stale;
};

struct file {
	uint64_t device, inode;
	struct elf_file *elf; /* NULL: it is not ELF */
	struct unwind_table *unwind_table;
	bool has_tried_table;
};

struct symbolizer {
	VEC(struct process) processes;
	VEC(struct file) files; /* only those that an address fell in */
	struct kernel_symbols kernel;
	bool kernel_asked, has_reader;
	pthread_t reader; /* owns `kernel` until it is joined */
};

struct symbolizer *symbolizer_new(void)
{
	return calloc(1, sizeof(struct symbolizer));
}

/* On failure the table stays empty, as it does where addresses are hidden. */
static void *read_kernel(void *table)
{
	kernel_symbols_read("/proc/kallsyms", table);
	return NULL;
}

void symbolizer_prepare_kernel(struct symbolizer *symbolizer)
{
	if (symbolizer->kernel_asked)
		return;
	symbolizer->kernel_asked = true;
	symbolizer->has_reader =
		!pthread_create(&symbolizer->reader, NULL, read_kernel, &symbolizer->kernel);
	if (!symbolizer->has_reader)
		read_kernel(&symbolizer->kernel);
}

static void await_kernel(struct symbolizer *symbolizer)
{
	if (symbolizer->has_reader)
		pthread_join(symbolizer->reader, NULL);
	symbolizer->has_reader = false;
}

static void close_file(const struct file *file)
{
	elf_file_free(file->elf);
	unwind_table_free(file->unwind_table);
}

void symbolizer_free(struct symbolizer *symbolizer)
{
	if (!symbolizer)
		return;
	VEC_FOR(process, symbolizer->processes)
		maps_free(&process->maps);
	VEC_FOR(file, symbolizer->files)
		close_file(file);
	VEC_FREE(symbolizer->processes);
	VEC_FREE(symbolizer->files);
	await_kernel(symbolizer);
	kernel_symbols_free(&symbolizer->kernel);
	free(symbolizer);
}

static struct process *find_process(struct symbolizer *symbolizer, pid_t pid)
{
	VEC_FOR(process, symbolizer->processes) {
		if (process->maps.pid == pid)
			return process;
	}
	return NULL;
}

static bool is_of_file(const struct mapping *mapping, const struct file *file)
{
	return mapping->inode == file->inode && mapping->device == file->device;
}

static bool is_mapped(const struct symbolizer *symbolizer, const struct file *file)
{
	VEC_FOR(process, symbolizer->processes) {
		VEC_FOR(mapping, process->maps.mappings) {
			if (is_of_file(mapping, file))
				return true;
		}
	}
	return false;
}

static void close_unmapped(struct symbolizer *symbolizer)
{
	size_t kept = 0;

	VEC_FOR(file, symbolizer->files) {
		if (is_mapped(symbolizer, file))
			symbolizer->files.items[kept++] = *file;
		else
			close_file(file);
	}
	symbolizer->files.count = kept;
}

static void reread_if_due(struct symbolizer *symbolizer, struct process *process)
{
	uint64_t now_ns = monotonic_ns();
	struct maps fresh;

	if (!process->is_stale && now_ns < process->reread_at_ns)
		return;
	process->reread_at_ns = now_ns + REREAD_INTERVAL_NS;
	/* The last samples of a process arrive after it has gone, so keep what still holds. */
	if ((maps_read(process->maps.pid, &fresh) || !fresh.mappings.count) && !process->is_stale)
		return;
	maps_free(&process->maps);
	process->maps = fresh;
	process->is_stale = false;
	close_unmapped(symbolizer);
}

/* NULL unless it is ELF. It holds until the next call. */
static struct file *file_of(struct symbolizer *symbolizer, struct process *process,
			    const struct mapping *mapping)
{
	struct file opened = { .device = mapping->device, .inode = mapping->inode };
	uint64_t now_ns;
	int err;

	VEC_FOR(file, symbolizer->files) {
		if (!is_of_file(mapping, file))
			continue;
		if (!file->elf || !elf_file_has_stalled(file->elf))
			return file->elf ? file : NULL;
		/* Its index may have holes. */
		close_file(file);
		*file = symbolizer->files.items[--symbolizer->files.count];
		break;
	}
	now_ns = monotonic_ns();
	if (opened.device == process->stalled_device && now_ns < process->retry_at_ns)
		return NULL;
	err = elf_file_open_mapped(&process->maps, mapping, &opened.elf);
	if (err == -ENOENT) {
		/* The thread through which the maps were read may have exited. */
		process->maps.thread = process_proc_id(process->maps.pid);
		err = elf_file_open_mapped(&process->maps, mapping, &opened.elf);
	}
	if (err == -ETIMEDOUT) {
		process->stalled_device = opened.device;
		process->retry_at_ns = now_ns + REREAD_INTERVAL_NS;
	}
	/* Other failures are not the file's, and another process may still lead to it. */
	if ((err && err != -ENOEXEC) || VEC_PUSH(symbolizer->files, opened)) {
		elf_file_free(opened.elf);
		return NULL;
	}
	return opened.elf ? VEC_LAST(symbolizer->files) : NULL;
}

struct place {
	const struct mapping *mapping; /* NULL outside any file */
	struct file *file;
	uint64_t offset;
};

static struct place locate(struct symbolizer *symbolizer, pid_t pid, uint64_t address)
{
	struct process *process = find_process(symbolizer, pid);
	const struct mapping *mapping;

	if (!process) {
		if (VEC_PUSH(symbolizer->processes, (struct process){ .maps.pid = pid }))
			return (struct place){ 0 };
		process = &symbolizer->processes.items[symbolizer->processes.count - 1];
	}
	if (process->is_stale || !maps_at(&process->maps, address))
		reread_if_due(symbolizer, process);
	mapping = maps_at(&process->maps, address);
	if (!mapping)
		return (struct place){ 0 };
	return (struct place){ mapping, file_of(symbolizer, process, mapping),
			       address - mapping->start + mapping->file_offset };
}

void symbolizer_user(struct symbolizer *symbolizer, pid_t pid, uint64_t address,
		     const char **function, const char **library)
{
	struct place place = locate(symbolizer, pid, address);

	*library = place.mapping ? basename(place.mapping->path) : NULL;
	*function = place.file ? elf_file_function_at(place.file->elf, place.offset) : NULL;
}

size_t symbolizer_unwind(struct symbolizer *symbolizer, pid_t pid, struct native_stack *stack,
			 uint64_t *out, size_t room)
{
	size_t count = 0;

	while (count < room) {
		/* A call may be its function's last instruction. */
		uint64_t address = stack->registers[UNWIND_PC] - (count > 0);
		struct place place = locate(symbolizer, pid, address);
		struct file *file = place.file;

		if (!file)
			break;
		out[count++] = address;
		if (!file->has_tried_table)
			file->unwind_table = unwind_table_read(file->elf);
		file->has_tried_table = true;
		if (!file->unwind_table ||
		    !unwind_step(file->unwind_table, elf_file_address_of(file->elf, place.offset),
				 stack))
			break;
	}
	return count;
}

const char *symbolizer_kernel(struct symbolizer *symbolizer, uint64_t address)
{
	symbolizer_prepare_kernel(symbolizer);
	await_kernel(symbolizer);
	return kernel_symbols_at(&symbolizer->kernel, address);
}

void symbolizer_remap(struct symbolizer *symbolizer, pid_t pid)
{
	struct process *process = find_process(symbolizer, pid);

	if (process)
		process->is_stale = true;
}

void symbolizer_forget(struct symbolizer *symbolizer, pid_t pid)
{
	struct process *process = find_process(symbolizer, pid);

	if (!process)
		return;
	maps_free(&process->maps);
	*process = symbolizer->processes.items[--symbolizer->processes.count];
	close_unmapped(symbolizer);
}
