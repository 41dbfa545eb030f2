/*
 * The text of /proc, cgroups and tracefs, in which a job chooses many names. The first byte picks
 * a reader. The rest is the files that it opens, in turn, each ended by a form feed.
 */
#include <fcntl.h>
#include <unistd.h>

#include "hal/abi/symbols.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/inline_proxy.h"
#include "user/probes/tracefs.h"
#include "user/process/cgroups.h"
#include "user/process/cpu_counters.h"
#include "user/process/descriptors.h"
#include "user/process/kernel_symbols.h"
#include "user/process/maps.h"
#include "user/process/proc_files.h"
#include "user/process/sockets.h"

/* NULL between inputs, when libFuzzer opens files of its own. */
static const uint8_t *unread, *input_end;
static bool wants_stat;

static int open_next_file(void)
{
	const uint8_t *end = memchr(unread, '\f', input_end - unread) ?: input_end;
	int fd = fuzz_file(unread, end - unread);

	unread = end + (end < input_end);
	return fd;
}

int __real_open(const char *path, int flags, ...);
FILE *__real_fopen(const char *path, const char *mode);

int __wrap_open(const char *path, int flags, mode_t mode)
{
	/* Most readers first look for a live thread, and some open a file a second time. */
	bool is_aside = (strstr(path, "/task/") && !wants_stat) || strstr(path, "/ns/") ||
			flags & O_NONBLOCK;

	return unread && !is_aside ? open_next_file() : __real_open(path, flags, mode);
}

FILE *__wrap_fopen(const char *path, const char *mode)
{
	return unread ? fdopen(open_next_file(), mode) : __real_fopen(path, mode);
}

static void read_maps(void)
{
	struct maps maps;

	REQUIRE(maps_read(1, &maps) == 0);
	VEC_FOR(mapping, maps.mappings) {
		REQUIRE(mapping->path[0] == '/' && mapping_is(mapping, mapping->path));
		mapping_is(mapping, "libruntime.so");
		maps_at(&maps, mapping->start);
	}
	maps_free(&maps);
}

static void read_stat(void)
{
	struct process_status status;

	wants_stat = true;
	if (process_status_read(1, &status) == 0) {
		REQUIRE(strlen(status.name) < COMM_SIZE);
		forwarder_device(status.name);
	}
	wants_stat = false;
}

static void read_status(void)
{
	process_of_thread(1);
}

static void read_syscall(void)
{
	uint64_t arguments[3];
	long number;

	thread_blocked_in(1, &number, arguments);
}

static int check_variable(void *context, const char *name, const char *value)
{
	(void)context;
	REQUIRE(strcmp(name, "RANK") == 0 && strlen(value) <= 1024);
	return 0;
}

static void read_environment(void)
{
	process_variables(1, (const char *const[]){ "RANK", NULL }, check_variable, NULL);
}

static void read_container(void)
{
	char container[CGROUP_ID_SIZE], pod[CGROUP_ID_SIZE];

	cgroup_container(getpid(), container, pod);
	REQUIRE(!container[strspn(container, "0123456789abcdef")]);
	REQUIRE(!pod[strspn(pod, "0123456789abcdef-")]);
}

static void read_quotas(void)
{
	quota_group_list groups = { 0 };
	bool is_complete;
	uint64_t ns;

	REQUIRE(cgroup_quota_groups(getpid(), &groups, &is_complete) == 0);
	VEC_FOR(group, groups) {
		cgroup_throttled_ns(group, &ns);
		quota_group_free(group);
	}
	VEC_FREE(groups);
}

static void read_sockets(void)
{
	struct socket_facts given = socket_connected_to(unread, input_end - unread);
	struct socket_facts found = socket_look_up(getpid(), "socket:[7]");

	REQUIRE(!given.name[0] || strncmp(given.name, "socket", strlen("socket")) == 0);
	REQUIRE(!found.name[0] || strncmp(found.name, "socket", strlen("socket")) == 0);
}

static void read_devices(void)
{
	int fd = __real_open("/dev/null", O_RDONLY | O_CLOEXEC);
	char name[DESCRIPTOR_NAME_SIZE];

	REQUIRE(descriptor_describe(getpid(), fd, name) != FILE_UNKNOWN);
	close(fd);
}

static void read_ticks(void)
{
	FILE *file = fdopen(open_next_file(), "r");
	struct cpu_counters idle, busy;

	cpu_ticks_read(file, &idle, &busy);
	REQUIRE(idle.cpus <= CPU_SETSIZE && idle.cpus == busy.cpus);
	fclose(file);
}

static void read_interrupts(void)
{
	FILE *file = fdopen(open_next_file(), "r");
	struct cpu_counters counts;

	driver_interrupts_read(file, &counts);
	REQUIRE(counts.cpus <= CPU_SETSIZE);
	fclose(file);
}

static void read_kernel_symbols(void)
{
	struct kernel_symbols table;

	REQUIRE(kernel_symbols_read("/proc/kallsyms", &table) == 0);
	VEC_FOR(symbol, table.symbols)
		REQUIRE(!strchr(kernel_symbols_at(&table, symbol->address), '\n'));
	kernel_symbols_free(&table);
}

static void read_tracepoint(void)
{
	tracefs_event_id(0, "sched/sched_switch");
	tracefs_field_offset(0, "sched/sched_switch", "prev_pid");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	/* The seeds choose by the letters from A on. */
	static void (*const readers[])(void) = {
		read_maps,	  read_stat,	  read_status,	   read_syscall,
		read_environment, read_container, read_quotas,	   read_sockets,
		read_devices,	  read_ticks,	  read_interrupts, read_kernel_symbols,
		read_tracepoint,
	};

	if (!size)
		return 0;
	unread = data + 1;
	input_end = data + size;
	readers[(uint8_t)(data[0] - 'A') % ARRAY_SIZE(readers)]();
	unread = NULL;
	return 0;
}
