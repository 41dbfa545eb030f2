#include "user/probes/trap_cost.h"

#include <math.h>
#include <unistd.h>

#include "user/process/maps.h"
#include "user/process/proc_files.h"

#define ROUNDS 8
#define CALLS_A_ROUND 16

#ifdef __x86_64__
#define EMULATED_BODY "push %rbp\n pop %rbp\n ret\n"
#define STEPPED_BODY "mov %rdi, %rax\n ret\n"
#else
#define EMULATED_BODY "b 1f\n 1: ret\n"
#define STEPPED_BODY "mov x1, x0\n ret\n"
#endif

__asm__(".pushsection .text\n .p2align 4\n trap_emulated:\n" EMULATED_BODY
	".p2align 4\n trap_stepped:\n" STEPPED_BODY ".popsection\n");

__attribute__((visibility("hidden"))) void trap_emulated(void);
__attribute__((visibility("hidden"))) void trap_stepped(void);

/* The best round, as the others were disturbed. */
static double time_calls(void (*function)(void))
{
	double best_ns = INFINITY;

	for (int round = 0; round < ROUNDS; round++) {
		uint64_t start_ns = monotonic_ns();

		for (int i = 0; i < CALLS_A_ROUND; i++)
			function();
		best_ns = fmin(best_ns, (double)(monotonic_ns() - start_ns) / CALLS_A_ROUND);
	}
	return best_ns;
}

int trap_cost_measure(const struct programs *programs, struct trap_cost *out)
{
	uint64_t offsets[] = { (uintptr_t)trap_emulated, (uintptr_t)trap_stepped };
	struct uprobe_target target = { NULL, getpid(), offsets, ARRAY_SIZE(offsets) };
	const struct mapping *code;
	fd_list fds = { 0 };
	struct maps maps;
	int err = maps_read(getpid(), &maps);

	if (err)
		return err;
	code = maps_at(&maps, offsets[0]);
	for (size_t i = 0; code && i < ARRAY_SIZE(offsets); i++)
		offsets[i] += code->file_offset - code->start;
	/* The proxy is a fork of ours, and so has the same. */
	err = code ? job_file_open("/proc/self/exe", 0, &target.file) : -ENOENT;
	/* This program only looks the thread up, and we are not watched. */
	if (!err)
		err = programs_attach(programs, "slot_enter", &target, &fds);
	job_file_free(target.file);
	if (!err)
		*out = (struct trap_cost){ time_calls(trap_emulated), time_calls(trap_stepped) };
	async_close(&fds);
	maps_free(&maps);
	return err;
}
