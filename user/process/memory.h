/* The memory of a process. It is untrusted, and may change between two reads. */
#pragma once

#include <sys/types.h>

#include "analysis/support/base.h"

struct memory {
	/* Returns 0 if all of it was read, else -errno. */
	int (*read)(void *context, uint64_t address, void *out, size_t size);
	void *context;
};

/* The `read` of a live process, whose context points to its pid. It stops nothing. */
int memory_read_process(void *pid, uint64_t address, void *out, size_t size);
/* The same, for a function that proxy_call() runs. */
int memory_read_in_proxy(void *pid, uint64_t address, void *out, size_t size);

/* Returns the size of its output, or -errno. */
typedef ssize_t memory_inspector(const struct memory *memory, const void *input, void *output,
				 size_t room);

#define INSPECTION_INPUT_SIZE 256

/* Runs a function that makes many reads in the proxy, so it may use nothing else of ours. */
ssize_t memory_inspect(pid_t pid, memory_inspector *inspect, const void *input, size_t input_size,
		       void *output, size_t room);

/* The mangled class name of a C++ object that has a vtable; else "". */
void memory_class_name(const struct memory *memory, uint64_t object, char *out, size_t size);
/* Gives "" where it cannot be read. */
void memory_text(const struct memory *memory, uint64_t address, char *out, size_t size);
/* Likewise, and false, unless it is all letters, digits and underscores. */
bool memory_identifier(const struct memory *memory, uint64_t address, char *out, size_t size);

static inline int memory_read(const struct memory *memory, uint64_t address, void *out, size_t size)
{
	return memory->read(memory->context, address, out, size);
}

/* 0 where it cannot be read. */
static inline uint64_t memory_word(const struct memory *memory, uint64_t address)
{
	uint64_t word;

	return memory_read(memory, address, &word, sizeof(word)) ? 0 : word;
}
