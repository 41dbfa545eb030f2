#include "user/process/cpu_counters.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/support/text.h"
#include "hal/abi/symbols.h"

/* The columns of /proc/stat. Those that follow are counted within `user` and `nice` already. */
enum tick_column {
	TICKS_IDLE = 3,
	TICKS_IOWAIT = 4,
	TICK_COLUMNS = 8
};

static void count(struct cpu_counters *counters, size_t cpu, uint64_t amount)
{
	if (cpu >= CPU_SETSIZE)
		return;
	counters->of_cpu[cpu] += amount;
	counters->cpus = MAX(counters->cpus, cpu + 1);
}

void cpu_ticks_read(FILE *stat, struct cpu_counters *idle, struct cpu_counters *busy)
{
	char line[512];

	*idle = *busy = (struct cpu_counters){ 0 };
	while (fgets(line, sizeof(line), stat) && text_starts_with(line, "cpu")) {
		char *at = line + strlen("cpu");
		size_t cpu = *at == ' ' ? SIZE_MAX : strtoul(at, &at, 10);

		for (int column = 0; column < TICK_COLUMNS; column++)
			count(column == TICKS_IDLE || column == TICKS_IOWAIT ? idle : busy, cpu,
			      strtoull(at, &at, 10));
	}
}

void driver_interrupts_read(FILE *interrupts, struct cpu_counters *out)
{
	char *header = NULL, *line = NULL;
	size_t header_size = 0, line_size = 0;
	bool has_header = getline(&header, &header_size, interrupts) > 0;

	*out = (struct cpu_counters){ 0 };
	while (has_header && getline(&line, &line_size, interrupts) > 0) {
		char *at = strchr(line, ':'), *column = header;

		if (!at || !is_driver_interrupt(line))
			continue;
		at++;
		while ((column = strstr(column, "CPU"))) {
			size_t cpu = strtoul(column + strlen("CPU"), &column, 10);

			count(out, cpu, strtoull(at, &at, 10));
		}
	}
	free(header);
	free(line);
}
