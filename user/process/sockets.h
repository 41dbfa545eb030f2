/* Where a process's sockets lead. */
#pragma once

#include <sys/types.h>

#include "analysis/support/base.h"
#include "bpf/events.h"

#define SOCKET_NAME_SIZE 160

enum socket_peer {
	PEER_UNKNOWN,
	PEER_LOOPBACK,
	PEER_NETWORK,
};

struct socket_facts {
	char name[SOCKET_NAME_SIZE]; /* "" if it has no address */
	enum socket_peer peer;
	enum socket_role role;
	uint64_t peer_inode; /* 0 unless its other end is in the same network namespace */
};

/* Of the socket that was connected to this sockaddr, which is untrusted. */
struct socket_facts socket_connected_to(const void *address, size_t size);
/* Of a descriptor whose link is "socket:[N]". It may read whole kernel tables. */
struct socket_facts socket_look_up(pid_t pid, const char *link);
/* Whether one of the first sockets in an epoll set has the role SOCKET_SERVER. */
bool epoll_set_serves(pid_t pid, int fd);
