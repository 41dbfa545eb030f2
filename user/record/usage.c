#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "user/record/state.h"

#define KIB 1024
#define TABLE_SIZE 65536

const char *const usage_names[] = { "cpu", "mem", "disk", "network", "osrt", "numa", NULL };

static uint64_t number_after(const char *text, const char *key, uint64_t unit)
{
	const char *found = strstr(text, key);

	return found ? strtoull(found + strlen(key), NULL, 10) * unit : GAUGE_UNKNOWN;
}

static void read_numbers(const char *text, uint64_t *out, size_t count)
{
	for (char *rest = (char *)text; count--;)
		*out++ = strtoull(rest, &rest, 10);
}

static void read_ticks(uint64_t *values)
{
	/* user, nice, system, idle, iowait, irq, softirq, steal */
	uint64_t ticks[8];
	char text[256];

	if (read_text_file(text, sizeof(text), "/proc/stat") < (ssize_t)sizeof("cpu"))
		return;
	read_numbers(text + strlen("cpu"), ticks, ARRAY_SIZE(ticks));
	values[HOST_USER_TICKS] = ticks[0] + ticks[1];
	values[HOST_SYSTEM_TICKS] = ticks[2];
	values[HOST_IOWAIT_TICKS] = ticks[4];
	values[HOST_IRQ_TICKS] = ticks[5];
	values[HOST_SOFTIRQ_TICKS] = ticks[6];
	values[HOST_ALL_TICKS] = 0;
	for (size_t i = 0; i < ARRAY_SIZE(ticks); i++)
		values[HOST_ALL_TICKS] += ticks[i];
}

/* Bridges, bonds and containers' links would count a packet again. */
static bool is_network_card(const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/sys/class/net/%s/device", name);
	return access(path, F_OK) == 0;
}

/* Of the host's namespace, which is that of its first process. */
static void read_network(uint64_t *values, char *text)
{
	read_text_file(text, TABLE_SIZE, "/proc/1/net/dev");
	for (char *line; (line = strsep(&text, "\n"));) {
		char *name = strsep(&line, ":");
		uint64_t counts[9];

		if (!line || !is_network_card(name + strspn(name, " ")))
			continue;
		if (values[HOST_NETWORK_SENT] == GAUGE_UNKNOWN)
			values[HOST_NETWORK_RECEIVED] = values[HOST_NETWORK_SENT] = 0;
		read_numbers(line, counts, ARRAY_SIZE(counts));
		values[HOST_NETWORK_RECEIVED] += counts[0];
		values[HOST_NETWORK_SENT] += counts[8];
	}
}

static void store_host(struct recorder *recorder, unsigned parts)
{
	static char text[TABLE_SIZE];
	uint64_t values[GAUGE_VALUES];

	memset(values, 0xff, sizeof(values));
	if (parts & USAGE_CPU)
		read_ticks(values);
	if (parts & USAGE_MEMORY && read_text_file(text, sizeof(text), "/proc/meminfo") > 0) {
		values[HOST_MEMORY_TOTAL] = number_after(text, "MemTotal:", KIB);
		values[HOST_MEMORY_USED] =
			values[HOST_MEMORY_TOTAL] - number_after(text, "MemAvailable:", KIB);
	}
	if (parts & USAGE_DISK && read_text_file(text, sizeof(text), "/proc/vmstat") > 0) {
		values[HOST_DISK_READ] = number_after(text, "pgpgin", KIB);
		values[HOST_DISK_WRITTEN] = number_after(text, "pgpgout", KIB);
	}
	if (parts & USAGE_NETWORK)
		read_network(values, text);
	recorder_post_gauge(recorder, (struct event){ .gauge.kind = GAUGE_HOST }, values,
			    GAUGE_VALUES);
}

static void store_job(struct recorder *recorder, pid_t pid, unsigned parts)
{
	uint64_t values[PROCESS_DISK_WRITTEN + 1];
	struct timespec used;
	clockid_t clock;
	char text[512];

	memset(values, 0xff, sizeof(values));
	if (parts & USAGE_CPU && !clock_getcpuclockid(pid, &clock) && !clock_gettime(clock, &used))
		values[PROCESS_CPU_NS] = used.tv_sec * NS_PER_S + used.tv_nsec;
	if (parts & USAGE_MEMORY &&
	    read_text_file(text, sizeof(text), "/proc/%d/statm", process_proc_id(pid)) > 0)
		values[PROCESS_RESIDENT] = number_after(text, " ", sysconf(_SC_PAGESIZE));
	if (parts & USAGE_DISK && read_text_file(text, sizeof(text), "/proc/%d/io", pid) > 0) {
		values[PROCESS_DISK_READ] = number_after(text, "\nread_bytes:", 1);
		values[PROCESS_DISK_WRITTEN] = number_after(text, "\nwrite_bytes:", 1);
	}
	recorder_post_gauge(recorder, (struct event){ .pid = pid, .gauge.kind = GAUGE_PROCESS },
			    values, ARRAY_SIZE(values));
}

void usage_store(struct recorder *recorder)
{
	unsigned parts = recorder->options->usage_parts;

	if (!parts)
		return;
	recorder->usage_ns = monotonic_ns();
	store_host(recorder, parts);
	VEC_FOR(process, recorder->processes) {
		if ((*process)->is_job && !(*process)->gone_ns)
			store_job(recorder, (*process)->pid, parts);
	}
}

void usage_poll(struct recorder *recorder)
{
	if (recorder->options->usage_parts &&
	    monotonic_ns() >= recorder->usage_ns + NS_PER_S / recorder->options->usage_hz)
		usage_store(recorder);
}
