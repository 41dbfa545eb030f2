/* The kernel's counters for each CPU. A CPU that is offline counts nothing. */
#pragma once

#include <sched.h>
#include <stdio.h>

#include "analysis/support/base.h"

struct cpu_counters {
	uint64_t of_cpu[CPU_SETSIZE];
	size_t cpus; /* one past the last that was read */
};

/* From the text of /proc/stat. */
void cpu_ticks_read(FILE *stat, struct cpu_counters *idle, struct cpu_counters *busy);
/* Sums Ascend's lines of /proc/interrupts. Without any, `cpus` is 0. */
void driver_interrupts_read(FILE *interrupts, struct cpu_counters *out);
