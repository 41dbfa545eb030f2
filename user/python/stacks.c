#include "user/python/stacks.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "user/python/code.h"

/* Bounds how long new code could pass for freed code with the very same fingerprint. */
#define TRUSTED_NS NS_PER_S
#define MAX_CACHED_BYTES (16 << 20)
#define FRAME_SIZE 1024

/* In the form of Python's own frames that have no file, so neither passes for the job's code. */
#define UNREAD_FRAME "? (<unread>)"
#define OUTER_FRAMES "... (<outer frames>)"

struct known_code {
	struct python_code code;
	uint64_t read_ns;
	/* Most frames are callers, which are seen at the same instruction again and again. */
	uint32_t instruction;
	char *text;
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

static void forget(struct known_code *known)
{
	python_code_free(&known->code);
	free(known->text);
	known->text = NULL;
}

void python_stacks_free(struct python_stacks *stacks)
{
	MAP_FOR(slot, stacks->codes) {
		struct known_code *known = map_pointer(&stacks->codes, slot->key);

		forget(known);
		free(known);
	}
	map_free(&stacks->codes);
	stacks->bytes = 0;
}

static size_t bytes_of(const struct python_code *code)
{
	return code->name ? 2 * (strlen(code->name) + strlen(code->file)) + code->lines.size : 0;
}

static struct known_code *find_code(struct python_stacks *stacks, const struct python_frame *frame,
				    uint64_t now_ns)
{
	uint64_t key = hash_mix(hash_mix(0, frame->code), frame->fingerprint);
	struct known_code *known = map_pointer(&stacks->codes, key);
	struct python_code code;

	if (known && now_ns - known->read_ns < TRUSTED_NS)
		return known;
	/* If it or its process has gone since, what was read before still holds for this frame. */
	if (python_code_read(stacks->memory, stacks->build, frame, &code))
		return known;
	if (!known) {
		known = calloc(1, sizeof(*known));
		if (!known || map_set(&stacks->codes, key, (uintptr_t)known)) {
			free(known);
			python_code_free(&code);
			return NULL;
		}
		stacks->bytes += sizeof(*known);
	}
	stacks->bytes += bytes_of(&code) - bytes_of(&known->code);
	forget(known);
	known->code = code;
	known->read_ns = now_ns;
	return known;
}

/* NULL without memory. */
static const char *frame_text(struct known_code *known, const struct python_layout *layout,
			      const struct python_frame *frame)
{
	const char *file = python_short_file(known->code.file);
	char text[FRAME_SIZE];
	uint32_t line;

	if (known->text && known->instruction == frame->instruction)
		return known->text;
	line = python_code_line(&known->code, layout, frame);
	if (line)
		snprintf(text, sizeof(text), "%.400s (%.600s:%u)", known->code.name, file, line);
	else
		snprintf(text, sizeof(text), "%.400s (%.600s)", known->code.name, file);
	free(known->text);
	known->text = strdup(text);
	known->instruction = frame->instruction;
	return known->text;
}

static char *prepend(char *start, const char *frame)
{
	size_t length = strlen(frame);
	bool is_last = !*start;
	char *begin = start - length - !is_last;

	memcpy(begin, frame, length + 1);
	if (!is_last)
		begin[length] = ';';
	return begin;
}

const char *python_stack_text(struct python_stacks *stacks, const struct python_frame *frames,
			      size_t count, uint64_t now_ns, char out[PYTHON_STACK_SIZE])
{
	char *start = out + PYTHON_STACK_SIZE - 1;
	bool any_read = false;
	size_t done;

	*start = '\0';
	if (stacks->bytes > MAX_CACHED_BYTES)
		python_stacks_free(stacks);
	for (done = 0; done < count && start > out + FRAME_SIZE + sizeof(OUTER_FRAMES); done++) {
		struct known_code *known = find_code(stacks, &frames[done], now_ns);
		const char *text;

		if (known && !known->code.name)
			continue;
		text = known ? frame_text(known, stacks->build->layout, &frames[done]) : NULL;
		any_read |= text != NULL;
		start = prepend(start, text ? text : UNREAD_FRAME);
	}
	if (done < count || count >= PYTHON_MAX_FRAMES)
		start = prepend(start, OUTER_FRAMES);
	return any_read ? start : "";
}
