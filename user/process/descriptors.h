/* What a process's file descriptors are. */
#pragma once

#include <sys/types.h>

#include "analysis/support/base.h"
#include "bpf/events.h"

#define DESCRIPTOR_NAME_SIZE 512

/* FILE_UNKNOWN if it is closed. */
enum file_type descriptor_describe(pid_t pid, int fd, char name[DESCRIPTOR_NAME_SIZE]);

enum socket_peer {
	PEER_UNKNOWN,
	PEER_LOOPBACK,
	PEER_NETWORK,
};

/* Renames "socket:[N]" after its peer, if that can be found. It reads whole kernel tables. */
enum socket_peer descriptor_name_peer(pid_t pid, char name[DESCRIPTOR_NAME_SIZE]);
bool process_has_driver_open(pid_t pid);
