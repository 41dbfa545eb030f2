#include "analysis/report/placement.h"

#include <inttypes.h>

#include "analysis/support/cpu_list.h"
#include "analysis/support/text.h"

static void print_thread(const struct trace *trace, const struct thread_placement *placed,
			 FILE *out)
{
	fprintf(out, "  %s (%u) ran on CPU%s %s, may use %s, moved %" PRIu64 " time%s",
		thread_name(trace, placed->thread), trace->threads.items[placed->thread]->tid,
		CPU_COUNT(&placed->ran_on) > 1 ? "s" : "", cpu_list_words(&placed->ran_on).text,
		placed->affinity ? placed->affinity : "an unknown set", placed->migrations,
		placed->migrations == 1 ? "" : "s");
	if (placed->remote_share > 0)
		fprintf(out, ", and spent %s off the NPU's node",
			percent_words(placed->remote_share).text);
	fputc('\n', out);
}

void placement_print(const struct findings *findings, FILE *out)
{
	const struct cpu_placement *placement = &findings->placement;

	if (!placement->thread_count)
		return;
	fprintf(out, "\nPlacement\n");
	for (size_t i = 0; i < placement->thread_count; i++)
		print_thread(findings->job->trace, &placement->threads[i], out);
	if (CPU_COUNT(&placement->device_cpus))
		fprintf(out, "  the NPU is on NUMA node %d, with CPUs %s\n", placement->device_node,
			cpu_list_words(&placement->device_cpus).text);
	if (placement->knows_idle)
		fprintf(out, "  idle CPUs: %s\n",
			CPU_COUNT(&placement->idle_cpus)
				? cpu_list_words(&placement->idle_cpus).text
				: "none");
	if (placement->driver_interrupts)
		fprintf(out,
			"  %" PRIu64 " of %" PRIu64 " Ascend interrupts landed where %s runs\n",
			placement->interrupts_on_dispatch, placement->driver_interrupts,
			thread_name(findings->job->trace, placement->threads[0].thread));
}

static void write_cpus(struct json_out *json, const char *key, const cpu_set_t *cpus, bool known)
{
	if (!known) {
		json_raw(json, key, "null");
		return;
	}
	json_open(json, key, '[');
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (CPU_ISSET(cpu, cpus))
			json_integer(json, NULL, cpu);
	}
	json_close(json, ']');
}

static void write_thread(const struct trace *trace, const struct thread_placement *placed,
			 struct json_out *json)
{
	cpu_set_t allowed;

	cpu_list_parse(placed->affinity, &allowed);
	json_open(json, NULL, '{');
	json_text(json, "thread", thread_name(trace, placed->thread));
	json_integer(json, "tid", trace->threads.items[placed->thread]->tid);
	write_cpus(json, "cpus", &placed->ran_on, true);
	write_cpus(json, "affinity", &allowed, CPU_COUNT(&allowed) > 0);
	json_integer(json, "migrations", (int64_t)placed->migrations);
	json_number(json, "remote_fraction", placed->remote_share);
	json_close(json, '}');
}

void placement_write_json(const struct findings *findings, struct json_out *json)
{
	const struct cpu_placement *placement = &findings->placement;

	json_open(json, "placement", '{');
	json_open(json, "threads", '[');
	for (size_t i = 0; i < placement->thread_count; i++)
		write_thread(findings->job->trace, &placement->threads[i], json);
	json_close(json, ']');
	json_if_known(json, "device_node", placement->device_node);
	write_cpus(json, "device_cpus", &placement->device_cpus,
		   CPU_COUNT(&placement->device_cpus) > 0);
	write_cpus(json, "idle_cpus", &placement->idle_cpus, placement->knows_idle);
	if (placement->knows_interrupts) {
		json_open(json, "driver_interrupts", '{');
		json_integer(json, "total", (int64_t)placement->driver_interrupts);
		json_integer(json, "on_dispatch_cpus", (int64_t)placement->interrupts_on_dispatch);
		json_close(json, '}');
	} else {
		json_raw(json, "driver_interrupts", "null");
	}
	json_close(json, '}');
}
