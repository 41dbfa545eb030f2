#include "user/python/code.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "user/process/proxy.h"
#include "user/python/frames.h"
#include "user/python/objects.h"

/* So that a whole code object fits in one answer of the proxy. */
#define MAX_LINE_TABLE (PROXY_OUTPUT_SIZE - 8192)
/* The count of an immortal object is below this. A freed one holds 0 or a pointer instead. */
#define MAX_REFERENCES (1ULL << 33)
/* From 3.14 on, flags lie above these bits of the count. */
#define REFERENCE_BITS ((1ULL << 48) - 1)

static int read_lines(const struct memory *memory, uint64_t object, struct line_table *out)
{
	uint64_t size = memory_word(memory, object + PYTHON_OBJECT_SIZE);

	if (!python_is_instance(memory, object, PYTHON_TYPE_IS_BYTES))
		return -ESTALE;
	if (size > MAX_LINE_TABLE) {
		out->first_line = 0;
		return 0;
	}
	out->bytes = malloc(size + 1);
	if (!out->bytes)
		return -ENOMEM;
	out->size = size;
	return memory_read(memory, object + PYTHON_BYTES_DATA, out->bytes, size) ? -ESTALE : 0;
}

/* Returns whether it is a live code object, and the one that the probe saw. */
static bool read_head(const struct memory *memory, const struct python_build *build,
		      const struct python_frame *frame, uint8_t *head)
{
	uint32_t fingerprint;

	return python_code_fingerprint(memory, &build->layout->offsets, frame->code, head,
				       &fingerprint) == 0 &&
	       fingerprint == frame->fingerprint &&
	       (python_word(head, 0) & REFERENCE_BITS) - 1 < MAX_REFERENCES &&
	       python_word(head, PYTHON_OBJECT_TYPE) == build->code_type;
}

/* From 3.13 on, a call from C leaves a frame whose code is None, which is immortal. */
static bool is_none(const struct memory *memory, const struct python_build *build, uint64_t object)
{
	return build->layout->minor >= 13 && (int32_t)memory_word(memory, object) < 0 &&
	       (memory_word(memory, object) & REFERENCE_BITS) < MAX_REFERENCES &&
	       memory_word(memory, object + PYTHON_OBJECT_TYPE) != build->code_type;
}

/* What 3.12 leaves instead, and what 3.13 puts under an inlined __init__. */
static bool is_stub(const struct python_code *code)
{
	return strcmp(code->file, "<shim>") == 0 || strcmp(code->file, "__init__") == 0;
}

int python_code_read(const struct memory *memory, const struct python_build *build,
		     const struct python_frame *frame, struct python_code *out)
{
	const struct python_offsets *offsets = &build->layout->offsets;
	_Alignas(uint64_t) uint8_t head[PYTHON_CODE_HEAD];
	int err;

	*out = (struct python_code){ 0 };
	if (!read_head(memory, build, frame, head))
		return is_none(memory, build, frame->code) ? 0 : -ESTALE;
	memcpy(&out->lines.first_line, head + offsets->code_first_line, sizeof(int32_t));
	err = python_str_read(memory, build->layout, python_word(head, offsets->code_name),
			      &out->name);
	if (!err)
		err = python_str_read(memory, build->layout, python_word(head, offsets->code_file),
				      &out->file);
	if (!err)
		err = read_lines(memory, python_word(head, offsets->code_lines), &out->lines);
	/* If it is still alive, so were its parts while they were read. */
	if (!err && !read_head(memory, build, frame, head))
		err = -ESTALE;
	if (err || is_stub(out))
		python_code_free(out);
	return err;
}

struct code_request {
	pid_t pid;
	struct python_frame frame;
	struct python_build build; /* whose layout is static, and so is in the proxy too */
};

/* The name and the file, each with its terminator, and then the table of lines. */
struct code_answer {
	int32_t first_line;
	char bytes[];
};

static ssize_t run_read(const struct proxy_arguments *arguments)
{
	struct code_request request = *(const struct code_request *)arguments->input;
	struct memory memory = { memory_read_in_proxy, &request.pid };
	struct code_answer *answer = arguments->output;
	struct python_code code;
	int err = python_code_read(&memory, &request.build, &request.frame, &code);
	char *end;

	if (err || !code.name)
		return err;
	answer->first_line = code.lines.first_line;
	end = stpcpy(stpcpy(answer->bytes, code.name) + 1, code.file) + 1;
	if (code.lines.size)
		end = mempcpy(end, code.lines.bytes, code.lines.size);
	python_code_free(&code);
	return end - (char *)answer;
}

static int take_answer(const struct code_answer *answer, size_t size, struct python_code *out)
{
	const char *file = answer->bytes + strlen(answer->bytes) + 1,
		   *lines = file + strlen(file) + 1;

	out->name = strdup(answer->bytes);
	out->file = strdup(file);
	out->lines.first_line = answer->first_line;
	out->lines.size = (const char *)answer + size - lines;
	out->lines.bytes = malloc(out->lines.size + 1);
	if (out->name && out->file && out->lines.bytes) {
		memcpy(out->lines.bytes, lines, out->lines.size);
		return 0;
	}
	python_code_free(out);
	return -ENOMEM;
}

int python_code_of(pid_t pid, const struct python_build *build, const struct python_frame *frame,
		   struct python_code *out)
{
	struct code_request request = { pid, *frame, *build };
	struct proxy_call call = { .run = run_read,
				   .input = &request,
				   .input_size = sizeof(request),
				   .output = malloc(PROXY_OUTPUT_SIZE),
				   .output_size = PROXY_OUTPUT_SIZE,
				   .resource = { RESOURCE_MEMORY, pid, NULL } };
	ssize_t size = call.output ? proxy_call(&call) : -ENOMEM;
	int err;

	*out = (struct python_code){ 0 };
	err = size > 0 ? take_answer(call.output, size, out) : (int)size;
	free(call.output);
	return err;
}

void python_code_free(struct python_code *code)
{
	free(code->name);
	free(code->file);
	free(code->lines.bytes);
	*code = (struct python_code){ 0 };
}

uint32_t python_code_line(const struct python_code *code, const struct python_layout *layout,
			  const struct python_frame *frame)
{
	uint32_t offset = frame->instruction;

	if (layout->minor == 10)
		offset *= sizeof(uint16_t);
	else if (layout->minor > 10)
		offset -= (uint32_t)(frame->code + layout->code_size);
	/* A frame that has not begun points just before its first instruction. */
	if (offset >= (uint32_t) - sizeof(uint16_t))
		return MAX(code->lines.first_line, 0);
	return python_line(layout->minor, &code->lines, offset);
}
