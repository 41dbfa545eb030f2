#include "user/probes/syscall_classes.h"

#include <sys/syscall.h>

/* Newer than some C libraries, and the same on all architectures. */
#define CLONE3 435
#define OPENAT2 437
#define EPOLL_PWAIT2 441

/* clang-format off */
static const __u8 known[SYSCALL_NUMBERS] = {
	[SYS_read] = SYSCALL_READ, [SYS_readv] = SYSCALL_READ, [SYS_pread64] = SYSCALL_READ,
	[SYS_preadv] = SYSCALL_READ, [SYS_preadv2] = SYSCALL_READ, [SYS_recvfrom] = SYSCALL_READ,
	[SYS_recvmsg] = SYSCALL_READ, [SYS_recvmmsg] = SYSCALL_READ,

	[SYS_accept] = SYSCALL_ACCEPT, [SYS_accept4] = SYSCALL_ACCEPT, [SYS_connect] = SYSCALL_CONNECT,
	[SYS_clone] = SYSCALL_FORK, [CLONE3] = SYSCALL_FORK,

	[SYS_write] = SYSCALL_WRITE, [SYS_writev] = SYSCALL_WRITE, [SYS_pwrite64] = SYSCALL_WRITE,
	[SYS_pwritev] = SYSCALL_WRITE, [SYS_pwritev2] = SYSCALL_WRITE, [SYS_sendto] = SYSCALL_WRITE,
	[SYS_sendmsg] = SYSCALL_WRITE, [SYS_sendmmsg] = SYSCALL_WRITE,
	[SYS_sendfile] = SYSCALL_WRITE,

	[SYS_fsync] = SYSCALL_FILE, [SYS_fdatasync] = SYSCALL_FILE, [SYS_syncfs] = SYSCALL_FILE,
	[SYS_sync_file_range] = SYSCALL_FILE, [SYS_ftruncate] = SYSCALL_FILE,
	[SYS_fallocate] = SYSCALL_FILE, [SYS_flock] = SYSCALL_FILE, [SYS_fcntl] = SYSCALL_FILE,
	[SYS_fstat] = SYSCALL_FILE, [SYS_getdents64] = SYSCALL_FILE,
	[SYS_copy_file_range] = SYSCALL_FILE, [SYS_splice] = SYSCALL_FILE,

	[SYS_newfstatat] = SYSCALL_PATH, [SYS_statx] = SYSCALL_PATH, [SYS_faccessat] = SYSCALL_PATH,
	[SYS_unlinkat] = SYSCALL_PATH, [SYS_renameat] = SYSCALL_PATH, [SYS_renameat2] = SYSCALL_PATH,
	[SYS_mkdirat] = SYSCALL_PATH, [SYS_readlinkat] = SYSCALL_PATH, [SYS_sync] = SYSCALL_PATH,
	[SYS_msync] = SYSCALL_PATH, [SYS_truncate] = SYSCALL_PATH,

	[SYS_openat] = SYSCALL_OPEN, [OPENAT2] = SYSCALL_OPEN, [SYS_close] = SYSCALL_CLOSE,
	[SYS_ppoll] = SYSCALL_POLL, [SYS_pselect6] = SYSCALL_SELECT,
	[SYS_epoll_pwait] = SYSCALL_EPOLL, [EPOLL_PWAIT2] = SYSCALL_EPOLL,
	[SYS_nanosleep] = SYSCALL_SLEEP, [SYS_clock_nanosleep] = SYSCALL_SLEEP,
	[SYS_futex] = SYSCALL_FUTEX, [SYS_sched_yield] = SYSCALL_YIELD, [SYS_ioctl] = SYSCALL_IOCTL,
	[SYS_wait4] = SYSCALL_WAIT_CHILD, [SYS_waitid] = SYSCALL_WAIT_CHILD,

	[SYS_mmap] = SYSCALL_MMAP, [SYS_munmap] = SYSCALL_MEMORY, [SYS_mremap] = SYSCALL_MEMORY,
	[SYS_mprotect] = SYSCALL_MEMORY, [SYS_madvise] = SYSCALL_MEMORY, [SYS_brk] = SYSCALL_MEMORY,
	[SYS_mlock] = SYSCALL_MEMORY,

#ifdef __x86_64__
	[SYS_fork] = SYSCALL_FORK, [SYS_vfork] = SYSCALL_FORK,
	[SYS_poll] = SYSCALL_POLL, [SYS_select] = SYSCALL_SELECT, [SYS_epoll_wait] = SYSCALL_EPOLL,
	[SYS_open] = SYSCALL_PATH, [SYS_stat] = SYSCALL_PATH, [SYS_lstat] = SYSCALL_PATH,
	[SYS_access] = SYSCALL_PATH, [SYS_unlink] = SYSCALL_PATH, [SYS_rename] = SYSCALL_PATH,
	[SYS_mkdir] = SYSCALL_PATH, [SYS_rmdir] = SYSCALL_PATH, [SYS_readlink] = SYSCALL_PATH,
#endif
};
/* clang-format on */

void syscall_classes_fill(__u8 classes[SYSCALL_NUMBERS])
{
	for (int number = 0; number < SYSCALL_NUMBERS; number++)
		classes[number] = known[number] ? known[number] : SYSCALL_OTHER;
}
