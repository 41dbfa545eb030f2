/* Finds the processes that use an NPU, among those that the targets select. */
#pragma once

#include "user/record/state.h"

/*
 * Appends those that are not known to use one yet. It may be called often: it rests for long
 * enough to stay cheap, and finds nothing meanwhile.
 */
int job_scan_run(struct recorder *recorder, pid_list *found);

/* It has loaded the HAL, and not just to manage or measure devices as npu-smi and we do. */
bool job_scan_may_be_job(const struct maps *maps);
/* Its libraries cannot be opened through /proc, though its maps may be readable. */
bool job_scan_is_barred(pid_t pid);

#define PTRACE_REMEDY                                                                              \
	"that needs the privilege CAP_SYS_PTRACE, so run as root on the host, or in a container "  \
	"with --privileged --pid=host"
