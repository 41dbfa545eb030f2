/*
 * To place or remove a uprobe, the kernel locks the address space of each process that maps the
 * file, and holds back every fork on the host meanwhile. A process that is stuck on a hung mount
 * may be holding its own lock, so this looks first, at those that we know to map the file.
 */
#pragma once

#include <sys/types.h>

#include "user/probes/async_close.h"

/* Notes that a process gets probes in a file. Returns 0, -ENOMEM, or -ETIMEDOUT: not now. */
int address_locks_admit(pid_t pid, uint64_t file_identity);
/* As async_close(), for uprobes. If they cannot go yet, a child process waits to do it. */
void address_locks_close(pid_t pid, fd_list *fds);
/* When it has no probes left. */
void address_locks_forget(pid_t pid);
