#include "user/python/modules.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "user/python/objects.h"

#define MOST_CHILDREN 512

struct module_request {
	const struct python_layout *layout; /* static, and so in the proxy too */
	uint64_t object, parent;
};

bool python_function_runs_module(const char *name)
{
	/* A compiled or scripted forward() leaves no frame, and one with a closure no plain self.
	 */
	return strcmp(name, "_wrapped_call_impl") == 0 || strcmp(name, "forward") == 0 ||
	       strcmp(name, "construct") == 0;
}

static struct python_dict open_children(const struct memory *memory,
					const struct python_layout *layout, uint64_t module)
{
	struct python_dict attributes = python_attributes_open(memory, layout, module);

	return python_dict_open(memory, layout,
				python_dict_find(memory, layout, attributes, "_modules")
					?: python_dict_find(memory, layout, attributes, "_cells"));
}

/* Appends the key under which a module has a child. */
static bool say_key(const struct memory *memory, const struct python_layout *layout, uint64_t key,
		    char name[MODULE_NAME_SIZE])
{
	size_t used = strlen(name);
	char *text;

	if (python_str_read(memory, layout, key, &text))
		return false;
	snprintf(name + used, MODULE_NAME_SIZE - used, "%s%s", used ? "." : "", text);
	free(text);
	return true;
}

static uint64_t key_of(const struct memory *memory, struct python_dict children, uint64_t child)
{
	for (uint32_t at = 0; at < MIN(children.count, MOST_CHILDREN); at++) {
		if (python_dict_value(memory, &children, at) == child)
			return python_dict_key(memory, &children, at);
	}
	return 0;
}

/* A ModuleList is never called, so its members are looked for one level further down. */
static void find_name(const struct memory *memory, const struct python_layout *layout,
		      uint64_t object, uint64_t parent, char name[MODULE_NAME_SIZE])
{
	struct python_dict children = open_children(memory, layout, parent);

	if (say_key(memory, layout, key_of(memory, children, object), name))
		return;
	for (uint32_t at = 0; at < MIN(children.count, MOST_CHILDREN / 16); at++) {
		uint64_t key = key_of(
			memory,
			open_children(memory, layout, python_dict_value(memory, &children, at)),
			object);

		if (key && say_key(memory, layout, python_dict_key(memory, &children, at), name) &&
		    say_key(memory, layout, key, name))
			return;
	}
}

int python_module_read(const struct memory *memory, const struct python_layout *layout,
		       uint64_t object, uint64_t parent, struct python_module *out)
{
	uint64_t type = memory_word(memory, object + PYTHON_OBJECT_TYPE);

	*out = (struct python_module){ "", "" };
	if (!open_children(memory, layout, object).keys ||
	    !memory_identifier(memory, memory_word(memory, type + PYTHON_TYPE_NAME),
			       out->class_name, sizeof(out->class_name)))
		return -ENOENT;
	if (parent)
		find_name(memory, layout, object, parent, out->name);
	return 0;
}

static ssize_t inspect(const struct memory *memory, const void *input, void *out, size_t room)
{
	const struct module_request *request = input;

	return python_module_read(memory, request->layout, request->object, request->parent, out)
		       ?: (ssize_t)room;
}

int python_module_of(pid_t pid, const struct python_layout *layout, uint64_t object,
		     uint64_t parent, struct python_module *out)
{
	struct module_request request = { layout, object, parent };
	ssize_t size = memory_inspect(pid, inspect, &request, sizeof(request), out, sizeof(*out));

	return (int)MIN(size, 0);
}
