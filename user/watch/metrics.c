/* Names and labels are a promise to every dashboard and alert: add new ones, never change one. */
#include "user/watch/metrics.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "user/cli/messages.h"
#include "user/monitor/device_figures.h"
#include "user/watch/safe_paths.h"

#define PREFIX "msprof_bpf_"

struct family {
	FILE *out;
	const char *name, *help;
	bool has_header;
};

/* A family with no known value is left out whole. Returns whether the sample was begun. */
static bool begin_sample(struct family *family, double value)
{
	const char *suffix = strrchr(family->name, '_');

	if (!isfinite(value))
		return false;
	if (!family->has_header)
		fprintf(family->out, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n",
			family->name, family->help, family->name,
			suffix && strcmp(suffix, "_total") == 0 ? "counter" : "gauge");
	family->has_header = true;
	fprintf(family->out, PREFIX "%s", family->name);
	return true;
}

/* The text is printable UTF-8 already. */
static void print_label(FILE *out, const char *name, const char *text)
{
	if (!text || !*text)
		return;
	fprintf(out, ",%s=\"", name);
	for (; *text; text++)
		fprintf(out, *text == '"' || *text == '\\' ? "\\%c" : "%c", *text);
	fputc('"', out);
}

static void print_sample(struct family *family, const char *label, const char *text, double value)
{
	if (!begin_sample(family, value))
		return;
	if (label)
		fprintf(family->out, "{%s=\"%s\"}", label, text);
	fprintf(family->out, " %.13g\n", value);
}

static void print_single(FILE *out, const char *name, const char *help, double value)
{
	print_sample(&(struct family){ out, name, help, false }, NULL, NULL, value);
}

/* Prometheus has its own `job`, and Kubernetes adds `pod` and `container` for the exporter. */
static void print_job_sample(struct family *family, const struct live_job *live, const char *label,
			     const char *text, double value)
{
	const struct job *job = live->job;
	FILE *out = family->out;

	if (!begin_sample(family, value))
		return;
	fprintf(out, "{pid=\"%d\"", live->pid);
	print_label(out, "process", job_property(job, PROPERTY_NAME));
	if (job_rank(job) >= 0)
		fprintf(out, ",rank=\"%d\"", job_rank(job));
	print_label(out, "npu", job_devices_words(job).text);
	print_label(out, "container_id", job_property(job, PROPERTY_CONTAINER));
	print_label(out, "pod_uid", job_property(job, PROPERTY_POD));
	print_label(out, label, text);
	fprintf(out, "} %.*g\n", value < 1e6 ? 6 : 13, value);
}

#define FIGURE(field) offsetof(struct job_figures, field)

static const struct {
	const char *name, *help;
	size_t offset;
	double scale;
} job_gauges[] = {
	{ "job_starved_ratio",
	  "Estimated share of its working time with nothing pending on the NPU.",
	  FIGURE(starved.estimate), 1 },
	{ "job_starved_low_ratio", "Lower bound of the starved share.", FIGURE(starved.low), 1 },
	{ "job_starved_high_ratio", "Upper bound of the starved share.", FIGURE(starved.high), 1 },
	{ "job_paused_ratio", "Share of the time in pauses that do not count as starved.",
	  FIGURE(paused), 1 },
	{ "job_submissions_per_second", "Tasks sent to the NPU.", FIGURE(submissions_per_s), 1 },
	{ "job_step_seconds", "Median length of its recent steps.", FIGURE(step_ns), 1e-9 },
};

static void print_job_gauges(FILE *out, const struct monitor *monitor)
{
	for (size_t i = 0; i < ARRAY_SIZE(job_gauges); i++) {
		struct family family = { out, job_gauges[i].name, job_gauges[i].help, false };

		VEC_FOR(live, monitor->jobs) {
			double value;

			memcpy(&value, (const char *)&live->figures + job_gauges[i].offset,
			       sizeof(value));
			print_job_sample(&family, live, NULL, NULL, value * job_gauges[i].scale);
		}
	}
}

static void print_tensors(FILE *out, const struct monitor *monitor)
{
	static const char *const texts[][2] = {
		[TENSORS_ALLOCATED] = { "job_tensor_allocated_bytes",
					"Device memory in its tensors." },
		[TENSORS_PEAK] = { "job_tensor_peak_bytes",
				   "The most of that, as its framework counts." },
		[TENSORS_RESERVED] = { "job_tensor_reserved_bytes",
				       "Device memory that its framework holds." },
	};

	for (size_t value = 0; value < ARRAY_SIZE(texts); value++) {
		struct family family = { out, texts[value][0], texts[value][1], false };

		VEC_FOR(live, monitor->jobs)
			print_job_sample(&family, live, NULL, NULL,
					 job_tensor_bytes(live->job, value));
	}
}

static void print_jobs(FILE *out, const struct monitor *monitor)
{
	struct family states = { out, "job_state", "1 for the state that the job is in, else 0.",
				 false };
	struct family steps = { out, "job_steps_total", "Whole steps since the job was found.",
				false };
	struct family causes = { out, "job_starved_by_cause_ratio",
				 "Share of its working time that one cause starved the NPU for.",
				 false };

	print_single(out, "jobs", "NPU jobs that are being watched.", (double)monitor->jobs.count);
	VEC_FOR(live, monitor->jobs) {
		for (enum job_state state = 0; state < JOB_STATES; state++)
			print_job_sample(&states, live, "state", job_state_name(state),
					 live->figures.state == state);
	}
	print_job_gauges(out, monitor);
	print_tensors(out, monitor);
	VEC_FOR(live, monitor->jobs)
		print_job_sample(&steps, live, NULL, NULL,
				 live->step_count ? (double)live->step_count : NAN);
	VEC_FOR(live, monitor->jobs) {
		for (enum cause cause = 0; cause < CAUSES; cause++) {
			if (live->figures.starved_by_cause[cause] > 0)
				print_job_sample(&causes, live, "cause", cause_name(cause),
						 live->figures.starved_by_cause[cause]);
		}
	}
}

static int print_devices(FILE *out, const struct monitor *monitor)
{
	static const char *const texts[DEVICE_FIGURES][2] = {
		[DEVICE_AICORE] = { "npu_aicore_ratio",
				    "AI Core utilisation, as the driver gives it." },
		[DEVICE_MEMORY_USED] = { "npu_memory_used_bytes", "Device memory in use." },
		[DEVICE_MEMORY_TOTAL] = { "npu_memory_total_bytes", "Device memory in all." },
	};
	device_figures_list devices = { 0 };
	int err = device_figures_read(monitor, &devices);

	for (size_t figure = 0; figure < DEVICE_FIGURES; figure++) {
		struct family family = { out, texts[figure][0], texts[figure][1], false };

		VEC_FOR(device, devices) {
			char id[16];

			snprintf(id, sizeof(id), "%u", device->id);
			print_sample(&family, "npu", id, device->values[figure]);
		}
	}
	VEC_FREE(devices);
	return err;
}

static void print_watcher(FILE *out, const struct watcher *watcher, bool is_up)
{
	struct family build = { out, "build_info", "Always 1; the label gives the release.",
				false };
	struct family saved = { out, "captures_total", "Captures that were saved.", false };

	print_sample(&build, "version", MSPROF_VERSION, 1);
	print_single(out, "up", "1 while watch runs, 0 once it has been stopped.", is_up);
	print_single(out, "last_update_timestamp_seconds", "When this file was written.",
		     (double)time(NULL));
	for (enum trigger trigger = 0; trigger < TRIGGERS; trigger++)
		print_sample(&saved, "trigger", trigger_name(trigger),
			     (double)watcher->counts.saved[trigger]);
	print_single(out, "capture_failures_total", "Captures that could not be taken or exported.",
		     (double)watcher->counts.failures);
	print_single(out, "false_alarms_total",
		     "Captures that showed no starvation and were dropped.",
		     (double)watcher->counts.false_alarms);
	print_single(out, "lost_events_total", "Events of the resident probes that were lost.",
		     (double)monitor_lost_events(&watcher->monitor));
}

static int replace(const struct metrics_file *file, const char *text, size_t size,
		   struct sentence *why)
{
	/* Opened each time, since the folder may have been made anew. */
	int folder = safe_open_folder(file->folder, 0, why);
	int err = folder < 0 ? folder : safe_replace_file(folder, file->name, text, size);

	if (folder >= 0)
		close(folder);
	return err;
}

int metrics_file_write(struct metrics_file *file, const struct watcher *watcher, bool is_up)
{
	struct sentence why = { 0 };
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	int err = out ? 0 : -ENOMEM;

	file->written_ns = watcher->monitor.now_ns;
	if (out)
		print_watcher(out, watcher, is_up);
	if (out && is_up) {
		print_jobs(out, &watcher->monitor);
		err = print_devices(out, &watcher->monitor);
	}
	if (out && fclose(out))
		err = -ENOMEM;
	if (!err)
		err = replace(file, text, size, &why);
	free(text);
	if (err && !why.length)
		say(&why, "%s; make room, or choose another place", strerror(-err));
	if (err && !file->is_failing)
		fail("cannot write %s: %s", file->path, why.text);
	file->is_failing = err;
	return err ? ALREADY_TOLD : 0;
}

int metrics_file_open(struct metrics_file *file, const char *path)
{
	const char *slash = strrchr(path, '/');
	struct sentence why = { 0 }, lock_name = { 0 };
	pid_t holder = 0;
	int folder;

	*file = (struct metrics_file){ .path = path, .name = slash ? slash + 1 : path, .lock = -1 };
	file->folder = slash ? strndup(path, file->name - path) : strdup(".");
	if (!file->folder)
		return -ENOMEM;
	folder = safe_open_folder(file->folder, 0, &why);
	if (folder < 0)
		return fail("cannot write %s: %s", path, why.text);
	say(&lock_name, ".%.240s.lock", file->name);
	file->lock = safe_lock(folder, lock_name.text, &holder);
	close(folder);
	if (file->lock == -EBUSY)
		return fail("another `watch` (pid %d) writes %s already; stop that one first",
			    holder, path);
	if (file->lock < 0)
		return fail("cannot lock %s beside %s: %s; remove that, or choose another place",
			    lock_name.text, path, strerror(-file->lock));
	return 0;
}

void metrics_file_close(struct metrics_file *file)
{
	if (file->path && file->lock >= 0)
		close(file->lock);
	free(file->folder);
}
