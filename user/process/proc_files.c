#include "user/process/proc_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "analysis/support/map.h"
#include "user/process/job_file.h"

/* From proc(5), counting from the state, which follows the name. */
enum {
	STAT_PARENT = 1,
	STAT_FLAGS = 6,
	STAT_THREADS = 17,
	STAT_START_TIME = 19,
	STAT_PENDING_SIGNALS = 28
};
#define PF_EXITING 0x4
#define PF_FORKNOEXEC 0x40
#define PF_SIGNALED 0x400
#define PF_KTHREAD 0x200000
#define MAX_VALUE 1024
#define CUT_NAME_LENGTH 15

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
	uint64_t fields[STAT_PENDING_SIGNALS + 1] = { 0 };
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
	/* A title may be a whole command line, whose options are none of our business. */
	if (strstr(out->name, " -"))
		*strstr(out->name, " -") = '\0';
	state = rest[2];
	rest += 3;
	for (size_t i = 1; i < ARRAY_SIZE(fields); i++)
		fields[i] = strtoull(rest, &rest, 10);
	out->parent = (pid_t)fields[STAT_PARENT];
	out->threads = fields[STAT_THREADS];
	out->start_time = fields[STAT_START_TIME];
	out->ended = (state == 'Z' || state == 'X') && fields[STAT_THREADS] <= 1;
	out->runs = state == 'R';
	/* When a process exits, its other threads are sent SIGKILL. */
	out->is_exiting = fields[STAT_FLAGS] & (PF_EXITING | PF_SIGNALED) ||
			  fields[STAT_PENDING_SIGNALS] >> (SIGKILL - 1) & 1;
	out->forked = fields[STAT_FLAGS] & PF_FORKNOEXEC;
	out->kernel = fields[STAT_FLAGS] & PF_KTHREAD;
	return 0;
}

void process_complete_name(pid_t pid, char name[COMM_SIZE])
{
	char first[PATH_MAX];
	const char *whole = first;
	FILE *file;

	/* A title may be a whole command line, and an argument a secret, so one word is all. */
	if (strlen(name) != CUT_NAME_LENGTH || strpbrk(name, " \t="))
		return;
	file = job_file_open_proc(pid, process_proc_id(pid), "cmdline");
	if (!file)
		return;
	first[fread(first, 1, sizeof(first) - 1, file)] = '\0';
	fclose(file);
	first[strcspn(first, " \t\n=")] = '\0';
	if (strncmp(whole, name, CUT_NAME_LENGTH) != 0)
		whole = basename(first);
	if (strncmp(whole, name, CUT_NAME_LENGTH) == 0)
		snprintf(name, COMM_SIZE, "%.*s", COMM_SIZE - 1, whole);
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

static bool is_live(pid_t tid)
{
	struct process_status status;

	return process_status_read(tid, &status) == 0 && !status.is_exiting;
}

pid_t process_live_thread(pid_t pid)
{
	pid_list tids = { 0 };
	pid_t found = 0;

	if (is_live(pid))
		return pid;
	/* They are listed from the oldest on, which is the likeliest to stay. */
	list_numbers(&tids, "/proc/%d/task", pid);
	for (size_t i = 0; !found && i < tids.count; i++)
		found = is_live(tids.items[i]) ? tids.items[i] : 0;
	VEC_FREE(tids);
	return found;
}

pid_t process_proc_id(pid_t pid)
{
	return process_live_thread(pid) ?: pid;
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
	FILE *file = job_file_open_proc(pid, process_proc_id(pid), "environ");
	char *entry = NULL;
	size_t capacity = 0;
	int err = 0;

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

static ssize_t run_read_syscall(const struct proxy_arguments *arguments)
{
	return read_text_file(arguments->output, arguments->output_size, "/proc/%d/syscall",
			      *(const pid_t *)arguments->input);
}

bool thread_blocked_in(pid_t tid, long *number, uint64_t arguments[3])
{
	char text[256] = "", *rest;

	/* It waits for a lock that the process holds throughout an exec. */
	proxy_call(&(struct proxy_call){
		.run = run_read_syscall,
		.input = &tid,
		.input_size = sizeof(tid),
		.output = text,
		.output_size = sizeof(text),
		.resource = { RESOURCE_LOCKS, process_of_thread(tid), NULL },
	});
	*number = strtol(text, &rest, 10);
	if (rest == text)
		return false;
	for (int i = 0; i < 3; i++)
		arguments[i] = strtoull(rest, &rest, 16);
	return true;
}
