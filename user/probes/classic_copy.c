#include "user/probes/classic_copy.h"

#include <bpf/bpf.h>
#include <unistd.h>

/* The one tail call of the uprobes. Caller and callee must have been loaded alike. */
#define WALKER "walk_call"
#define WALKER_MAP "to_" WALKER

/* `walkers` takes the place of WALKER_MAP. Returns a descriptor or -errno. */
static int load_copy(const struct bpf_object *object, const char *name, int walkers)
{
	const struct bpf_program *program = bpf_object__find_program_by_name(object, name);
	int original = bpf_object__find_map_fd_by_name(object, WALKER_MAP), fd;
	struct bpf_insn *code;
	size_t count;

	if (!program)
		return -ENOENT;
	count = bpf_program__insn_cnt(program);
	code = calloc(count, sizeof(*code));
	if (!code)
		return -ENOMEM;
	/* Since the object was loaded, these refer to its maps by descriptor. */
	memcpy(code, bpf_program__insns(program), count * sizeof(*code));
	for (size_t i = 0; i < count; i++) {
		if (code[i].code == (BPF_LD | BPF_IMM | BPF_DW) &&
		    code[i].src_reg == BPF_PSEUDO_MAP_FD && code[i].imm == original)
			code[i].imm = walkers;
	}
	fd = bpf_prog_load(BPF_PROG_TYPE_KPROBE, name, "GPL", code, count, NULL);
	free(code);
	return fd;
}

static int copy_walker(const struct bpf_object *object, int walkers)
{
	int walker, err;

	if (!bpf_program__autoload(bpf_object__find_program_by_name(object, WALKER)))
		return 0;
	walker = load_copy(object, WALKER, walkers);
	if (walker < 0)
		return walker;
	err = bpf_map_update_elem(walkers, &(uint32_t){ 0 }, &walker, BPF_ANY);
	close(walker);
	return err;
}

int attach_classic_copy(const struct bpf_object *object, const char *name,
			const struct uprobe_target *target, fd_list *fds)
{
	int walkers = bpf_map_create(BPF_MAP_TYPE_PROG_ARRAY, WALKER_MAP, sizeof(uint32_t),
				     sizeof(uint32_t), 1, NULL);
	int program, err;

	if (walkers < 0)
		return walkers;
	program = load_copy(object, name, walkers);
	err = program < 0 ? program : 0;
	if (!err)
		err = copy_walker(object, walkers);
	if (!err)
		err = attach_uprobes(program, false, target, fds);
	if (program >= 0)
		close(program);
	/* The kernel empties the map with its last descriptor. */
	if (!err)
		err = VEC_PUSH(*fds, walkers);
	if (err)
		close(walkers);
	return err;
}
