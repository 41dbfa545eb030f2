/* What a process's file descriptors are. */
#pragma once

#include <sys/types.h>

#include "analysis/support/base.h"
#include "bpf/events.h"

#define DESCRIPTOR_NAME_SIZE 512

/* FILE_UNKNOWN if it is closed. */
enum file_type descriptor_describe(pid_t pid, int fd, char name[DESCRIPTOR_NAME_SIZE]);
/* Whether one of its first descriptors is this "socket:[N]" or "pipe:[N]". */
bool process_holds(pid_t pid, const char *link);
bool process_has_driver_open(pid_t pid);
