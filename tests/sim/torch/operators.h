/* What acl_thread does for an operator. */
#pragma once

#include <err.h>

#include "tests/sim/torch/task_queue.h"

#define CHECK(call) check(call, #call)

static inline void check(int result, const char *call)
{
	if (result)
		errx(1, "%s failed with %d", call, result);
}

#pragma GCC visibility push(hidden)

void operator_launch(const struct queued_call *call);
/* Without a stream, it only compiles. */
void operator_compile(const struct queued_call *call);

#pragma GCC visibility pop
