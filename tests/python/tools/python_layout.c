/* Prints what the product takes for the layout of CPython 3.MINOR.MICRO, as macros for layout.c.in.
 */
#include <stdio.h>
#include <stdlib.h>

#include "user/python/layouts.h"

#define SHOW(name, value) printf("#define OUR_%s %zu\n", name, (size_t)(value))
#define LAYOUT(field) SHOW(#field, layout->field)
#define OFFSET(field) SHOW(#field, layout->offsets.field)
#define CONSTANT(name) SHOW(#name, PYTHON_##name)
#define GIL(field) SHOW("gil_" #field, offsetof(struct python_gil, field))
#define COLLECTOR(name, field) SHOW("gc_" #name, offsetof(struct python_collector, field))

int main(int argc, char **argv)
{
	const struct python_layout *layout =
		argc == 3 ? python_layout(strtoul(argv[1], NULL, 10), strtoul(argv[2], NULL, 10))
			  : NULL;

	if (!layout)
		return 1;
	LAYOUT(runtime_interpreter), LAYOUT(runtime_gil), LAYOUT(interpreter_gil);
	LAYOUT(interpreter_runtime), LAYOUT(interpreter_collector);
	LAYOUT(interpreter_generations), LAYOUT(interpreter_youngest);
	LAYOUT(interpreter_modules), LAYOUT(type_shared_keys);
	LAYOUT(code_size), LAYOUT(ascii_data), LAYOUT(compact_data);
	OFFSET(thread_id), OFFSET(thread_frame), OFFSET(has_cframe), OFFSET(cframe_frame);
	OFFSET(frame_size), OFFSET(frame_previous), OFFSET(frame_code), OFFSET(frame_instruction);
	OFFSET(code_first_line), OFFSET(code_file), OFFSET(code_name), OFFSET(code_lines);
	CONSTANT(OBJECT_TYPE), CONSTANT(OBJECT_SIZE), CONSTANT(BYTES_DATA), CONSTANT(TEXT_HASH);
	CONSTANT(TEXT_STATE), CONSTANT(TYPE_BASIC_SIZE), CONSTANT(TYPE_FLAGS), CONSTANT(CODE_HEAD);
	CONSTANT(THREAD_INTERPRETER), CONSTANT(TYPE_DICT_OFFSET), CONSTANT(INT_DIGITS);
	OFFSET(frame_locals), CONSTANT(TYPE_NAME);
	CONSTANT(DICT_KEYS), CONSTANT(DICT_VALUES);
	GIL(last_holder), GIL(locked), GIL(switches);
	SHOW("gc_count", offsetof(struct python_generations, of[2].count));
	COLLECTOR(collections, statistics[2].collections);
	COLLECTOR(collecting, collecting);
	return 0;
}
