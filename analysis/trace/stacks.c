#include "analysis/trace/stacks.h"

#include <stdio.h>

#include "analysis/support/text.h"

/* The recorder cuts a file's path down to one of these, or else to its base name. */
static bool is_library_file(const char *file)
{
	static const char *const starts[] = { "site-packages/", "dist-packages/", "lib/python3",
					      "lib64/python3", "<" };

	for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
		if (text_starts_with(file, starts[i]))
			return true;
	}
	return false;
}

static int find_function(struct stacks *stacks, const struct frame_name *name, uint32_t *out)
{
	uint64_t key =
		hash_mix(hash_mix(name->kind, hash_bytes(name->function, strlen(name->function))),
			 hash_bytes(name->file, strlen(name->file)));
	const uint64_t *known = map_find(&stacks->function_by_key, key);
	struct function function;

	*out = known ? *known : stacks->functions.count;
	if (known)
		return 0;
	function = (struct function){ strdup(name->function), strdup(name->file), name->kind,
				      name->kind == FRAME_PYTHON && !is_library_file(name->file) };
	if (function.name && function.file && !VEC_PUSH(stacks->functions, function))
		return map_set(&stacks->function_by_key, key, *out);
	free(function.name);
	free(function.file);
	return -ENOMEM;
}

/* These are part of a line of the function that holds them, as 3.12 itself has most of them. */
static bool is_comprehension(const struct function *function, const struct function *caller)
{
	static const char *const names[] = { "<genexpr>", "<listcomp>", "<dictcomp>", "<setcomp>" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		if (strcmp(function->name, names[i]) == 0)
			return strcmp(function->file, caller->file) == 0;
	}
	return false;
}

static bool hides(const struct function *function, const struct function *shown)
{
	return function->kind == FRAME_PYTHON && (!shown || (function->is_own >= shown->is_own &&
							     !is_comprehension(function, shown)));
}

uint32_t stacks_add(struct stacks *stacks, uint32_t caller, const struct frame_name *name)
{
	struct frame frame = { .line = name->line };
	const struct function *function;
	uint32_t stack;
	uint64_t key;

	if ((!stacks->frames.count && VEC_PUSH(stacks->frames, (struct frame){ 0 })) ||
	    find_function(stacks, name, &frame.function))
		return 0;
	frame.caller = stack_frame(stacks, caller)->depth < MAX_STACK_DEPTH ? caller : 0;
	key = hash_mix(hash_mix(0, key_pair(frame.caller, frame.function)), frame.line);
	stack = map_get(&stacks->frame_by_key, key);
	if (stack)
		return stack;
	stack = stacks->frames.count;
	function = &stacks->functions.items[frame.function];
	frame.depth = stack_frame(stacks, frame.caller)->depth + 1;
	frame.shown = stack_line(stacks, frame.caller);
	if (hides(function, frame.shown ? stack_function(stacks, frame.shown) : NULL))
		frame.shown = stack;
	return VEC_PUSH(stacks->frames, frame) || map_set(&stacks->frame_by_key, key, stack)
		       ? 0
		       : stack;
}

int stacks_sweep(struct stacks *stacks, uint32_t *table, const struct map *live)
{
	struct stacks kept = { 0 };
	int err = 0;

	MAP_FOR(slot, stacks->frame_by_id)
		table[slot->value] |= map_find(live, slot->key) != NULL;
	for (size_t old = stacks->frames.count; old-- > 1;)
		table[stack_frame(stacks, old)->caller] |= table[old];
	table[0] = 0;
	for (size_t old = 1; !err && old < stacks->frames.count; old++) {
		struct frame_name name = stack_name(stacks, old);

		if (!table[old])
			continue;
		table[old] = stacks_add(&kept, table[stack_frame(stacks, old)->caller], &name);
		err = table[old] ? 0 : -ENOMEM;
	}
	MAP_FOR(slot, stacks->frame_by_id) {
		if (!err && table[slot->value])
			err = map_set(&kept.frame_by_id, slot->key, table[slot->value]);
	}
	stacks_free(err ? &kept : stacks);
	if (!err)
		*stacks = kept;
	return err;
}

void stacks_free(struct stacks *stacks)
{
	VEC_FOR(function, stacks->functions) {
		free(function->name);
		free(function->file);
	}
	VEC_FREE(stacks->functions);
	VEC_FREE(stacks->frames);
	map_free(&stacks->frame_by_key);
	map_free(&stacks->function_by_key);
	map_free(&stacks->frame_by_id);
}

struct frame_name stack_name(const struct stacks *stacks, uint32_t stack)
{
	const struct function *function = stack_function(stacks, stack);

	return (struct frame_name){ function->name, function->file,
				    stack_frame(stacks, stack)->line, function->kind };
}

bool stack_has_function(const struct stacks *stacks, uint32_t stack, const char *part)
{
	for (; stack; stack = stack_frame(stacks, stack)->caller) {
		if (strstr(stack_function(stacks, stack)->name, part))
			return true;
	}
	return false;
}

size_t stack_unfold(const struct stacks *stacks, uint32_t stack, uint32_t out[MAX_STACK_DEPTH])
{
	size_t depth = stack ? stack_frame(stacks, stack)->depth : 0;

	for (size_t at = depth; at--; stack = stack_frame(stacks, stack)->caller)
		out[at] = stack;
	return depth;
}

struct frame_text frame_name_text(const struct frame_name *name)
{
	struct frame_text out;

	if (!*name->file)
		snprintf(out.text, sizeof(out.text), "%s", name->function);
	else if (name->kind != FRAME_PYTHON)
		snprintf(out.text, sizeof(out.text), "%s%s[%s]", name->function,
			 *name->function ? " " : "", name->file);
	else if (name->line)
		snprintf(out.text, sizeof(out.text), "%s (%s:%u)", name->function, name->file,
			 name->line);
	else
		snprintf(out.text, sizeof(out.text), "%s (%s)", name->function, name->file);
	text_trim_partial(out.text);
	return out;
}

struct frame_text frame_text(const struct stacks *stacks, uint32_t stack)
{
	struct frame_name name =
		stack ? stack_name(stacks, stack) : (struct frame_name){ "", .file = "" };

	return frame_name_text(&name);
}
