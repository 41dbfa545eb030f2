/*
 * Loads the vendor's libraries and keeps track of the calls into them. Any call may block for a
 * minute or crash, so whatever includes this runs in a helper process.
 */
#pragma once

#include <dlfcn.h>
#include <limits.h>
#include <stdatomic.h>

#include "hal/live/clock.h"

#define DEFAULT_ASCEND_ROOT "/usr/local/Ascend"
#define VENDOR_FOLDER "driver/lib64/driver"
#define VENDOR_COMMON_FOLDER "driver/lib64/common"
#define VENDOR_TEXT_SIZE 512

/* What a call gives if the library lacks the symbol. */
#define VENDOR_MISSING INT_MIN

/* Safe anywhere: it only looks for the file. */
bool vendor_find(const char *root, const char *library, char path[PATH_MAX]);
/* NULL on failure, with the reason in `why`. A library is never unloaded. */
void *vendor_open(const char *root, const char *library, char why[VENDOR_TEXT_SIZE]);

/* A thread's latest call. It lies in shared memory, so a hang or a crash can be put down to it. */
struct vendor_call {
	char name[48];
	_Atomic uint64_t since_ns; /* 0 once it has returned */
	_Atomic bool has_faulted; /* other threads may have been in calls at the time */
};

/* Every thread calls this before any of the rest. */
void vendor_track_calls(struct vendor_call *call);
/* "dcmi_init returned -8005". Returns `result`. */
int vendor_explain(int result, char why[VENDOR_TEXT_SIZE]);
bool vendor_lacks_support(int result);

/* These take a function pointer that has the name of its symbol. */
#define VENDOR_RESOLVE(library, function) ((function) = dlsym(library, #function))
#define VENDOR_CALL(function, ...)                                                                 \
	(vendor_enter(#function),                                                                  \
	 vendor_leave((function) ? (function)(__VA_ARGS__) : VENDOR_MISSING))

void vendor_enter(const char *name);
int vendor_leave(int result);
