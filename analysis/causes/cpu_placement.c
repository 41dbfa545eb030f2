#include "analysis/causes/cpu_placement.h"

#include <math.h>
#include <stdio.h>

#include "analysis/support/cpu_list.h"

#define IDLE_SHARE 0.7
#define MOSTLY_SHARE 0.1

/* How much a counter of each CPU grew during the recording. Returns for how many CPUs. */
static size_t read_growth(const struct trace *trace, const char *counter, uint64_t out[CPU_SETSIZE])
{
	const char *before, *after;
	char name[64];
	size_t cpus = 0;

	snprintf(name, sizeof(name), "%s" PROPERTY_AT_START, counter);
	before = trace_property(trace, name);
	snprintf(name, sizeof(name), "%s" PROPERTY_AT_END, counter);
	after = trace_property(trace, name);
	for (; before && after && *before && *after && cpus < CPU_SETSIZE; cpus++) {
		uint64_t first = strtoull(before, NULL, 10), last = strtoull(after, NULL, 10);

		out[cpus] = last - MIN(first, last);
		before += strcspn(before, ",");
		before += *before == ',';
		after += strcspn(after, ",");
		after += *after == ',';
	}
	return cpus;
}

static void find_idle_cpus(const struct trace *trace, struct cpu_placement *out)
{
	uint64_t idle[CPU_SETSIZE], busy[CPU_SETSIZE];
	size_t idle_cpus = read_growth(trace, PROPERTY_IDLE_TICKS, idle);
	size_t busy_cpus = read_growth(trace, PROPERTY_BUSY_TICKS, busy);

	for (size_t cpu = 0; cpu < MIN(idle_cpus, busy_cpus); cpu++) {
		out->knows_idle |= idle[cpu] || busy[cpu];
		if ((double)idle[cpu] > IDLE_SHARE * ((double)idle[cpu] + (double)busy[cpu]))
			CPU_SET(cpu, &out->idle_cpus);
	}
}

static void count_interrupts(const struct trace *trace, struct cpu_placement *out)
{
	uint64_t counts[CPU_SETSIZE];
	size_t cpus = read_growth(trace, PROPERTY_DRIVER_IRQS, counts);

	out->knows_interrupts = cpus > 0;
	for (size_t cpu = 0; cpu < cpus; cpu++) {
		out->driver_interrupts += counts[cpu];
		if (CPU_ISSET(cpu, &out->threads[0].mostly_on))
			out->interrupts_on_dispatch += counts[cpu];
	}
}

static void find_device_node(const struct job *job, struct cpu_placement *out)
{
	char name[64];
	int64_t node;

	if (!job->host_devices.count)
		return;
	snprintf(name, sizeof(name), "device.%u.numa_node", job->host_devices.items[0]);
	node = property_number(trace_property(job->trace, name), NO_NODE);
	if (node < 0 || node > INT16_MAX)
		return;
	out->device_node = (int)node;
	snprintf(name, sizeof(name), PROPERTY_NODE_PREFIX "%d", out->device_node);
	cpu_list_parse(trace_property(job->trace, name), &out->device_cpus);
}

/* Returns how often it moved. */
static uint64_t add_up_runs(const struct thread *thread, struct interval range,
			    uint64_t ran_ns[CPU_SETSIZE])
{
	const struct absence *absences = thread->absences.items;
	size_t count = thread->absences.count,
	       ended = VEC_COUNT_UNTIL(thread->absences, end_ns, range.start_ns);
	uint64_t migrations = 0;

	if (!count && thread->samples.count)
		ran_ns[thread->samples.items[0].cpu % CPU_SETSIZE]++;
	for (size_t i = ended - (ended > 0); i < count && absences[i].end_ns < range.end_ns; i++) {
		uint64_t until_ns = i + 1 < count ? absences[i + 1].start_ns : UINT64_MAX;

		if (absences[i].flags & OFF_CPU_OPEN)
			continue;
		ran_ns[absences[i].cpu % CPU_SETSIZE] +=
			overlap_ns(absences[i].end_ns, until_ns, range);
		migrations += i && i >= ended && absences[i - 1].cpu != absences[i].cpu;
	}
	return migrations;
}

static void add_thread(const struct job *job, uint32_t index, const uint64_t ran_ns[CPU_SETSIZE],
		       uint64_t migrations, struct cpu_placement *out)
{
	const struct thread *thread = job->trace->threads.items[index];
	struct thread_placement *placed = &out->threads[out->thread_count];
	uint64_t total_ns = 0, remote_ns = 0;
	char name[64];

	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++)
		total_ns += ran_ns[cpu];
	if (!total_ns)
		return;
	out->thread_count++;
	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (ran_ns[cpu])
			CPU_SET(cpu, &placed->ran_on);
		if ((double)ran_ns[cpu] >= MOSTLY_SHARE * (double)total_ns)
			CPU_SET(cpu, &placed->mostly_on);
		if (!CPU_ISSET(cpu, &out->device_cpus))
			remote_ns += ran_ns[cpu];
	}
	snprintf(name, sizeof(name), PROPERTY_AFFINITY_PREFIX "%u", thread->tid);
	placed->thread = index;
	placed->affinity = job_property(job, name);
	placed->migrations = migrations;
	placed->remote_share =
		CPU_COUNT(&out->device_cpus) ? (double)remote_ns / (double)total_ns : NAN;
}

void cpu_times_add(struct cpu_times *times, const struct job_threads *threads,
		   struct interval range)
{
	uint32_t placed[] = { threads->dispatcher, threads->producer };

	for (size_t i = 0; i < ARRAY_SIZE(placed); i++)
		times->migrations[i] += add_up_runs(threads->job->trace->threads.items[placed[i]],
						    range, times->ran_ns[i]);
}

void cpu_placement_measure(const struct job_threads *threads, const struct cpu_times *times,
			   struct cpu_placement *out)
{
	const struct job *job = threads->job;

	*out = (struct cpu_placement){ .device_node = NO_NODE };
	find_device_node(job, out);
	find_idle_cpus(job->trace, out);
	add_thread(job, threads->dispatcher, times->ran_ns[0], times->migrations[0], out);
	if (out->thread_count)
		count_interrupts(job->trace, out);
	if (threads->producer != threads->dispatcher)
		add_thread(job, threads->producer, times->ran_ns[1], times->migrations[1], out);
}

bool cpu_placement_free_cpus(const struct cpu_placement *placement, cpu_set_t *out)
{
	CPU_AND(out, &placement->idle_cpus, &placement->device_cpus);
	if (CPU_COUNT(out))
		return true;
	*out = placement->idle_cpus;
	return false;
}
