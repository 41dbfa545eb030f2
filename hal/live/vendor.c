#include "hal/live/vendor.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define DCMI_FOLDER "/usr/local/dcmi"
#define DCMI_UNSUPPORTED (-8255)
#define DRIVER_UNSUPPORTED 0xfffe

static _Thread_local struct vendor_call *current;

bool vendor_find(const char *root, const char *library, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "%s/" VENDOR_FOLDER "/%s", root, library);
	if (access(path, F_OK) == 0)
		return true;
	if (strcmp(root, DEFAULT_ASCEND_ROOT) != 0)
		return false;
	snprintf(path, PATH_MAX, DCMI_FOLDER "/%s", library);
	return access(path, F_OK) == 0;
}

void *vendor_open(const char *root, const char *library, char why[VENDOR_TEXT_SIZE])
{
	char path[PATH_MAX];
	void *handle;

	if (!vendor_find(root, library, path)) {
		snprintf(why, VENDOR_TEXT_SIZE, "%s is not installed", library);
		return NULL;
	}
	vendor_enter("dlopen");
	handle = dlopen(path, RTLD_LAZY | RTLD_LOCAL);
	vendor_leave(0);
	if (!handle)
		snprintf(why, VENDOR_TEXT_SIZE, "%s", dlerror());
	return handle;
}

static void on_fault(int number)
{
	if (current)
		current->has_faulted = true;
	signal(number, SIG_DFL);
	raise(number);
}

void vendor_track_calls(struct vendor_call *call)
{
	static const int faults[] = { SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT };

	current = call;
	for (size_t i = 0; i < sizeof(faults) / sizeof(faults[0]); i++)
		sigaction(faults[i], &(struct sigaction){ .sa_handler = on_fault }, NULL);
}

int vendor_explain(int result, char why[VENDOR_TEXT_SIZE])
{
	if (result == VENDOR_MISSING)
		snprintf(why, VENDOR_TEXT_SIZE, "%s is missing", current->name);
	else
		snprintf(why, VENDOR_TEXT_SIZE, "%s returned %d", current->name, result);
	return result;
}

bool vendor_lacks_support(int result)
{
	return result == VENDOR_MISSING || result == DCMI_UNSUPPORTED ||
	       result == DRIVER_UNSUPPORTED;
}

void vendor_enter(const char *name)
{
	snprintf(current->name, sizeof(current->name), "%s", name);
	current->since_ns = monotonic_ns();
}

int vendor_leave(int result)
{
	current->since_ns = 0;
	return result;
}
