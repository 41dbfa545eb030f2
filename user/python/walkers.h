/* The BPF programs that copy Python stacks. Other programs reach them by tail calls. */
#pragma once

#include <stdbool.h>

struct bpf_object;

/* Before loading: unless they are wanted, they cost neither time nor memory. */
void python_walkers_choose(struct bpf_object *object, bool wanted);
/* After loading them. Returns 0 or -errno. */
int python_walkers_connect(const struct bpf_object *object);
