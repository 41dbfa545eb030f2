#include "tests/sim/libs/plan.h"

#include "tests/sim/libs/truth.h"

#define KERNEL_AREA 0x124000000000ULL
#define USUAL_KERNEL_US 10

static _Thread_local struct plan next;
static _Atomic uint64_t usual_ns = USUAL_KERNEL_US * US;

static uint64_t kernel_address(const char *identity)
{
	uint32_t hash = 2166136261U;

	for (; *identity; identity++)
		hash = (hash ^ (uint8_t)*identity) * 16777619U;
	return KERNEL_AREA + ((uint64_t)hash << 6);
}

struct kernel plan_kernel(const char *name, const char *identity, enum task_kind kind,
			  uint32_t sqe_count)
{
	return (struct kernel){ kind, sqe_count, truth_name(name), kernel_address(identity),
				KERNEL_BLOCKS };
}

void plan_next(struct plan plan)
{
	next = plan;
}

void plan_set_kernel_time(uint64_t ns)
{
	usual_ns = ns;
}

static bool runs_on_cube(const char *name)
{
	return strcasestr(name, "matmul") || strcasestr(name, "mm") || strstr(name, "Conv") ||
	       strstr(name, "Attention");
}

struct plan plan_take(const char *name, uint32_t launches)
{
	static _Thread_local struct kernel kernel;
	struct plan plan = next;

	next = (struct plan){ 0 };
	if (plan.kernel)
		return plan;
	session_spin(session_dispatch_ns());
	kernel = plan_kernel(name, name, runs_on_cube(name) ? TASK_CUBE : TASK_VECTOR, 1);
	return (struct plan){ &kernel, usual_ns, 0, launches };
}
