#include "user/process/sockets.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "analysis/support/text.h"
#include "user/process/descriptors.h"
#include "user/process/proc_files.h"

#define MAX_SOCKET_LINES 20000
#define MAX_POLLED_SOCKETS 4
#define PATH_SIZE sizeof(((struct sockaddr_un *)NULL)->sun_path)

struct endpoint {
	struct in6_addr address;
	uint16_t port, family;
};

static bool is_loopback(const struct endpoint *end)
{
	if (end->family == AF_INET || IN6_IS_ADDR_V4MAPPED(&end->address))
		return end->address.s6_addr[end->family == AF_INET ? 0 : 12] == IN_LOOPBACKNET;
	return IN6_IS_ADDR_LOOPBACK(&end->address);
}

static void name_endpoint(struct socket_facts *facts, const char *preposition,
			  const struct endpoint *end)
{
	char address[INET6_ADDRSTRLEN];

	if (inet_ntop(end->family, &end->address, address, sizeof(address)))
		snprintf(facts->name, sizeof(facts->name), "socket %s %s port %u", preposition,
			 address, end->port);
}

static void name_remote(struct socket_facts *facts, const struct endpoint *end)
{
	name_endpoint(facts, facts->role == SOCKET_SERVER ? "from" : "to", end);
	facts->peer = is_loopback(end) ? PEER_LOOPBACK : PEER_NETWORK;
}

/* An abstract name starts with NUL, for which ss writes "@". */
static void name_path(struct socket_facts *facts, const char *path, size_t size)
{
	bool is_abstract = size && !*path;

	snprintf(facts->name, sizeof(facts->name), "socket %s %s%.*s",
		 facts->role == SOCKET_SERVER ? "on" : "to", is_abstract ? "@" : "",
		 (int)(size - is_abstract), path + is_abstract);
}

struct socket_facts socket_connected_to(const void *address, size_t size)
{
	struct socket_facts facts = { .role = SOCKET_CLIENT };
	struct endpoint end = { 0 };
	union {
		struct sockaddr_in ipv4;
		struct sockaddr_in6 ipv6;
		struct sockaddr_un local;
	} given;

	memset(&given, 0, sizeof(given));
	if (size)
		memcpy(&given, address, MIN(size, sizeof(given)));
	end.family = given.local.sun_family;
	end.port = ntohs(given.ipv4.sin_port);
	if (end.family == AF_INET)
		end.address.s6_addr32[0] = given.ipv4.sin_addr.s_addr;
	else
		end.address = given.ipv6.sin6_addr;
	if (end.family == AF_UNIX)
		name_path(&facts, given.local.sun_path, PATH_SIZE);
	else if (end.family == AF_INET || end.family == AF_INET6)
		name_remote(&facts, &end);
	return facts;
}

struct table_row {
	struct endpoint local, remote;
	uint64_t inode;
	bool listens;
};

typedef VEC(struct table_row) row_list;

/* The table prints an address as 32-bit words in host order, then ":" and the port. */
static struct endpoint parse_endpoint(const char *field)
{
	size_t words = MIN(strcspn(field, ":") / 8, 4);
	struct endpoint end = { .family = words == 1 ? AF_INET : AF_INET6 };

	for (size_t i = 0; i < words; i++) {
		char digits[9] = { 0 };

		memcpy(digits, field + 8 * i, 8);
		end.address.s6_addr32[i] = strtoul(digits, NULL, 16);
	}
	if (field[8 * words])
		end.port = strtoul(field + 8 * words + 1, NULL, 16);
	return end;
}

static void read_table(pid_t pid, const char *table, row_list *rows)
{
	char line[512], local[64], remote[64], state[4], inode[32];
	FILE *file;

	snprintf(line, sizeof(line), "/proc/%d/net/%s", pid, table);
	file = fopen(line, "re");
	if (!file)
		return;
	while (rows->count < MAX_SOCKET_LINES && fgets(line, sizeof(line), file)) {
		if (sscanf(line, "%*s %63s %63s %3s %*s %*s %*s %*s %*s %31s", local, remote, state,
			   inode) == 4 &&
		    VEC_PUSH(*rows,
			     (struct table_row){ parse_endpoint(local), parse_endpoint(remote),
						 strtoull(inode, NULL, 10),
						 strtoul(state, NULL, 16) == TCP_LISTEN }))
			break;
	}
	fclose(file);
}

static bool are_same(const struct endpoint *a, const struct endpoint *b)
{
	return a->port == b->port && IN6_ARE_ADDR_EQUAL(&a->address, &b->address);
}

static void describe_row(const row_list *rows, const struct table_row *own,
			 struct socket_facts *facts)
{
	if (!own->remote.port) {
		facts->role = SOCKET_SERVER;
		name_endpoint(facts, "on", &own->local);
		return;
	}
	facts->role = SOCKET_CLIENT;
	VEC_FOR(row, *rows) {
		if (row->listens && row->local.port == own->local.port)
			facts->role = SOCKET_SERVER;
		if (are_same(&row->local, &own->remote) && are_same(&row->remote, &own->local))
			facts->peer_inode = row->inode;
	}
	name_remote(facts, &own->remote);
	if (facts->peer_inode)
		facts->peer = PEER_LOOPBACK;
}

static bool find_in_table(pid_t pid, const char *table, uint64_t inode, struct socket_facts *facts)
{
	row_list rows = { 0 };
	bool found = false;

	read_table(pid, table, &rows);
	for (size_t i = 0; !found && i < rows.count; i++) {
		found = rows.items[i].inode == inode;
		if (found)
			describe_row(&rows, &rows.items[i], facts);
	}
	VEC_FREE(rows);
	return found;
}

/* A netlink socket answers for the network namespace that it was made in. */
static int open_diagnosis(pid_t pid)
{
	int ours = open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC), theirs, fd = -1;
	struct stat our_status, their_status;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/ns/net", pid);
	theirs = open(path, O_RDONLY | O_CLOEXEC);
	if (ours >= 0 && theirs >= 0 && !fstat(ours, &our_status) &&
	    !fstat(theirs, &their_status)) {
		bool is_foreign = our_status.st_ino != their_status.st_ino;

		/* Entering our own first shows that there is a way back. */
		if (!is_foreign || (!setns(ours, CLONE_NEWNET) && !setns(theirs, CLONE_NEWNET)))
			fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK,
				    NETLINK_SOCK_DIAG);
		if (is_foreign)
			setns(ours, CLONE_NEWNET);
	}
	if (ours >= 0)
		close(ours);
	if (theirs >= 0)
		close(theirs);
	return fd;
}

struct unix_socket {
	char path[PATH_SIZE];
	size_t path_size;
	uint32_t peer;
};

static bool ask_unix(int diagnosis, uint32_t inode, struct unix_socket *out)
{
	struct {
		struct nlmsghdr header;
		struct unix_diag_req body;
	} request = {
		{ sizeof(request), SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST },
		{ AF_UNIX, .udiag_states = ~0U, .udiag_ino = inode,
		  .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER, .udiag_cookie = { ~0U, ~0U } },
	};
	struct {
		struct nlmsghdr header;
		struct unix_diag_msg body;
		struct rtattr attributes[128];
	} reply;
	ssize_t left = send(diagnosis, &request, sizeof(request), 0) < 0
			       ? -1
			       : recv(diagnosis, &reply, sizeof(reply), 0);

	*out = (struct unix_socket){ 0 };
	left -= (ssize_t)NLMSG_LENGTH(sizeof(reply.body));
	if (left < 0 || reply.header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
		return false;
	for (struct rtattr *item = reply.attributes; RTA_OK(item, left);
	     item = RTA_NEXT(item, left)) {
		if (item->rta_type == UNIX_DIAG_PEER && RTA_PAYLOAD(item) >= sizeof(out->peer))
			memcpy(&out->peer, RTA_DATA(item), sizeof(out->peer));
		if (item->rta_type != UNIX_DIAG_NAME)
			continue;
		out->path_size = MIN(RTA_PAYLOAD(item), sizeof(out->path));
		memcpy(out->path, RTA_DATA(item), out->path_size);
	}
	return true;
}

/* Only the listening side of a connection has a name, and neither end of a pair has. */
static bool find_unix(pid_t pid, uint32_t inode, struct socket_facts *facts)
{
	int diagnosis = open_diagnosis(pid);
	struct unix_socket own, other;
	bool found;

	if (diagnosis < 0)
		return false;
	found = ask_unix(diagnosis, inode, &own);
	facts->peer_inode = own.peer;
	if (found && own.path_size) {
		facts->role = SOCKET_SERVER;
		name_path(facts, own.path, own.path_size);
	} else if (found && own.peer && ask_unix(diagnosis, own.peer, &other) && other.path_size) {
		facts->role = SOCKET_CLIENT;
		name_path(facts, other.path, other.path_size);
	}
	close(diagnosis);
	return found;
}

struct socket_facts socket_look_up(pid_t pid, const char *link)
{
	static const char *const tables[] = { "tcp", "tcp6", "udp", "udp6" };
	uint64_t inode = text_starts_with(link, "socket:[")
				 ? strtoull(link + strlen("socket:["), NULL, 10)
				 : 0;
	pid_t thread = process_proc_id(pid);
	struct socket_facts facts = { 0 };
	bool found = !inode || find_unix(thread, inode, &facts);

	for (size_t i = 0; !found && i < ARRAY_SIZE(tables); i++)
		found = find_in_table(thread, tables[i], inode, &facts);
	return facts;
}

bool epoll_set_serves(pid_t pid, int fd)
{
	char text[2048], link[DESCRIPTOR_NAME_SIZE];
	unsigned sockets = 0;

	read_text_file(text, sizeof(text), "/proc/%d/fdinfo/%d", process_proc_id(pid), fd);
	for (char *line = text; sockets < MAX_POLLED_SOCKETS && (line = strstr(line, "\ntfd:"));) {
		int polled = (int)strtol(line + strlen("\ntfd:"), &line, 10);

		if (descriptor_describe(pid, polled, link) != FILE_SOCKET)
			continue;
		if (socket_look_up(pid, link).role == SOCKET_SERVER)
			return true;
		sockets++;
	}
	return false;
}
