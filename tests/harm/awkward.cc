// Does to a probed job what kills one under uretprobes: it throws through probed calls, switches
// stacks inside them, and runs under a seccomp filter that allows no unknown system call.
#include <cstddef>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdexcept>
#include <sys/prctl.h>
#include <ucontext.h>

namespace
{
ucontext_t caller, callee;
}

extern "C" {

__attribute__((noinline)) int probed(int how)
{
	if (how == 1)
		throw std::runtime_error("through the probe");
	if (how == 2)
		swapcontext(&callee, &caller);
	return how;
}

// Returns 1 if the exception arrived.
int throw_through()
{
	try {
		probed(1);
	} catch (const std::runtime_error &) {
		return 1;
	}
	return 0;
}

void switch_inside()
{
	static char stack[1 << 16];

	getcontext(&callee);
	callee.uc_stack = { stack, 0, sizeof(stack) };
	callee.uc_link = &caller;
	makecontext(
		&callee, [] { probed(2); }, 0);
	swapcontext(&caller, &callee);
	probed(0);
	swapcontext(&caller, &callee);
}

// The probes' own system calls on x86-64 are numbers 335 and 336.
int enter_seccomp()
{
	sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, 335, 0, 2),
		BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, 424, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	sock_fprog program = { sizeof(filter) / sizeof(filter[0]), filter };

	return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	       prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}
}
