/*
 * Which system call a thread is in, from the registers that the kernel saved on its way in. That
 * works with no system call tracepoint, and those slow every process on the host.
 */
#pragma once

#include "bpf/stack_copy.bpf.h"

#if defined(__TARGET_ARCH_x86)
#define SYSCALL_NUMBER_AT offsetof(struct registers, orig_ax)
#define MODE_AT offsetof(struct registers, cs)
#define IS_USER_MODE(cs) ((__u16)(cs) == 0x33)
#else
/* After the registers come pstate, orig_x0 and syscallno. */
#define MODE_AT sizeof(struct registers)
#define SYSCALL_NUMBER_AT (MODE_AT + 2 * sizeof(__u64))
#define IS_USER_MODE(pstate) (!((pstate)&0x1f))
#endif

INLINE void read_syscall_arguments(__u64 *arguments, __u64 regs)
{
#if defined(__TARGET_ARCH_x86)
	__u64 reversed[3];

	read_kernel(reversed, sizeof(reversed), regs + offsetof(struct registers, dx));
	arguments[0] = reversed[2];
	arguments[1] = reversed[1];
	arguments[2] = reversed[0];
#else
	read_kernel(arguments, 3 * sizeof(*arguments), regs);
#endif
}

INLINE __u64 read_kernel_word(__u64 address)
{
	__u64 word;

	read_kernel(&word, sizeof(word), address);
	return word;
}

/* Whether the tracepoints saw its last call begin, and will see it end. */
INLINE bool is_traced(const struct thread_state *thread, const struct probe_config *settings)
{
	return thread->syscall_ns >= settings->syscalls_since_ns;
}

INLINE void take_syscall(struct thread_state *thread, const struct probe_config *settings,
			 __u64 number)
{
	__u8 class = settings->syscall_classes[number & (SYSCALL_NUMBERS - 1)];
	__u64 arguments[3];

	read_syscall_arguments(arguments, thread->registers);
	if (waits_on_nothing(class, arguments)) {
		class = SYSCALL_SLEEP;
	} else if (class == SYSCALL_POLL) {
		__u32 fd = NO_FD;

		thread->polled_address = arguments[0];
		thread->polled_fd =
			copies_stacks() || read_memory(&fd, sizeof(fd), arguments[0]) ? NO_FD : fd;
		arguments[0] = thread->polled_fd;
	}
	thread->syscall = class;
	__builtin_memcpy(thread->syscall_arguments, arguments, sizeof(arguments));
}

/* For the current thread. A fault or an interrupt leaves a negative number. */
INLINE void take_saved_syscall(struct thread_state *thread, const struct probe_config *settings)
{
	__u32 number = read_kernel_word(thread->registers + SYSCALL_NUMBER_AT);

	thread->syscall_ns = 0;
	thread->syscall = thread->registers ? SYSCALL_NONE : SYSCALL_UNSEEN;
	if (thread->registers && number < SYSCALL_NUMBERS)
		take_syscall(thread, settings, number);
}

/*
 * For a thread that no system call tracepoint has seen. A classic tracepoint's record begins with a
 * pointer to the kernel's own registers, whose stack pointer leads to the end of the stack.
 */
INLINE void locate_registers(void *ctx, struct thread_state *thread,
			     const struct probe_config *settings)
{
	__u64 at = read_kernel_word(read_kernel_word((__u64)ctx) + offsetof(struct registers, sp));

	at = (at & ~KERNEL_STACK_MASK) | settings->registers_at;
	if ((__s64)read_kernel_word(at + offsetof(struct registers, ip)) > 0 &&
	    IS_USER_MODE(read_kernel_word(at + MODE_AT)))
		thread->registers = at;
}
