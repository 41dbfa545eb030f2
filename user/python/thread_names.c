#include "user/python/thread_names.h"

#include <stdio.h>
#include <stdlib.h>

#include "analysis/support/text.h"
#include "user/process/proxy.h"
#include "user/python/objects.h"

#define DIGIT_BITS 30

struct names_request {
	pid_t pid;
	struct python_build build; /* whose layout is static, and so is in the proxy too */
};

/* An address has two digits. */
static uint64_t read_address(const struct memory *memory, uint64_t object)
{
	uint32_t digits[2];

	if (!python_is_instance(memory, object, PYTHON_TYPE_IS_INT) ||
	    memory_read(memory, object + PYTHON_INT_DIGITS, digits, sizeof(digits)))
		return 0;
	return (uint64_t)digits[1] << DIGIT_BITS | digits[0];
}

/* threading._active, which maps each pthread_t to its Thread. */
static struct python_dict open_active(const struct memory *memory, const struct python_build *build)
{
	const struct python_layout *layout = build->layout;
	uint64_t interpreter = memory_word(memory, build->runtime + layout->runtime_interpreter);
	uint64_t modules = memory_word(memory, interpreter + layout->interpreter_modules);
	uint64_t module = python_dict_find(memory, layout,
					   python_dict_open(memory, layout, modules), "threading");
	struct python_dict globals =
		python_dict_open(memory, layout, memory_word(memory, module + PYTHON_MODULE_DICT));

	return python_dict_open(memory, layout,
				python_dict_find(memory, layout, globals, "_active"));
}

size_t python_thread_names_read(const struct memory *memory, const struct python_build *build,
				struct python_thread_name out[PYTHON_MAX_THREAD_NAMES])
{
	const struct python_layout *layout = build->layout;
	struct python_dict active = open_active(memory, build);
	size_t count = 0;

	for (uint32_t at = 0, tried = 0; at < active.count && tried < PYTHON_MAX_THREAD_NAMES;
	     at++) {
		uint64_t thread = python_dict_value(memory, &active, at);
		struct python_dict attributes;
		char *name;

		if (!thread)
			continue;
		tried++;
		attributes = python_attributes_open(memory, layout, thread);
		/* It is among the first that Thread.__init__ sets. */
		attributes.count = MIN(attributes.count, 64);
		if (python_str_read(memory, layout,
				    python_dict_find(memory, layout, attributes, "_name"), &name))
			continue;
		out[count].pthread = read_address(memory, python_dict_key(memory, &active, at));
		snprintf(out[count].name, sizeof(out->name), "%s", name);
		text_trim_partial(out[count++].name);
		free(name);
	}
	return count;
}

static ssize_t run_read(const struct proxy_arguments *arguments)
{
	struct names_request request = *(const struct names_request *)arguments->input;
	struct memory memory = { memory_read_in_proxy, &request.pid };

	return (ssize_t)(python_thread_names_read(&memory, &request.build, arguments->output) *
			 sizeof(struct python_thread_name));
}

size_t python_thread_names_of(pid_t pid, const struct python_build *build,
			      struct python_thread_name out[PYTHON_MAX_THREAD_NAMES])
{
	struct names_request request = { pid, *build };
	ssize_t size = proxy_call(&(struct proxy_call){
		.run = run_read,
		.input = &request,
		.input_size = sizeof(request),
		.output = out,
		.output_size = PYTHON_MAX_THREAD_NAMES * sizeof(*out),
		.resource = { RESOURCE_MEMORY, pid, NULL },
	});

	return (size_t)MAX(size, 0) / sizeof(*out);
}
