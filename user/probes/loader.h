/* Loads whichever build of the BPF programs the kernel takes. */
#pragma once

#include <bpf/libbpf.h>

#include "user/probes/programs.h"

struct loaded {
	struct bpf_object *object;
	struct buffer_layout buffers;
	bool uprobe_links;
};

/* MSPROF_BPF_PERF_BUFFERS=1 forces the build for older kernels. Tells its failures. */
int loader_load(const struct programs_options *options, struct loaded *out);
