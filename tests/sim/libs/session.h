/* A job's side door to the device model, for what the vendor's interfaces have no room for. */
#pragma once

#include "tests/sim/device/model.h"

/* What the runtime's next send on this thread stands for. */
struct next_task {
	struct work work;
	uint32_t name;
};

extern _Thread_local struct next_task session_next_task;

const char *session_folder(void);
struct model *session_model(void);
/* The host-wide id of the job's device. */
uint32_t session_device(void);
/* The CPU time that the vendor's libraries take for a launch. */
uint64_t session_dispatch_ns(void);
struct queue *session_queue(uint32_t sq_id);
/* The number in an environment variable. */
uint64_t session_setting(const char *name, uint64_t fallback);

void session_spin(uint64_t ns);
void session_start_thread(const char *name, void *(*run)(void *), void *argument);
/* Zeroed memory; exits if there is none. */
void *session_alloc(size_t size);
