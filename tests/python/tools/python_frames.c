/* For each line "CODE_ADDRESS INSTRUCTION" of its input, prints that frame of the Python PID. */
#include <stdio.h>
#include <stdlib.h>

#include "user/python/frames.h"
#include "user/python/stacks.h"

int main(int argc, char **argv)
{
	pid_t pid = argc == 2 ? (pid_t)strtol(argv[1], NULL, 10) : 0;
	struct memory memory = { memory_read_process, &pid };
	struct python_build build;
	struct python_stacks stacks = { .pid = pid, .build = &build };
	struct frame_name names[PYTHON_MAX_NAMES];
	char line[64], *rest;

	if (python_build_find(pid, &(uint64_t){ 0 }, &build) || !build.layout)
		return 1;
	while (fgets(line, sizeof(line), stdin)) {
		struct python_frame frame = { .code = strtoull(line, &rest, 10) };
		_Alignas(uint64_t) uint8_t head[PYTHON_CODE_HEAD];

		frame.instruction = strtoull(rest, NULL, 10);
		python_code_fingerprint(&memory, &build.layout->offsets, frame.code, head,
					&frame.fingerprint);
		puts(python_stack_name(&stacks, &frame, 1, 0, names) ? frame_name_text(names).text
								     : "");
	}
	python_stacks_free(&stacks);
	return 0;
}
