#include "tests/sim/libs/cann.h"
#include "tests/sim/libs/truth.h"

static int compile(const char *type, uint64_t cost_ns)
{
	uint64_t start = now_ns();

	if (!*type)
		return HAL_INVALID;
	session_spin(cost_ns);
	truth_note("compile", start, now_ns());
	return HAL_OK;
}

int aclopCompile(const char *type, uint64_t cost_ns)
{
	return compile(type, cost_ns);
}

int aclopCompileAndExecute(const char *type, uint64_t cost_ns, const struct kernel *kernel,
			   uint64_t device_ns, struct stream *stream)
{
	int result = compile(type, cost_ns);

	return result ? result : rtsLaunchKernelWithHostArgs(kernel, 1, stream, NULL, &device_ns);
}
