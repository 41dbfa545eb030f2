#include "tests/sim/management/rig.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* Ascend/driver/lib64/driver/libname.so */
#define LIBRARY_DEPTH 5
#define MAX_SETTINGS 64
#define FAULT_PREFIX "fault."
#define BLOCK_S 60

static struct {
	char folder[PATH_MAX];
	struct model *model;
	struct setting {
		char name[64], text[32];
	} settings[MAX_SETTINGS];
	size_t count;
	uint64_t loaded_ns;
} rig;

int rig_open(const char *name, int flags)
{
	char path[PATH_MAX + 32];

	snprintf(path, sizeof(path), "%s/%s", rig.folder, name);
	return open(path, flags | O_CLOEXEC, 0666);
}

static FILE *read_file(const char *name)
{
	int fd = rig_open(name, O_RDONLY);

	return fd < 0 ? NULL : fdopen(fd, "r");
}

/* The caller is not a job, so no variable names the host. */
static void load(void)
{
	Dl_info library;
	FILE *file;
	char *slash;

	if (!dladdr(&rig, &library) || !realpath(library.dli_fname, rig.folder))
		return;
	for (int i = 0; i < LIBRARY_DEPTH && (slash = strrchr(rig.folder, '/')); i++)
		*slash = '\0';
	file = read_file("devices");
	if (!file && getenv("NPU_SIM_HOST")) {
		snprintf(rig.folder, sizeof(rig.folder), "%s", getenv("NPU_SIM_HOST"));
		file = read_file("devices");
	}
	if (!file)
		return;
	fclose(file);
	rig.model = model_map(rig.folder, false);
	rig.loaded_ns = now_ns();
	file = read_file("counters");
	while (file && rig.count < MAX_SETTINGS &&
	       fscanf(file, "%63s %31s", rig.settings[rig.count].name,
		      rig.settings[rig.count].text) == 2)
		rig.count++;
	if (file)
		fclose(file);
}

struct model *rig_model(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load);
	return rig.model;
}

double rig_setting(const char *name, double fallback)
{
	rig_model();
	for (size_t i = 0; i < rig.count; i++) {
		if (strcmp(rig.settings[i].name, name) == 0)
			return strtod(rig.settings[i].text, NULL);
	}
	return fallback;
}

int rig_chip_id(void)
{
	static const int ids[] = { [CHIP_910B] = 5, [CHIP_950] = 15, [CHIP_310P] = 4 };

	return (int)rig_setting("chip_id", rig_model() ? ids[rig.model->chip] : 0);
}

static unsigned visible_devices(void)
{
	return rig_model() ? (unsigned)rig_setting("visible", (1U << rig.model->device_count) - 1)
			   : 0;
}

int rig_device_count(void)
{
	return __builtin_popcount(visible_devices());
}

int rig_physical_id(int logical)
{
	for (int device = 0; device < MAX_DEVICES; device++) {
		if (visible_devices() >> device & 1 && logical-- == 0)
			return device;
	}
	return -1;
}

static bool is_healed(void)
{
	int fd = rig_open("healed", O_RDONLY);

	if (fd >= 0)
		close(fd);
	return fd >= 0;
}

static const char *fault_of(const char *symbol, int device)
{
	if (rig_setting("faulty_device", device) != device ||
	    (double)(now_ns() - rig.loaded_ns) < rig_setting("fault_after_ms", 0) * MS)
		return "";
	for (size_t i = 0; i < rig.count; i++) {
		const char *name = rig.settings[i].name, *start = name + strlen(FAULT_PREFIX);

		if (strncmp(name, FAULT_PREFIX, strlen(FAULT_PREFIX)) == 0 &&
		    strncmp(symbol, start, strlen(start)) == 0)
			return is_healed() ? "" : rig.settings[i].text;
	}
	return "";
}

/* The real libraries keep it open from their first call on. */
static void open_manager(void)
{
	rig_open("driver/dev/davinci_manager", O_RDWR);
}

/* As DCMI does, for each call. */
static void log_failure(const char *symbol, int device)
{
	int fd = rig_open("failed_calls", O_WRONLY | O_CREAT | O_APPEND);

	if (fd < 0)
		return;
	dprintf(fd, "%s %d\n", symbol, device);
	close(fd);
}

int rig_finish(const char *symbol, int device, enum answer answer, void *out, size_t size)
{
	static const int dcmi_codes[] = { 0, -8255, -8007, -8005 }, codes[] = { 0, 0xfffe, 2, 7 };
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const char *fault = fault_of(symbol, device);

	pthread_once(&once, open_manager);
	if (strcmp(fault, "block") == 0)
		sleep(BLOCK_S);
	if (strcmp(fault, "crash") == 0)
		raise(SIGSEGV);
	if (strcmp(fault, "exit") == 0)
		_exit(0);
	if (strcmp(fault, "garbage") == 0 && out)
		memset(out, 0x5a, size);
	if (strcmp(fault, "fail") == 0)
		answer = ANSWER_FAILED;
	if (strcmp(fault, "unsupported") == 0)
		answer = ANSWER_UNSUPPORTED;
	if (device < 0)
		answer = ANSWER_NO_DEVICE;
	if (answer != ANSWER_OK)
		log_failure(symbol, device);
	return strncmp(symbol, "dcmi", 4) == 0 ? dcmi_codes[answer] : codes[answer];
}

uint64_t rig_device_ns(uint64_t host_ns)
{
	return host_ns + (int64_t)(rig_setting("clock_offset_s", 4000) * SECOND +
				   rig_setting("clock_drift_ppm", 20) * 1e-6 * (double)host_ns);
}

uint32_t rig_syscnt_khz(void)
{
	int chip = rig_chip_id();

	return chip == 1 ? 100000 : chip == 4 ? 38400 : chip == 5 ? 50000 : 1000000;
}

/* It started before the device's own Linux did. */
uint64_t rig_syscnt(uint64_t host_ns)
{
	return (unsigned __int128)(rig_device_ns(host_ns) + 77 * SECOND) * rig_syscnt_khz() / MS;
}

static double overlap(uint64_t start, uint64_t end, uint64_t from_ns, uint64_t to_ns)
{
	return MIN(end, to_ns) > MAX(start, from_ns)
		       ? (double)(MIN(end, to_ns) - MAX(start, from_ns))
		       : 0;
}

uint64_t rig_count(const char *name, int device)
{
	FILE *file = read_file(name);
	char line[128], *at;
	uint64_t sum = 0;

	while (file && fgets(line, sizeof(line), file))
		sum += strtol(line, &at, 10) == device ? strtoull(at, NULL, 10) : 0;
	if (file)
		fclose(file);
	return sum;
}

double rig_weighted_seconds(uint64_t from_ns, uint64_t to_ns)
{
	FILE *file = read_file("bursts");
	double ns = (double)(to_ns - from_ns);
	char line[128], *at;

	while (file && fgets(line, sizeof(line), file)) {
		uint64_t start = strtoull(line, &at, 10), end = strtoull(at, &at, 10);

		ns += (strtod(at, NULL) - 1) * overlap(start, end, from_ns, to_ns);
	}
	if (file)
		fclose(file);
	return ns / SECOND;
}

double rig_busy(int device, unsigned units, uint64_t from_ns, uint64_t to_ns)
{
	struct model *model = rig_model();
	double ns = 0;

	for (uint32_t id = 1; id <= MIN(model->last_timeline, MAX_TIMELINES); id++) {
		const struct timeline *line = &model->timelines[id];
		uint64_t fixed = line->fixed;

		for (uint64_t back = 1; line->device == (uint32_t)device && back <= fixed &&
					back < HISTORY - (line->tail - fixed);
		     back++) {
			const struct slot *slot = &line->slots[(fixed - back) % HISTORY];
			uint64_t end = slot->end_ns;

			if (end <= from_ns)
				break;
			if (slot->work.units & units && end < NEVER)
				ns += overlap(end - slot->work.duration_ns, end, from_ns, to_ns);
		}
	}
	return MIN(1, ns / (double)(to_ns - from_ns));
}

static struct flock channel_lock(int device, int channel)
{
	return (struct flock){ .l_type = F_WRLCK,
			       .l_start = device * CHANNELS + channel,
			       .l_len = 1 };
}

bool rig_lock_channel(int fd, int device, int channel)
{
	struct flock lock = channel_lock(device, channel);

	return fcntl(fd, F_OFD_SETLK, &lock) == 0;
}

bool rig_channel_is_held(int device, int channel)
{
	struct flock lock = channel_lock(device, channel);
	int fd = rig_open("channels", O_RDONLY);
	bool held = fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;

	if (fd >= 0)
		close(fd);
	return held;
}
