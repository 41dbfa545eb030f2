#include "analysis/support/cpu_list.h"

#include <stdio.h>
#include <stdlib.h>

#define LONGEST_RANGE_TEXT sizeof(",1022-1023")

struct cpu_list cpu_list_words(const cpu_set_t *cpus)
{
	struct cpu_list list = { "" };
	size_t used = 0;

	for (int cpu = 0; cpu < CPU_SETSIZE && used + LONGEST_RANGE_TEXT <= sizeof(list.text);
	     cpu++) {
		int first = cpu;

		if (!CPU_ISSET(cpu, cpus))
			continue;
		while (cpu + 1 < CPU_SETSIZE && CPU_ISSET(cpu + 1, cpus))
			cpu++;
		used += snprintf(list.text + used, sizeof(list.text) - used,
				 cpu > first ? "%s%d-%d" : "%s%d", used ? "," : "", first, cpu);
	}
	return list;
}

void cpu_list_parse(const char *text, cpu_set_t *out)
{
	CPU_ZERO(out);
	while (text && *text) {
		char *end;
		size_t first = strtoul(text, &end, 10);
		size_t last = end > text && *end == '-' ? strtoul(end + 1, &end, 10) : first;

		if (end == text || (*end && *end != ',')) {
			CPU_ZERO(out);
			return;
		}
		for (size_t cpu = first; cpu <= last && cpu < CPU_SETSIZE; cpu++)
			CPU_SET(cpu, out);
		text = end + (*end == ',');
	}
}
