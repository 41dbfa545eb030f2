/* Names the files behind descriptors. Events reach us late, when a file may be closed again. */
#include "hal/abi/ioctls.h"
#include "user/process/descriptors.h"
#include "user/process/sockets.h"
#include "user/record/state.h"

/* dup2 replaces a descriptor unseen, so what was looked up holds for only about a second. */
#define EPOCH_SHIFT 30
#define MAX_PEER_LOOKUPS 128
#define EVENT_LOOP_NAME "the sockets of an event loop"
#define MAPS_KEPT_NS NS_PER_S
/* Time enough to send a request on a connection that was made for it. */
#define NEW_CONNECTION_NS (50 * NS_PER_MS)
#define PEER_WORTHY_NS NS_PER_MS

struct known_file {
	uint32_t name;
	uint8_t type;
	uint8_t has_peer : 1, peer : 2; /* whether it was looked for, and enum socket_peer */
	uint8_t role : 2; /* enum socket_role */
	uint8_t is_announced : 1; /* by EVENT_SOCKET, so that its name is among the opened */
	uint16_t epoch;
};

_Static_assert(sizeof(struct known_file) == sizeof(uint64_t), "it is a map's value");

void file_closed(struct process *process, uint32_t fd)
{
	free(map_pointer(&process->opened, fd));
	map_remove(&process->opened, fd);
	map_remove(&process->files, fd);
}

/* Most files are never waited for, so the path stays out of the capture until one is. */
void file_opened(struct recorder *recorder, struct process *process, uint32_t fd, const char *path)
{
	char *copy = strdup(path);

	file_closed(process, fd);
	if (!copy || map_set(&process->opened, fd, (uintptr_t)copy)) {
		free(copy);
		journal_check(&recorder->journal, -ENOMEM);
	}
}

static struct known_file known_file(const struct process *process, uint32_t fd)
{
	uint64_t value = map_get(&process->files, fd);
	struct known_file file;

	memcpy(&file, &value, sizeof(file));
	return file;
}

static void remember(struct recorder *recorder, struct process *process, uint32_t fd,
		     struct known_file file)
{
	uint64_t value;

	memcpy(&value, &file, sizeof(value));
	journal_check(&recorder->journal, map_set(&process->files, fd, value));
}

void socket_opened(struct recorder *recorder, struct process *process, const struct event *event,
		   const void *address)
{
	struct socket_facts facts = { "socket from a client", .role = SOCKET_SERVER };

	if (!event->file.is_accepted) {
		facts = socket_connected_to(address, event->data_size);
		process->connected_fd = event->file.fd;
		process->connected_ns = event->time_ns;
	}
	if (!facts.name[0])
		return;
	file_opened(recorder, process, event->file.fd, facts.name);
	remember(recorder, process, event->file.fd,
		 (struct known_file){ .type = FILE_SOCKET,
				      .peer = facts.peer,
				      .role = facts.role,
				      .is_announced = true });
}

void files_free(struct process *process)
{
	maps_free(&process->mapped_files);
	MAP_FOR(slot, process->opened)
		free(map_pointer(&process->opened, slot->key));
	map_free(&process->opened);
	map_free(&process->files);
}

/* The count falls again with time. */
static bool may_look_up(struct recorder *recorder)
{
	bool may = recorder->peer_lookups < MAX_PEER_LOOKUPS;

	recorder->peer_lookups += may;
	return may;
}

static struct known_file look_up(struct recorder *recorder, struct process *process, uint32_t fd,
				 bool wants_peer)
{
	const char *opened_as = map_pointer(&process->opened, fd);
	char name[DESCRIPTOR_NAME_SIZE];
	struct known_file file = { .type = descriptor_describe(process->pid, (int)fd, name),
				   .has_peer = wants_peer };

	if (opened_as && strcmp(basename(opened_as), basename(name)) != 0) {
		file.type = is_driver_node_name(opened_as) ? FILE_DRIVER : FILE_REGULAR;
		file.name = journal_text(&recorder->journal, opened_as);
		return file;
	}
	if (file.type == FILE_SOCKET && wants_peer && may_look_up(recorder)) {
		struct socket_facts facts = socket_look_up(process->pid, name);

		file.peer = facts.peer;
		file.role = facts.role;
		file.name =
			journal_lasting_text(&recorder->journal, facts.name[0] ? facts.name : name);
		return file;
	}
	if (file.type == FILE_EPOLL && wants_peer && may_look_up(recorder)) {
		file.role =
			epoll_set_serves(process->pid, (int)fd) ? SOCKET_SERVER : SOCKET_UNKNOWN;
		file.name = journal_lasting_text(&recorder->journal, EVENT_LOOP_NAME);
		return file;
	}
	file.name =
		journal_text(&recorder->journal, file.type == FILE_EPOLL ? EVENT_LOOP_NAME : name);
	return file;
}

uint32_t describe_file(struct recorder *recorder, struct process *process, uint32_t fd,
		       uint64_t waited_ns, uint8_t *type)
{
	uint16_t epoch = recorder->journal.now_ns >> EPOCH_SHIFT;
	bool wants_peer = waited_ns >= PEER_WORTHY_NS && (process->is_job || process->hops);
	struct known_file file = known_file(process, fd), fresh;

	if (file.is_announced) {
		file.name =
			journal_text(&recorder->journal, map_pointer(&process->opened, fd) ?: "");
	} else if (!map_find(&process->files, fd) ||
		   (file.type == FILE_SOCKET || file.type == FILE_EPOLL
			    ? wants_peer && !file.has_peer
			    : file.epoch != epoch)) {
		fresh = look_up(recorder, process, fd, wants_peer);
		/* The process may have ended by now. */
		if (fresh.name)
			file = fresh;
		file.epoch = epoch;
		remember(recorder, process, fd, file);
	}
	*type = file.type;
	return file.name;
}

uint8_t file_peer_flag(const struct process *process, uint32_t fd)
{
	struct known_file file = known_file(process, fd);

	return file.peer == PEER_LOOPBACK  ? OFF_CPU_LOOPBACK
	       : file.peer == PEER_NETWORK ? OFF_CPU_NETWORK
					   : 0;
}

enum socket_role file_role(const struct process *process, uint32_t fd, uint64_t since_ns)
{
	enum socket_role role = known_file(process, fd).role;

	return role == SOCKET_CLIENT && fd == process->connected_fd &&
			       since_ns < process->connected_ns + NEW_CONNECTION_NS
		       ? SOCKET_NEW_CLIENT
		       : role;
}

uint32_t describe_mapped_file(struct recorder *recorder, struct process *process, uint64_t address)
{
	struct journal *journal = &recorder->journal;
	const struct mapping *mapping;

	/* An address is soon another file's, as when a loader goes on to its next shard. */
	if (journal->now_ns > process->mapped_files_ns + MAPS_KEPT_NS ||
	    (!maps_at(&process->mapped_files, address) &&
	     journal->now_ns > process->mapped_files_ns + MAPS_KEPT_NS / 10)) {
		maps_free(&process->mapped_files);
		maps_read_kind(process->pid, MAPS_FILES, &process->mapped_files);
		process->mapped_files_ns = monotonic_ns();
	}
	mapping = maps_at(&process->mapped_files, address);
	return mapping ? journal_text(journal, mapping->path) : 0;
}

/* A job may have ended before its first ioctl reaches us. */
void files_learn_driver(struct recorder *recorder, struct process *process)
{
	char name[DESCRIPTOR_NAME_SIZE];
	pid_list descriptors = { 0 };
	uint8_t type;

	list_numbers(&descriptors, "/proc/%d/fd", process_proc_id(process->pid));
	VEC_FOR(fd, descriptors) {
		if (descriptor_describe(process->pid, *fd, name) == FILE_DRIVER)
			describe_file(recorder, process, *fd, 0, &type);
	}
	VEC_FREE(descriptors);
}
