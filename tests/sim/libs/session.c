#include "tests/sim/libs/session.h"

#include <err.h>
#include <pthread.h>
#include <stdlib.h>

#define SPIN_ROUNDS 8 /* a fraction of a microsecond, or two in an emulator */

_Thread_local struct next_task session_next_task;

static struct model *model;
static uint32_t device;
static uint64_t dispatch_ns;

const char *session_folder(void)
{
	const char *folder = getenv("NPU_SIM_HOST");

	if (!folder)
		errx(1, "set NPU_SIM_HOST to the folder that npu-driver serves");
	return folder;
}

struct model *session_model(void)
{
	if (!model) {
		model = model_map(session_folder(), false);
		device = session_setting("NPU_SIM_DEVICE", 0);
		dispatch_ns = session_setting("NPU_SIM_DISPATCH_US", 0) * US;
	}
	return model;
}

uint32_t session_device(void)
{
	session_model();
	return device;
}

uint64_t session_dispatch_ns(void)
{
	return dispatch_ns;
}

struct queue *session_queue(uint32_t sq_id)
{
	return &session_model()->queues[session_device()][sq_id];
}

uint64_t session_setting(const char *name, uint64_t fallback)
{
	const char *text = getenv(name);
	uint64_t value;
	char *end;

	if (!text)
		return fallback;
	value = strtoull(text, &end, 10);
	if (end == text || *end)
		errx(2, "%s must be a number, not '%s'", name, text);
	return value;
}

void session_spin(uint64_t ns)
{
	if (!ns)
		return;
	/* An emulator is slow to read the clock, but counts nops as time without running them. */
	for (uint64_t end = now_ns() + ns; now_ns() < end;)
		for (int i = 0; i < SPIN_ROUNDS; i++)
			__asm__ volatile(".rept 250; nop; .endr");
}

void session_start_thread(const char *name, void *(*run)(void *), void *argument)
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run, argument))
		errx(1, "cannot start the thread %s", name);
	pthread_setname_np(thread, name);
	pthread_detach(thread);
}

void *session_alloc(size_t size)
{
	void *memory = calloc(1, size);

	if (!memory)
		errx(1, "out of memory");
	return memory;
}
