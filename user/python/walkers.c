#include "user/python/walkers.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#include "analysis/support/base.h"
#include "bpf/python_state.h"

static const struct {
	const char *program, *map;
} walkers[WALKERS] = {
	{ "walk_sample", "to_walk_sample" },
	{ "walk_syscall", "to_walk_syscall" },
	{ "walk_call", "to_walk_call" },
	{ "walk_switch", "to_walk_switch" },
};

void python_walkers_choose(struct bpf_object *object, bool wanted)
{
	if (wanted)
		return;
	for (size_t i = 0; i < WALKERS; i++)
		bpf_program__set_autoload(
			bpf_object__find_program_by_name(object, walkers[i].program), false);
	bpf_map__set_value_size(bpf_object__find_map_by_name(object, "python_walks"),
				offsetof(struct python_walk, frames));
}

int python_walkers_connect(const struct bpf_object *object)
{
	int err = 0;

	for (size_t i = 0; !err && i < WALKERS; i++) {
		int program = bpf_program__fd(
			bpf_object__find_program_by_name(object, walkers[i].program));

		err = bpf_map_update_elem(bpf_object__find_map_fd_by_name(object, walkers[i].map),
					  &(uint32_t){ 0 }, &program, BPF_ANY);
	}
	return err;
}
