#include "user/python/memory.h"

#include <errno.h>
#include <sys/uio.h>

#include "user/process/proc_files.h"
#include "user/process/proxy.h"

struct request {
	pid_t pid;
	uint64_t address;
};

/* Unlike /proc/PID/mem, this never reaches a device's memory through a stray pointer. */
static ssize_t run_read(const struct proxy_arguments *arguments)
{
	const struct request *request = arguments->input;
	struct iovec local = { arguments->output, arguments->output_size };
	struct iovec remote = { (void *)request->address, local.iov_len }; // NOLINT(*-int-to-ptr)
	ssize_t got = process_vm_readv(request->pid, &local, 1, &remote, 1, 0);

	if (got < 0 && errno == ESRCH)
		got = process_vm_readv(process_proc_id(request->pid), &local, 1, &remote, 1, 0);
	return got < 0 ? -errno : (size_t)got == local.iov_len ? got : -EFAULT;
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
