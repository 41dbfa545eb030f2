#include "user/process/descriptors.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/support/text.h"
#include "hal/abi/ioctls.h"
#include "user/process/proc_files.h"
#include "user/process/proxy.h"

#define MAX_SOCKET_LINES 20000

/* Majors are dynamic, but the same in every container. */
static bool is_driver_major(unsigned major)
{
	char text[8192], *rest = text, *line;

	read_text_file(text, sizeof(text), "/proc/devices");
	while ((line = strsep(&rest, "\n")) && !text_starts_with(line, "Block")) {
		char *name;

		if (strtoul(line, &name, 10) == major && name != line &&
		    is_driver_major_name(name + 1))
			return true;
	}
	return false;
}

static ssize_t run_stat(const struct proxy_arguments *arguments)
{
	/* Cached attributes will do, though NFS may ask its server even so. */
	return statx(AT_FDCWD, arguments->input, AT_STATX_DONT_SYNC, STATX_TYPE, arguments->output)
		       ? -errno
		       : (ssize_t)sizeof(struct statx);
}

static uint64_t mount_of(pid_t thread, int fd)
{
	char text[256];
	const char *line;

	read_text_file(text, sizeof(text), "/proc/%d/fdinfo/%d", thread, fd);
	line = strstr(text, "mnt_id:");
	return line ? strtoull(line + strlen("mnt_id:"), NULL, 10) : 0;
}

static enum file_type describe(pid_t thread, int fd, char name[DESCRIPTOR_NAME_SIZE])
{
	struct statx status;
	char path[64];
	ssize_t length;

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", thread, fd);
	length = readlink(path, name, DESCRIPTOR_NAME_SIZE - 1);
	name[MAX(length, 0)] = '\0';
	if (length <= 0)
		return FILE_UNKNOWN;
	if (text_starts_with(name, "socket:"))
		return FILE_SOCKET;
	if (text_starts_with(name, "pipe:"))
		return FILE_PIPE;
	if (text_starts_with(name, "anon_inode:"))
		return strstr(name, "eventfd")	   ? FILE_EVENTFD
		       : strstr(name, "eventpoll") ? FILE_EPOLL
						   : FILE_UNKNOWN;
	if (is_driver_node_name(name))
		return FILE_DRIVER;
	if (proxy_call(&(struct proxy_call){
		    .run = run_stat,
		    .input = path,
		    .input_size = sizeof(path),
		    .output = &status,
		    .output_size = sizeof(status),
		    .resource = { RESOURCE_MOUNT, mount_of(thread, fd), name },
	    }) < 0)
		return FILE_REGULAR;
	if (S_ISCHR(status.stx_mode) && is_driver_major(status.stx_rdev_major))
		return FILE_DRIVER;
	return S_ISFIFO(status.stx_mode) ? FILE_PIPE : FILE_REGULAR;
}

enum file_type descriptor_describe(pid_t pid, int fd, char name[DESCRIPTOR_NAME_SIZE])
{
	enum file_type type = describe(pid, fd, name);
	pid_t thread = name[0] ? pid : process_proc_id(pid);

	return thread == pid ? type : describe(thread, fd, name);
}

static bool is_loopback(const struct in6_addr *address, bool is_ipv4)
{
	if (is_ipv4 || IN6_IS_ADDR_V4MAPPED(address))
		return address->s6_addr[is_ipv4 ? 0 : 12] == IN_LOOPBACKNET;
	return IN6_IS_ADDR_LOOPBACK(address);
}

/* The table prints an address as 32-bit words in host order, then ":" and the port. */
static enum socket_peer format_peer(const char *field, char *name)
{
	size_t words = MIN(strcspn(field, ":") / 8, 4);
	char address[INET6_ADDRSTRLEN];
	struct in6_addr peer = { 0 };

	for (size_t i = 0; i < words; i++) {
		char digits[9] = { 0 };

		memcpy(digits, field + 8 * i, 8);
		peer.s6_addr32[i] = strtoul(digits, NULL, 16);
	}
	if (!field[8 * words] ||
	    !inet_ntop(words == 1 ? AF_INET : AF_INET6, &peer, address, sizeof(address)))
		return PEER_UNKNOWN;
	snprintf(name, DESCRIPTOR_NAME_SIZE, "socket to %s port %lu", address,
		 strtoul(field + 8 * words + 1, NULL, 16));
	return is_loopback(&peer, words == 1) ? PEER_LOOPBACK : PEER_NETWORK;
}

static bool find_peer(pid_t pid, const char *table, uint64_t inode, char *name,
		      enum socket_peer *out)
{
	char line[512], peer[64], number[32];
	bool found = false;
	FILE *file;

	snprintf(line, sizeof(line), "/proc/%d/net/%s", pid, table);
	file = fopen(line, "re");
	for (int i = 0; file && !found && i < MAX_SOCKET_LINES && fgets(line, sizeof(line), file);
	     i++)
		found = sscanf(line, "%*s %*s %63s %*s %*s %*s %*s %*s %*s %31s", peer, number) ==
				2 &&
			strtoull(number, NULL, 10) == inode;
	if (found && peer[strspn(peer, "0:")])
		*out = format_peer(peer, name);
	if (file)
		fclose(file);
	return found;
}

enum socket_peer descriptor_name_peer(pid_t pid, char name[DESCRIPTOR_NAME_SIZE])
{
	uint64_t inode = text_starts_with(name, "socket:[")
				 ? strtoull(name + strlen("socket:["), NULL, 10)
				 : 0;
	pid_t thread = process_proc_id(pid);
	enum socket_peer peer = PEER_UNKNOWN;

	if (inode && !find_peer(thread, "tcp", inode, name, &peer))
		find_peer(thread, "tcp6", inode, name, &peer);
	return peer;
}

bool process_has_driver_open(pid_t pid)
{
	char name[DESCRIPTOR_NAME_SIZE];
	pid_list descriptors = { 0 };
	pid_t thread = process_proc_id(pid);
	bool found = false;

	list_numbers(&descriptors, "/proc/%d/fd", thread);
	VEC_FOR(fd, descriptors)
		found = found || describe(thread, *fd, name) == FILE_DRIVER;
	VEC_FREE(descriptors);
	return found;
}
