/* What /proc tells about processes and threads. Reading it stops and changes nothing. */
#pragma once

#include <sys/types.h>

#include "analysis/support/vec.h"
#include "hal/live/clock.h"

#define COMM_SIZE 64

typedef VEC(pid_t) pid_list;

struct process_status {
	char name[COMM_SIZE];
	pid_t parent;
	unsigned threads;
	uint64_t start_time; /* with the pid, it names one process for good */
	bool ended; /* a zombie with no threads left */
	bool runs; /* or waits for a CPU */
	bool is_exiting; /* this one thread is, or has exited */
	bool forked; /* it has not called exec since */
	bool kernel;
};

/* Reads up to `size` - 1 bytes of a small file and ends them with NUL. Returns them or -errno. */
ssize_t read_text_file(char *out, size_t size, const char *path_format, ...) PRINTF_LIKE(3, 4);
/* Also for a thread. Returns 0 or -ESRCH. */
int process_status_read(pid_t pid, struct process_status *out);
/* Completes a name that the kernel has cut short, from the process's title or its program. */
void process_complete_name(pid_t pid, char name[COMM_SIZE]);
/* 0 if there is no such process. */
uint64_t process_start_time(pid_t pid);
/* The process that a thread belongs to, or 0. */
pid_t process_of_thread(pid_t tid);
/* The first thread while it lives, then the oldest that does; 0 once the process is ending. */
pid_t process_live_thread(pid_t pid);
/* Where in /proc its memory, descriptors and cgroups show. A first thread that exits has none. */
pid_t process_proc_id(pid_t pid);
/* Appends the entries of a folder that are numbers: processes, threads or descriptors. */
int list_numbers(pid_list *out, const char *path_format, ...) PRINTF_LIKE(2, 3);
/* Appends all descendants of the processes in the list; parents come before their children. */
int list_descendants(pid_list *family);
bool pid_list_has(const pid_list *list, pid_t pid);

/* Calls `found` for each of the named variables that the process was started with. */
int process_variables(pid_t pid, const char *const *names,
		      int (*found)(void *context, const char *name, const char *value),
		      void *context);

/* The system call that a thread is blocked in: its number, -1 for none. False if it runs. */
bool thread_blocked_in(pid_t tid, long *number, uint64_t arguments[3]);
