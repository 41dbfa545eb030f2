/* The driver's device nodes and ioctl commands. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum ioctl_effect {
	IOCTL_OTHER,
	IOCTL_SEND,
	IOCTL_WAIT,
	IOCTL_COPY,
	IOCTL_ALLOC,
	IOCTL_FREE
};

struct ioctl_command {
	const char *name;
	uint32_t number;
	enum ioctl_effect effect;
	int8_t address_at, bytes_at, direction_at; /* offsets in the argument, or -1 */
};

struct ioctl_fields {
	uint64_t address, bytes; /* 0 where the command has none */
	int direction; /* 0 H2H, 1 H2D, 2 D2H, 3 D2D; -1 unknown */
};

/* NULL unless all 32 bits match: other modules and older drivers reuse the same numbers. */
const struct ioctl_command *ioctl_find(uint32_t number);
/* `argument` is as the driver left it. */
struct ioctl_fields ioctl_decode(const struct ioctl_command *command, const void *argument,
				 size_t size);

/* Takes a path. */
bool is_driver_node_name(const char *path);
/* Takes a name from /proc/devices. */
bool is_driver_major_name(const char *name);
