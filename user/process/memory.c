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
	uint64_t address;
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

static ssize_t run_read(const struct proxy_arguments *arguments)
{
	struct request request = *(const struct request *)arguments->input;

	return memory_read_in_proxy(&request.pid, request.address, arguments->output,
				    arguments->output_size)
		       ?: (ssize_t)arguments->output_size;
}

int memory_read_process(void *pid, uint64_t address, void *out, size_t size)
{
	for (size_t done = 0; done < size; done += PROXY_OUTPUT_SIZE) {
		struct request request = { *(const pid_t *)pid, address + done };
		ssize_t got = proxy_call(&(struct proxy_call){
			.run = run_read,
			.input = &request,
			.input_size = sizeof(request),
			.output = (char *)out + done,
			.output_size = MIN(size - done, PROXY_OUTPUT_SIZE),
			.resource = { RESOURCE_MEMORY, request.pid, NULL },
		});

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
