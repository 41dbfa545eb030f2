/* Names the files behind descriptors. Events reach us late, when a file may be closed again. */
#include "hal/abi/ioctls.h"
#include "user/process/descriptors.h"
#include "user/record/state.h"

/* dup2 replaces a descriptor unseen, so what was looked up holds for only about a second. */
#define EPOCH_SHIFT 30
#define MAX_PEER_LOOKUPS 64
#define PEER_WORTHY_NS NS_PER_MS

struct known_file {
	uint32_t name;
	uint8_t type;
	uint8_t has_peer : 1, peer : 2; /* whether it was looked for, and enum socket_peer */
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

void files_free(struct process *process)
{
	MAP_FOR(slot, process->opened)
		free(map_pointer(&process->opened, slot->key));
	map_free(&process->opened);
	map_free(&process->files);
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
	if (file.type == FILE_SOCKET && wants_peer && recorder->peer_lookups++ < MAX_PEER_LOOKUPS) {
		file.peer = descriptor_name_peer(process->pid, name);
		file.name = journal_lasting_text(&recorder->journal, name);
		return file;
	}
	file.name = journal_text(&recorder->journal, name);
	return file;
}

uint32_t describe_file(struct recorder *recorder, struct process *process, uint32_t fd,
		       uint64_t waited_ns, uint8_t *type)
{
	uint16_t epoch = recorder->journal.now_ns >> EPOCH_SHIFT;
	const uint64_t *cached = map_find(&process->files, fd);
	bool wants_peer = waited_ns >= PEER_WORTHY_NS;
	struct known_file file = { 0 }, fresh;
	uint64_t value;

	if (cached)
		memcpy(&file, cached, sizeof(file));
	if (!cached ||
	    (file.type == FILE_SOCKET ? wants_peer && !file.has_peer : file.epoch != epoch)) {
		fresh = look_up(recorder, process, fd, wants_peer);
		/* The process may have ended by now. */
		if (fresh.name)
			file = fresh;
		file.epoch = epoch;
		memcpy(&value, &file, sizeof(value));
		journal_check(&recorder->journal, map_set(&process->files, fd, value));
	}
	*type = file.type;
	return file.name;
}

uint8_t file_peer_flag(const struct process *process, uint32_t fd)
{
	uint64_t value = map_get(&process->files, fd);
	struct known_file file;

	memcpy(&file, &value, sizeof(file));
	return file.peer == PEER_LOOPBACK  ? OFF_CPU_LOOPBACK
	       : file.peer == PEER_NETWORK ? OFF_CPU_NETWORK
					   : 0;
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
