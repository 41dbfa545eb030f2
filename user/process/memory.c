#include "user/process/memory.h"

#include <errno.h>
#include <string.h>
#include <sys/uio.h>

#include "user/process/proc_files.h"
#include "user/process/proxy.h"

#define SMALLEST_PAGE 4096
#define NAME_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

struct request {
	pid_t pid;
	memory_inspector *inspect;
	uint64_t input[INSPECTION_INPUT_SIZE / sizeof(uint64_t)];
};

/* Unlike /proc/PID/mem, this never reaches a device's memory through a stray pointer. */
int memory_read_in_proxy(void *pid, uint64_t address, void *out, size_t size)
{
	struct iovec local = { out, size };
	struct iovec remote = { (void *)address, size }; // NOLINT(*-int-to-ptr)
	ssize_t got = process_vm_readv(*(const pid_t *)pid, &local, 1, &remote, 1, 0);

	if (got < 0 && errno == ESRCH)
		got = process_vm_readv(process_proc_id(*(const pid_t *)pid), &local, 1, &remote, 1,
				       0);
	return got < 0 ? -errno : (size_t)got == size ? 0 : -EFAULT;
}

static ssize_t run_inspection(const struct proxy_arguments *arguments)
{
	struct request request = *(const struct request *)arguments->input;

	return request.inspect(&(struct memory){ memory_read_in_proxy, &request.pid },
			       request.input, arguments->output, arguments->output_size);
}

ssize_t memory_inspect(pid_t pid, memory_inspector *inspect, const void *input, size_t input_size,
		       void *output, size_t room)
{
	struct request request = { pid, inspect, { 0 } };

	if (input_size > sizeof(request.input))
		return -E2BIG;
	memcpy(request.input, input, input_size);
	return proxy_call(&(struct proxy_call){
		.run = run_inspection,
		.input = &request,
		.input_size = sizeof(request),
		.output = output,
		.output_size = room,
		.resource = { RESOURCE_MEMORY, pid, NULL },
	});
}

static ssize_t copy_bytes(const struct memory *memory, const void *address, void *out, size_t size)
{
	return memory_read(memory, *(const uint64_t *)address, out, size) ?: (ssize_t)size;
}

int memory_read_process(void *pid, uint64_t address, void *out, size_t size)
{
	for (size_t done = 0; done < size; done += PROXY_OUTPUT_SIZE) {
		ssize_t got = memory_inspect(
			*(const pid_t *)pid, copy_bytes, &(uint64_t){ address + done },
			sizeof(address), (char *)out + done, MIN(size - done, PROXY_OUTPUT_SIZE));

		if (got < 0)
			return (int)got;
	}
	return 0;
}

/* A text may end just before a page that is not mapped. */
void memory_text(const struct memory *memory, uint64_t address, char *out, size_t size)
{
	size_t first = MIN(size - 1, SMALLEST_PAGE - address % SMALLEST_PAGE);

	out[--size] = '\0';
	if (memory_read(memory, address, out, first) ||
	    (first < size && !memchr(out, '\0', first) &&
	     memory_read(memory, address + first, out + first, size - first)))
		out[0] = '\0';
}

bool memory_identifier(const struct memory *memory, uint64_t address, char *out, size_t size)
{
	memory_text(memory, address, out, size);
	if (out[strspn(out, NAME_CHARACTERS)])
		out[0] = '\0';
	return out[0];
}

void memory_class_name(const struct memory *memory, uint64_t object, char *out, size_t size)
{
	uint64_t type_info = memory_word(memory, memory_word(memory, object) - sizeof(uint64_t));

	memory_text(memory, memory_word(memory, type_info + sizeof(uint64_t)), out, size);
}
