#include "analysis/device/modules.h"

#include <math.h>

const char *phase_name(enum launch_phase phase)
{
	static const char *const names[PHASES] = { NULL, "forward", "backward", "optimizer",
						   "other" };

	return names[phase];
}

static bool has_callers(const struct kinds *kinds)
{
	for (size_t i = 0; i < kinds->launches.count; i++) {
		if (kinds->job->launches.items[i].phase)
			return true;
	}
	return false;
}

static void add_known(double *sum, double value)
{
	if (!isnan(value))
		*sum = isnan(*sum) ? value : *sum + value;
}

static int add_to_path(const struct kinds *kinds, size_t place, struct map *by_key,
		       module_tree *found)
{
	const struct deep_launch *launch = &kinds->job->launches.items[place];
	const struct launch_total *total = &kinds->launches.items[place];
	const struct task_kind *kind = &kinds->list.items[total->kind];
	const uint64_t *op = map_find(&kinds->job->op_by_key, launch->address);
	double count = (double)total->seen * kinds->scale;
	uint32_t path[MAX_STACK_DEPTH + 1] = { 0 }, parent = found->count;
	size_t length = 1 + stack_unfold(&kinds->job->trace->stacks, launch->module, path + 1);

	if (!launch->kernel && op)
		kind = &kinds->list.items[*op];
	for (size_t depth = 0; depth < length; depth++) {
		uint64_t *at = map_insert(by_key, key_pair(launch->phase, path[depth]));
		struct module_total *node;

		if (!at || VEC_RESERVE(*found, found->count + 1))
			return -ENOMEM;
		if (!*at) {
			found->items[found->count++] = (struct module_total){
				launch->phase, path[depth],	 parent,
				depth,	       .device_ns = NAN, .flops = NAN
			};
			*at = found->count;
		}
		parent = *at - 1;
		node = &found->items[parent];
		node->count += count;
		node->gap_ns += total->gap_ns * kinds->scale;
		node->starved_ns += total->starved_ns * kinds->scale;
		add_known(&node->device_ns, count * kind->mean_ns);
		node->samples += kind_sample_count(kind) * count / MAX(kind->count, 1);
		add_known(&node->flops, count * kind->flops);
	}
	return 0;
}

/* Parents come first in `found`, so each one's place follows from the sizes of those before it. */
static int put_in_order(const module_tree *found, module_tree *out)
{
	struct {
		uint32_t size, place, next;
	} *nodes = calloc(found->count + 1, sizeof(*nodes));
	uint32_t next_phase = 0;

	if (!nodes || VEC_RESERVE(*out, found->count)) {
		free(nodes);
		return -ENOMEM;
	}
	for (size_t i = found->count; i--;) {
		nodes[i].size++;
		if (found->items[i].depth)
			nodes[found->items[i].parent].size += nodes[i].size;
	}
	for (size_t i = 0; i < found->count; i++) {
		struct module_total node = found->items[i];
		uint32_t *next = node.depth ? &nodes[node.parent].next : &next_phase;

		nodes[i].place = *next;
		nodes[i].next = *next + 1;
		*next += nodes[i].size;
		node.parent = nodes[node.parent].place;
		out->items[nodes[i].place] = node;
	}
	out->count = found->count;
	free(nodes);
	return 0;
}

int modules_list(const struct kinds *kinds, module_tree *out)
{
	size_t count = has_callers(kinds) ? kinds->launches.count : 0;
	module_tree found = { 0 };
	struct map by_key = { 0 };
	int err = 0;

	for (size_t place = 0; !err && place < count; place++)
		err = add_to_path(kinds, place, &by_key, &found);
	err = err ?: put_in_order(&found, out);
	VEC_FREE(found);
	map_free(&by_key);
	return err;
}

/* The autograd thread has no stack. This is where the job waits for it, if at one line only. */
static uint32_t find_backward_call(const struct stacks *stacks)
{
	uint32_t found = 0;

	for (uint32_t stack = 1; stack < stacks->frames.count; stack++) {
		const struct function *function = stack_function(stacks, stack);

		if (function->is_own || strcmp(function->name, "backward") != 0 ||
		    !strstr(function->file, "torch/"))
			continue;
		if (found && stack_line_key(stacks, found) != stack_line_key(stacks, stack))
			return 0;
		found = found ?: stack;
	}
	return found;
}

static int by_count(const void *a, const void *b)
{
	const struct caller *first = a, *second = b;

	return COMPARE(second->count, first->count) ?: COMPARE(first->module, second->module) ?: COMPARE(first->stack, second->stack);
}

int callers_list(const struct kinds *kinds, caller_list *out)
{
	const struct job *job = kinds->job;
	size_t count = has_callers(kinds) ? kinds->launches.count : 0;
	uint32_t backward = count ? find_backward_call(&job->trace->stacks) : 0;
	struct map by_key = { 0 };
	int err = 0;

	for (size_t place = 0; !err && place < count; place++) {
		const struct deep_launch *launch = &job->launches.items[place];
		const uint64_t *op =
			launch->address ? map_find(&job->op_by_key, launch->address) : NULL;
		struct caller caller = { op ? job->ops.items[*op].name : launch->name,
					 launch->stack
						 ?: launch->phase == PHASE_BACKWARD ? backward
										    : 0,
					 launch->module, .phase = launch->phase };
		double seen = (double)kinds->launches.items[place].seen * kinds->scale;
		uint64_t *at;

		if (!(seen > 0) || !launch->phase)
			continue;
		at = map_insert(&by_key,
				hash_mix(hash_mix(hash_mix(caller.phase, 0),
						  key_pair(caller.name, caller.module)),
					 stack_line_key(&job->trace->stacks, caller.stack)));
		err = !at || (!*at && VEC_PUSH(*out, caller)) ? -ENOMEM : 0;
		if (err)
			break;
		*at = *at ?: out->count;
		out->items[*at - 1].count += seen;
		out->items[*at - 1].queued_ns += launch->queued_us == QUEUED_UNKNOWN
							 ? NAN
							 : seen * launch->queued_us * NS_PER_US;
	}
	VEC_FOR(caller, *out)
		caller->queued_ns /= caller->count;
	VEC_SORT(*out, by_count);
	map_free(&by_key);
	return err;
}
