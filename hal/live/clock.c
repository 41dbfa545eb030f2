#include "hal/live/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* The kernel gives its first time namespace this inode. */
#define HOST_TIME_NAMESPACE 0xEFFFFFFAU

int64_t monotonic_offset_ns;
static bool is_unknown;

static bool read_offset(void)
{
	FILE *file = fopen("/proc/self/timens_offsets", "re");
	char line[128], *rest = NULL;

	/* The first line is "monotonic SECONDS NANOSECONDS"; Linux 5.6 has the clock's number. */
	if (file && fgets(line, sizeof(line), file))
		rest = strchr(line, ' ');
	if (file)
		fclose(file);
	if (!rest)
		return false;
	monotonic_offset_ns = strtoll(rest, &rest, 10) * (int64_t)NS_PER_S;
	monotonic_offset_ns += strtoll(rest, NULL, 10);
	return true;
}

/* Before main, and so before any thread. A namespace's offsets are fixed once it has a member. */
__attribute__((constructor)) static void find_offset(void)
{
	struct stat own, of_children;

	if (stat("/proc/self/ns/time", &own) || own.st_ino == HOST_TIME_NAMESPACE)
		return;
	/* The file shows the offsets that our children will get. */
	is_unknown = stat("/proc/self/ns/time_for_children", &of_children) ||
		     of_children.st_ino != own.st_ino || !read_offset();
}

bool monotonic_is_known(void)
{
	return !is_unknown;
}
