#include "user/probes/tracefs.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <unistd.h>

#include "user/process/proc_files.h"

#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

/* Runs on a thread of its own, whose mount namespace ends with it. The descriptor lives on. */
static void *mount_privately(void *result)
{
	int *events = result;

	if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
	    mount("tracefs", "/sys", "tracefs", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) ||
	    (*events = open("/sys/events", FOLDER_FLAGS)) < 0)
		*events = -errno;
	return NULL;
}

int tracefs_open(void)
{
	int events = open("/sys/kernel/tracing/events", FOLDER_FLAGS), err;
	pthread_t mounter;

	if (events >= 0)
		return events;
	err = pthread_create(&mounter, NULL, mount_privately, &events);
	if (err)
		return -err;
	pthread_join(mounter, NULL);
	return events;
}

int tracefs_event_id(int events, const char *event)
{
	char text[32];
	ssize_t size = read_text_file(text, sizeof(text), "/proc/self/fd/%d/%s/id", events, event);

	return size < 0 ? (int)size : (int)strtol(text, NULL, 10);
}

int tracefs_field_offset(int events, const char *event, const char *field)
{
	char text[8192], pattern[64];
	ssize_t size =
		read_text_file(text, sizeof(text), "/proc/self/fd/%d/%s/format", events, event);
	const char *found;

	if (size < 0)
		return (int)size;
	snprintf(pattern, sizeof(pattern), " %s;\toffset:", field);
	found = strstr(text, pattern);
	return found ? (int)strtol(found + strlen(pattern), NULL, 10) : -ENOENT;
}
