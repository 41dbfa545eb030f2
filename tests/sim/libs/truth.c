#include "tests/sim/libs/truth.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/sim/libs/session.h"

#define MAX_NAMES 4096
#define NAME_BYTES 128
#define MAX_NOTES (1U << 18)
#define MAX_SUBMISSIONS (1U << 21) /* later ones are only counted */

/* truth.py mirrors this layout. */
struct truth_file {
	_Atomic uint64_t pid, ready, stop, name_count, note_count, submission_count, full_rings;
	char names[MAX_NAMES][NAME_BYTES];
	struct note {
		uint64_t name, start_ns, end_ns;
	} notes[MAX_NOTES];
	struct submission {
		uint64_t sent_ns, ready_ns, end_ns;
		uint32_t name, sq_id;
	} submissions[MAX_SUBMISSIONS];
};

static struct truth_file *truth;
static const void *_Atomic step_event;
/* Counts are raised last, under this lock, so that a reader sees only whole records. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
	_Atomic uint64_t settled, logged;
} progress[MAX_TIMELINES + 1];

static void settle_timeline(uint32_t timeline)
{
	struct task_ref task = { timeline, progress[timeline].settled };
	struct model *model = session_model();
	uint64_t end;

	for (; task.index < progress[timeline].logged && model_end(model, task, &end);
	     task.index++) {
		uint32_t index = model_slot(model, task)->truth_index;

		if (end && index < MAX_SUBMISSIONS)
			truth->submissions[index].end_ns = end;
	}
	progress[timeline].settled = task.index;
}

void truth_settle(void)
{
	for (uint32_t timeline = 1; timeline <= MAX_TIMELINES; timeline++)
		if (progress[timeline].settled < progress[timeline].logged)
			settle_timeline(timeline);
}

static void settle_and_die(int signal_number)
{
	truth_settle();
	raise(signal_number);
}

void truth_open(int32_t host_pid)
{
	struct sigaction action = { .sa_handler = settle_and_die, .sa_flags = SA_RESETHAND };
	const char *path = getenv("NPU_SIM_TRUTH");
	int fd = path ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0644)
		      : memfd_create("truth", MFD_CLOEXEC);

	if (fd < 0 || ftruncate(fd, sizeof(*truth)))
		err(1, "cannot create the truth file");
	truth = mmap(NULL, sizeof(*truth), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (truth == MAP_FAILED)
		err(1, "cannot map the truth file");
	close(fd);
	truth->pid = host_pid;
	truth->name_count = 1; /* 0 is the empty name */
	truth->note_count = truth->submission_count = truth->full_rings = 0;
	atexit(truth_settle);
	sigaction(SIGTERM, &action, NULL);
}

uint32_t truth_name(const char *text)
{
	uint32_t id = 0;

	pthread_mutex_lock(&lock);
	while (id < truth->name_count && strncmp(truth->names[id], text, NAME_BYTES - 1) != 0)
		id++;
	if (id == MAX_NAMES)
		errx(1, "a simulated job can have %d names at most", MAX_NAMES);
	if (id == truth->name_count) {
		snprintf(truth->names[id], NAME_BYTES, "%s", text);
		truth->name_count++;
	}
	pthread_mutex_unlock(&lock);
	return id;
}

void truth_submission(struct task_ref task, uint32_t sq_id, uint32_t name, uint64_t sent_ns)
{
	struct slot *slot = model_slot(session_model(), task);
	uint64_t index;

	pthread_mutex_lock(&lock);
	index = truth->submission_count;
	if (index < MAX_SUBMISSIONS) {
		truth->submissions[index] =
			(struct submission){ sent_ns, slot->ready_ns, NEVER, name, sq_id };
		slot->truth_index = index;
	}
	progress[task.timeline].logged = task.index + 1;
	settle_timeline(task.timeline);
	truth->submission_count = index + 1;
	pthread_mutex_unlock(&lock);
}

void truth_full_ring(void)
{
	truth->full_rings++;
}

uint64_t truth_submission_count(void)
{
	return truth->submission_count;
}

void truth_note(const char *name, uint64_t start_ns, uint64_t end_ns)
{
	struct note note = { truth_name(name), start_ns, end_ns };

	pthread_mutex_lock(&lock);
	if (truth->note_count < MAX_NOTES) {
		truth->notes[truth->note_count] = note;
		truth->note_count++;
	}
	pthread_mutex_unlock(&lock);
}

static const char next_event;

void truth_mark_steps_by(const void *event)
{
	step_event = event ?: &next_event;
}

bool truth_note_if_step(const void *event)
{
	uint64_t now;

	if (step_event == &next_event)
		step_event = event;
	if (event != step_event)
		return false;
	now = now_ns();
	truth_note("step", now, now);
	return true;
}

void truth_wait_at_gate(void)
{
	const char *gate = getenv("NPU_SIM_GATE");
	int fd;

	truth->ready = true;
	if (!gate)
		return;
	fd = TEMP_FAILURE_RETRY(open(gate, O_RDONLY | O_CLOEXEC));
	if (fd < 0)
		err(1, "%s", gate);
	close(fd);
}

bool truth_stop_requested(void)
{
	return truth->stop;
}
