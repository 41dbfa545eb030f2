#include "user/probes/attach.h"

#include <bpf/bpf.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "user/process/proc_files.h"

/* The uprobe_multi form of BPF_LINK_CREATE, which our libbpf and headers predate. */
struct uprobe_link {
	uint32_t program, target, type, flags;
	uint64_t path, offsets, counter_offsets, cookies;
	uint32_t count, uprobe_flags, pid, padding;
};

#define MAX_LINK_OFFSETS 512
/* The kernel copies this much from where it places a probe. */
#define INSTRUCTION_BYTES 16

/* For one link, or one perf event. */
struct uprobe_request {
	int file;
	bool as_link;
	pid_t pid;
	uint32_t count;
	uint64_t offsets[MAX_LINK_OFFSETS];
};

static int keep(int fd, fd_list *fds)
{
	if (fd < 0)
		return fd;
	if (VEC_PUSH(*fds, fd) == 0)
		return 0;
	close(fd);
	return -ENOMEM;
}

static int create_link(int program, const char *path, const struct uprobe_request *request)
{
	struct uprobe_link link = {
		.program = program,
		.type = UPROBE_LINK_TYPE,
		.path = (uintptr_t)path,
		.offsets = (uintptr_t)request->offsets,
		.count = request->count,
		.pid = request->pid,
	};
	int fd = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &link, sizeof(link));

	return fd < 0 ? -errno : fd;
}

int load_empty_program(int type, int attach_type)
{
	static const struct bpf_insn nothing[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = attach_type);

	return bpf_prog_load(type, NULL, "GPL", nothing, ARRAY_SIZE(nothing), &options);
}

bool kernel_has_uprobe_links(void)
{
	struct uprobe_request folder = { .count = 1 };
	bool works;
	int program;

	if (getenv("MSPROF_BPF_CLASSIC_UPROBES"))
		return false;
	program = load_empty_program(BPF_PROG_TYPE_KPROBE, UPROBE_LINK_TYPE);
	if (program < 0)
		return false;
	/*
	 * A kernel with links gets as far as refusing the folder. The fix that makes `pid` cover
	 * all threads also made it refuse a negative one first.
	 */
	works = create_link(program, "/", &folder) == -EBADF;
	folder.pid = -1;
	works = works && create_link(program, "/", &folder) == -EINVAL;
	close(program);
	return works;
}

static int open_perf_event(int program, struct perf_event_attr *attributes, pid_t pid, int cpu)
{
	int fd, err;

	attributes->size = sizeof(*attributes);
	fd = (int)syscall(SYS_perf_event_open, attributes, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
	if (fd < 0)
		return -errno;
	if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, program) == 0)
		return fd;
	err = -errno;
	close(fd);
	return err;
}

static ssize_t run_attach(const struct proxy_arguments *arguments)
{
	const struct uprobe_request *request = arguments->input;
	char path[32], type[16];
	struct perf_event_attr attributes = { .uprobe_path = (uintptr_t)path,
					      .probe_offset = request->offsets[0] };

	/*
	 * Linux 4.19 resolves the path with the target's cred_guard_mutex held, and a path through
	 * its map_files takes that mutex again. A descriptor of our own needs no lock of the job's.
	 */
	snprintf(path, sizeof(path), "/proc/self/fd/%d", request->file);
	if (request->as_link)
		return create_link(arguments->lent_fd, path, request);
	/* Unlike tracefs's uprobes, these cannot outlive us. */
	if (read_text_file(type, sizeof(type), "/sys/bus/event_source/devices/uprobe/type") <= 0)
		return -EOPNOTSUPP;
	attributes.type = strtoul(type, NULL, 10);
	return open_perf_event(arguments->lent_fd, &attributes, request->pid, -1);
}

/*
 * The kernel reads each instruction with the job's address space locked and every fork on the
 * host held back, so it must never have to wait for the file.
 */
static int pin_instructions(const struct uprobe_target *target)
{
	for (size_t i = 0; i < target->count; i++) {
		if (job_file_pin(target->file, target->offsets[i], INSTRUCTION_BYTES) == -ETIMEDOUT)
			return -ETIMEDOUT;
	}
	return 0;
}

int attach_uprobes(int program, bool as_link, const struct uprobe_target *target, fd_list *fds)
{
	struct uprobe_request request = { .as_link = as_link, .pid = target->pid };
	/* It queues behind the removal of other probes. */
	struct proxy_call call = { .run = run_attach,
				   .input_size = sizeof(request),
				   .lent_fd = &program,
				   .returns_fd = true,
				   .is_slow = true };
	int err = pin_instructions(target);

	for (size_t done = 0; !err && done < target->count; done += request.count) {
		request.count = request.as_link ? MIN(target->count - done, MAX_LINK_OFFSETS) : 1;
		memcpy(request.offsets, target->offsets + done, request.count * sizeof(uint64_t));
		err = keep((int)job_file_call(target->file, &call, &request.file), fds);
	}
	return err;
}

int attach_tracepoint(int program, int event_id, fd_list *fds)
{
	struct perf_event_attr attributes = { .type = PERF_TYPE_TRACEPOINT, .config = event_id };

	/* The program runs on all CPUs, whichever the event is opened on. */
	return keep(open_perf_event(program, &attributes, -1, sched_getcpu()), fds);
}

int attach_raw_tracepoint(int program, const char *name, fd_list *fds)
{
	return keep(bpf_raw_tracepoint_open(name, program), fds);
}

int attach_cpu_clock(int program, int cpu, unsigned hz, fd_list *fds)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = NS_PER_S / hz,
		.exclude_idle = 1,
	};

	return keep(open_perf_event(program, &attributes, -1, cpu), fds);
}

int attach_major_faults(int program, int cpu, fd_list *fds)
{
	struct perf_event_attr attributes = {
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_PAGE_FAULTS_MAJ,
		.sample_period = 1,
		.sample_type = PERF_SAMPLE_ADDR,
	};

	return keep(open_perf_event(program, &attributes, -1, cpu), fds);
}

void set_clock_rate(int clock, unsigned hz)
{
	ioctl(clock, PERF_EVENT_IOC_PERIOD, &(uint64_t){ NS_PER_S / hz });
}
