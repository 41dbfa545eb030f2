#include "analysis/causes/roles.h"

#include "analysis/support/text.h"

static bool is_named(const struct trace *trace, const struct thread *thread, const char *start)
{
	return text_starts_with(trace_text(trace, thread->name), start) ||
	       text_starts_with(trace_text(trace, thread->process_name), start);
}

bool serves_interrupts(const struct trace *trace, const struct thread *thread)
{
	const char *name = trace_text(trace, thread->name);

	return text_starts_with(name, "ksoftirqd/") || text_starts_with(name, "irq/");
}

/* The names are for captures that lack the flag. */
bool is_kernel_thread(const struct trace *trace, const struct thread *thread)
{
	return thread->flags & THREAD_OF_KERNEL || is_named(trace, thread, "kworker/") ||
	       is_named(trace, thread, "kswapd") || serves_interrupts(trace, thread);
}

bool is_recorder(const struct trace *trace, const struct thread *thread)
{
	return !thread->watched && is_named(trace, thread, "msprof-");
}

bool is_loader(const struct trace *trace, const struct thread *thread)
{
	return is_named(trace, thread, "pt_data_");
}

bool is_compiler(const struct trace *trace, const struct thread *thread)
{
	/* Ascend's, then those that extensions and torch.compile build with. */
	static const char *const starts[] = {
		"bisheng",
		"ccec",
		"hivmc",
		"triton-",
		"atc.bin",
		"clang",
		"gcc",
		"g++",
		"cc1",
		"ninja",
		"nvcc",
		"collect2",
		"lto1",
		"ld.",
		"aarch64-linux-",
		"x86_64-linux-",
		"aarch64-conda-",
		"x86_64-conda-",
	};
	static const char *const names[] = { "atc", "opc", "cc", "c++", "as", "ld", "llc" };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		if (is_named(trace, thread, starts[i]))
			return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (strcmp(trace_text(trace, thread->name), names[i]) == 0)
			return true;
	}
	return false;
}

bool is_release_thread(const struct trace *trace, const struct thread *thread)
{
	return is_named(trace, thread, "release_thread");
}

bool is_kin(const struct trace *trace, const struct thread *thread)
{
	return thread->watched && !(thread->flags & THREAD_OF_PEER) &&
	       !is_kernel_thread(trace, thread);
}

bool is_command(const struct trace *trace, const struct thread *thread)
{
	return is_kin(trace, thread) && thread->tid == thread->pid && thread->born_ns &&
	       thread->exit_ns;
}
