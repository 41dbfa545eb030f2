#include "user/probes/loader.h"

#include <bpf/bpf.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "analysis/support/text.h"
#include "user/cli/messages.h"
#include "user/python/walkers.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): `name` is being declared */
#define EMBED(name, file)                                                                          \
	__asm__(".pushsection .rodata\n .p2align 3\n" #name ":\n .incbin \"" file "\"\n" #name     \
		"_end:\n .popsection");                                                            \
	extern const char name[] __attribute__((visibility("hidden"))),                            \
		name##_end[] __attribute__((visibility("hidden")))
/* NOLINTEND(bugprone-macro-parentheses) */

EMBED(ring_object, BPF_RING_OBJECT);
EMBED(perf_object, BPF_PERF_OBJECT);

/* Kernels before 5.11 count maps as locked memory, and each probe is a descriptor. */
static void raise_limit(int resource)
{
	struct rlimit limit = { RLIM_INFINITY, RLIM_INFINITY };

	if (setrlimit(resource, &limit) && getrlimit(resource, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(resource, &limit);
	}
}

static void resize(struct bpf_object *object, const char *map, size_t entries)
{
	bpf_map__set_max_entries(bpf_object__find_map_by_name(object, map), entries);
}

/* The helpers for kernel memory fail on a user address, as the only ones do where this matters. */
static void break_user_reads(const struct bpf_program *program)
{
	struct bpf_insn *instructions = (struct bpf_insn *)bpf_program__insns(program);

	for (size_t i = 0; i < bpf_program__insn_cnt(program); i++) {
		struct bpf_insn *call = &instructions[i];

		if (call->code != (BPF_JMP | BPF_CALL) || call->src_reg)
			continue;
		if (call->imm == BPF_FUNC_probe_read_user)
			call->imm = BPF_FUNC_probe_read_kernel;
		else if (call->imm == BPF_FUNC_probe_read_user_str)
			call->imm = BPF_FUNC_probe_read_kernel_str;
	}
}

static void prepare(const struct loaded *loaded, const struct programs_options *options)
{
	const struct buffer_layout *buffers = &loaded->buffers;
	struct bpf_program *program;

	bpf_object__for_each_program(program, loaded->object) {
		if (loaded->uprobe_links && bpf_program__type(program) == BPF_PROG_TYPE_KPROBE)
			bpf_program__set_expected_attach_type(program, UPROBE_LINK_TYPE);
		if (text_starts_with(bpf_program__name(program), "deep_"))
			bpf_program__set_autoload(program, options->is_deep);
		if (loaded->breaks_user_reads)
			break_user_reads(program);
	}
	if (buffers->kind == BUFFERS_PERF)
		resize(loaded->object, "stack_copies", buffers->count * STACK_COPY_SIZES);
	resize(loaded->object, "threads", options->most_threads);
	for (size_t i = 0; buffers->kind == BUFFERS_RING && i < RINGS; i++) {
		char name[32];

		snprintf(name, sizeof(name), RING_NAME, i);
		resize(loaded->object, name,
		       i < buffers->count ? buffers->bytes_each : (size_t)sysconf(_SC_PAGESIZE));
	}
	python_walkers_choose(loaded->object, options->python_stacks);
}

static int connect_deep_walk(const struct bpf_object *object)
{
	int program = bpf_program__fd(bpf_object__find_program_by_name(object, "deep_walk"));

	return bpf_map_update_elem(bpf_object__find_map_fd_by_name(object, "to_deep_walk"),
				   &(uint32_t){ 0 }, &program, BPF_ANY);
}

static int load(enum buffer_kind kind, const struct programs_options *options, struct loaded *out)
{
	const char *start = kind == BUFFERS_RING ? ring_object : perf_object;
	const char *end = kind == BUFFERS_RING ? ring_object_end : perf_object_end;
	LIBBPF_OPTS(bpf_object_open_opts, named, .object_name = "msprof");
	int cpus = libbpf_num_possible_cpus(), err;

	out->buffers =
		buffer_layout(kind, options->buffer_bytes, MAX(cpus, 1), sysconf(_SC_PAGESIZE));
	out->object = bpf_object__open_mem(start, (uintptr_t)end - (uintptr_t)start, &named);
	if (!out->object)
		return -errno;
	prepare(out, options);
	err = bpf_object__load(out->object);
	if (!err && options->python_stacks)
		err = python_walkers_connect(out->object);
	if (!err && options->is_deep)
		err = connect_deep_walk(out->object);
	if (err) {
		bpf_object__close(out->object);
		out->object = NULL;
	}
	return err;
}

int loader_load(const struct programs_options *options, struct loaded *out)
{
	struct rlimit locked;
	int err;

	if (!getenv("MSPROF_BPF_DEBUG"))
		libbpf_set_print(NULL);
	raise_limit(RLIMIT_MEMLOCK);
	raise_limit(RLIMIT_NOFILE);
	out->uprobe_links = kernel_has_uprobe_links();
	out->breaks_user_reads = getenv("MSPROF_BPF_NO_USER_READS");
	/* A kernel with ring buffers has the helpers for user memory. */
	if (!getenv("MSPROF_BPF_PERF_BUFFERS") && !out->breaks_user_reads &&
	    load(BUFFERS_RING, options, out) == 0)
		return 0;
	err = load(BUFFERS_PERF, options, out);
	if (err == -EPERM && getrlimit(RLIMIT_MEMLOCK, &locked) == 0 &&
	    locked.rlim_cur != RLIM_INFINITY)
		return fail("the kernel refuses to load BPF programs. Locked memory is limited to "
			    "%lu KB, so try `ulimit -l unlimited`; else look for kernel lockdown, "
			    "seccomp or a user namespace",
			    (unsigned long)locked.rlim_cur >> 10);
	if (err)
		return fail("the kernel refuses to load BPF programs: %s. It must be Linux 4.19 or "
			    "later with BPF and uprobe events, and not locked down; "
			    "MSPROF_BPF_DEBUG=1 shows its log",
			    strerror(-err));
	return 0;
}
