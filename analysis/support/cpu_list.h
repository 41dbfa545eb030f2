/* Sets of CPUs, as taskset and sysfs write them. */
#pragma once

#include <sched.h>

struct cpu_list {
	char text[160];
};

/* "0-3,8". If not all ranges fit, it holds the first ones. */
struct cpu_list cpu_list_words(const cpu_set_t *cpus);
/* NULL and malformed text give an empty set. */
void cpu_list_parse(const char *text, cpu_set_t *out);
