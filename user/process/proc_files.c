#include "user/process/proc_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "analysis/support/map.h"

/* From proc(5), counting from the state, which follows the name. */
enum {
	STAT_PARENT = 1,
	STAT_FLAGS = 6,
	STAT_THREADS = 17,
	STAT_START_TIME = 19
};
#define PF_FORKNOEXEC 0x40
#define PF_KTHREAD 0x200000
#define MAX_VALUE 1024

ssize_t read_text_file(char *out, size_t size, const char *path_format, ...)
{
	char path[PATH_MAX];
	va_list arguments;
	ssize_t got = 0;
	size_t used = 0;
	int fd, err;

	va_start(arguments, path_format);
	vsnprintf(path, sizeof(path), path_format, arguments);
	va_end(arguments);
	out[0] = '\0';
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	while (used < size - 1 && (got = read(fd, out + used, size - 1 - used)) > 0)
		used += got;
	err = got < 0 ? -errno : 0;
	close(fd);
	out[used] = '\0';
	return err ? err : (ssize_t)used;
}

int process_status_read(pid_t pid, struct process_status *out)
{
	uint64_t fields[STAT_START_TIME + 1] = { 0 };
	char text[1024], *name, *rest, state;

	/* The file under task/ does not add up all threads. */
	if (read_text_file(text, sizeof(text), "/proc/%d/task/%d/stat", pid, pid) <= 0)
		return -ESRCH;
	name = strchr(text, '(');
	rest = strrchr(text, ')');
	if (!name || !rest || strlen(rest) < 4)
		return -ESRCH;
	*out = (struct process_status){ 0 };
	snprintf(out->name, sizeof(out->name), "%.*s", (int)(rest - name - 1), name + 1);
	state = rest[2];
	rest += 3;
	for (size_t i = 1; i < ARRAY_SIZE(fields); i++)
		fields[i] = strtoull(rest, &rest, 10);
	out->parent = (pid_t)fields[STAT_PARENT];
	out->start_time = fields[STAT_START_TIME];
	out->ended = (state == 'Z' || state == 'X') && fields[STAT_THREADS] <= 1;
	out->forked = fields[STAT_FLAGS] & PF_FORKNOEXEC;
	out->kernel = fields[STAT_FLAGS] & PF_KTHREAD;
	return 0;
}

uint64_t process_start_time(pid_t pid)
{
	struct process_status status;

	return process_status_read(pid, &status) ? 0 : status.start_time;
}

pid_t process_of_thread(pid_t tid)
{
	char text[512], *line;

	read_text_file(text, sizeof(text), "/proc/%d/status", tid);
	line = strstr(text, "\nTgid:");
	return line ? (pid_t)strtol(line + strlen("\nTgid:"), NULL, 10) : 0;
}

int list_numbers(pid_list *out, const char *path_format, ...)
{
	char path[PATH_MAX];
	struct dirent *entry;
	va_list arguments;
	DIR *folder;
	int err = 0;

	va_start(arguments, path_format);
	vsnprintf(path, sizeof(path), path_format, arguments);
	va_end(arguments);
	folder = opendir(path);
	if (!folder)
		return -errno;
	while (!err && (entry = readdir(folder))) {
		if (!entry->d_name[strspn(entry->d_name, "0123456789")])
			err = VEC_PUSH(*out, (pid_t)strtol(entry->d_name, NULL, 10));
	}
	closedir(folder);
	return err;
}

bool pid_list_has(const pid_list *list, pid_t pid)
{
	VEC_FOR(each, *list) {
		if (*each == pid)
			return true;
	}
	return false;
}

/* Not every kernel has the `children` files, so ask each process for its parent. */
int list_descendants(pid_list *family)
{
	pid_list all = { 0 }, parents = { 0 };
	int err = list_numbers(&all, "/proc");

	VEC_FOR(pid, all) {
		struct process_status status;

		if (!err)
			err = VEC_PUSH(parents,
				       process_status_read(*pid, &status) ? 0 : status.parent);
	}
	for (size_t member = 0; !err && member < family->count; member++) {
		for (size_t i = 0; !err && i < parents.count; i++) {
			if (parents.items[i] == family->items[member] && all.items[i] != getpid() &&
			    !pid_list_has(family, all.items[i]))
				err = VEC_PUSH(*family, all.items[i]);
		}
	}
	VEC_FREE(all);
	VEC_FREE(parents);
	return err;
}

int process_variables(pid_t pid, const char *const *names,
		      int (*found)(void *context, const char *name, const char *value),
		      void *context)
{
	char path[64], *entry = NULL;
	size_t capacity = 0;
	int err = 0;
	FILE *file;

	snprintf(path, sizeof(path), "/proc/%d/environ", pid);
	file = fopen(path, "re");
	if (!file)
		return 0;
	while (!err && getdelim(&entry, &capacity, '\0', file) > 0) {
		char *value = strchr(entry, '=');

		if (!value || strlen(value) > MAX_VALUE)
			continue;
		*value++ = '\0';
		for (const char *const *name = names; !err && *name; name++) {
			if (strcmp(*name, entry) == 0)
				err = found(context, *name, value);
		}
	}
	free(entry);
	fclose(file);
	return err;
}

bool thread_blocked_in(pid_t tid, long *number, uint64_t arguments[3])
{
	char text[256], *rest;

	read_text_file(text, sizeof(text), "/proc/%d/syscall", tid);
	*number = strtol(text, &rest, 10);
	if (rest == text)
		return false;
	for (int i = 0; i < 3; i++)
		arguments[i] = strtoull(rest, &rest, 16);
	return true;
}
