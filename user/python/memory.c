#include "user/python/memory.h"

#include <errno.h>
#include <sys/uio.h>

/* Unlike /proc/PID/mem, this never reaches a device's memory through a stray pointer. */
int memory_read_process(void *pid, uint64_t address, void *out, size_t size)
{
	struct iovec local = { out, size };
	struct iovec remote = { (void *)address, size }; // NOLINT(*-int-to-ptr)
	ssize_t got = process_vm_readv(*(const pid_t *)pid, &local, 1, &remote, 1, 0);

	return got < 0 ? -errno : (size_t)got == size ? 0 : -EFAULT;
}
