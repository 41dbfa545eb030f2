/* With --wrap=proxy_call, runs the proxy's calls in the fuzzer, which must see their coverage. */
#pragma once

#include "user/process/proxy.h"

ssize_t __wrap_proxy_call(const struct proxy_call *call)
{
	return call->run(
		&(struct proxy_arguments){ call->input, call->output, call->output_size, -1 });
}
