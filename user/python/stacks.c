#include "user/python/stacks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "user/python/code.h"

/*
 * Bounds how long new code could pass for freed code with the very same fingerprint. Code that has
 * lasted is likely to last, so it is trusted for as long again, up to the second of these.
 */
#define TRUSTED_NS NS_PER_S
#define LONGEST_TRUST_NS (60 * NS_PER_S)
#define MAX_CACHED_BYTES (16 << 20)

/* In the form of Python's own frames that have no file, so neither passes for the job's code. */
static const struct frame_name unread_frame = { "?", "<unread>", .kind = FRAME_PYTHON };
static const struct frame_name outer_frames = { "...", "<outer frames>", .kind = FRAME_PYTHON };

struct known_code {
	struct python_code code;
	const char *short_file;
	uint64_t first_read_ns, trusted_until_ns;
	/* Most frames are callers, which are seen at the same instruction again and again. */
	uint32_t instruction, line;
};

const char *python_short_file(const char *path)
{
	static const char *const folders[] = { "site-packages/", "dist-packages/" };
	const char *library;

	for (size_t i = 0; i < ARRAY_SIZE(folders); i++) {
		library = strstr(path, folders[i]);
		if (library)
			return library;
	}
	library = strstr(path, "lib/python3");
	if (!library)
		library = strstr(path, "lib64/python3");
	return library ? library : path[0] == '<' ? path : basename(path);
}

void python_stacks_free(struct python_stacks *stacks)
{
	MAP_FOR(slot, stacks->codes) {
		struct known_code *known = map_pointer(&stacks->codes, slot->key);

		python_code_free(&known->code);
		free(known);
	}
	map_free(&stacks->codes);
	stacks->bytes = 0;
}

static size_t bytes_of(const struct python_code *code)
{
	return code->name ? strlen(code->name) + strlen(code->file) + code->lines.size : 0;
}

static struct known_code *find_code(struct python_stacks *stacks, const struct python_frame *frame,
				    uint64_t now_ns)
{
	uint64_t key = hash_mix(hash_mix(0, frame->code), frame->fingerprint);
	struct known_code *known = map_pointer(&stacks->codes, key);
	struct python_code code;

	if (known && now_ns < known->trusted_until_ns)
		return known;
	if (known)
		known->trusted_until_ns =
			now_ns + MIN(TRUSTED_NS + now_ns - known->first_read_ns, LONGEST_TRUST_NS);
	/* If it or its process has gone since, what was read before still holds for this frame. */
	if (stacks->pid ? python_code_of(stacks->pid, stacks->build, frame, &code)
			: python_code_read(stacks->memory, stacks->build, frame, &code))
		return known;
	if (!known) {
		known = calloc(1, sizeof(*known));
		if (!known || map_set(&stacks->codes, key, (uintptr_t)known)) {
			free(known);
			python_code_free(&code);
			return NULL;
		}
		stacks->bytes += sizeof(*known);
		known->first_read_ns = now_ns;
		known->trusted_until_ns = now_ns + TRUSTED_NS;
	}
	stacks->bytes += bytes_of(&code) - bytes_of(&known->code);
	python_code_free(&known->code);
	known->code = code;
	known->short_file = code.name ? python_short_file(code.file) : NULL;
	known->line = 0;
	return known;
}

static struct frame_name name_of(struct known_code *known, const struct python_layout *layout,
				 const struct python_frame *frame)
{
	if (!known->line || known->instruction != frame->instruction)
		known->line = python_code_line(&known->code, layout, frame);
	known->instruction = frame->instruction;
	return (struct frame_name){ known->code.name, known->short_file, known->line,
				    FRAME_PYTHON };
}

size_t python_stack_name(struct python_stacks *stacks, const struct python_frame *frames,
			 size_t count, uint64_t now_ns, struct frame_name out[PYTHON_MAX_NAMES])
{
	bool any_read = false;
	size_t named = 0;

	if (stacks->bytes > MAX_CACHED_BYTES)
		python_stacks_free(stacks);
	if (count >= PYTHON_MAX_FRAMES)
		out[named++] = outer_frames;
	for (size_t i = MIN(count, PYTHON_MAX_FRAMES); i--;) {
		struct known_code *known = find_code(stacks, &frames[i], now_ns);

		if (known && !known->code.name)
			continue;
		any_read |= known != NULL;
		out[named++] =
			known ? name_of(known, stacks->build->layout, &frames[i]) : unread_frame;
	}
	return any_read ? named : 0;
}

size_t python_stack_calls(struct python_stacks *stacks, const struct python_frame *frames,
			  size_t count, uint64_t now_ns, struct python_call out[PYTHON_MAX_FRAMES])
{
	size_t named = 0;

	for (size_t i = MIN(count, PYTHON_MAX_FRAMES); i--;) {
		const struct known_code *known = find_code(stacks, &frames[i], now_ns);

		if (known && known->code.name)
			out[named++] = (struct python_call){ known->code.name, known->code.file,
							     frames[i].first_argument &
								     ~PYTHON_REFERENCE_TAG };
	}
	return named;
}
