/* It holds no host or user name, command line, variable, operator name or path of a job. */
#include "user/doctor/bundle.h"

#include "analysis/support/text.h"
#include "hal/abi/ioctls.h"
#include "hal/live/queue_files.h"
#include "user/doctor/trial.h"
#include "user/probes/sites.h"
#include "user/process/vendor_files.h"

#define BUNDLE_SCHEMA 1
#define QUEUE_TEXT_BYTES 16384

static void write_line(struct json_out *json, const char *line)
{
	char *printable = text_printable(line, strlen(line));

	json_text(json, NULL, printable);
	free(printable);
}

static void write_library(void *context, const char *name, const char *path)
{
	struct json_out *json = context;
	struct elf_file *elf;

	if (elf_file_open(path, &elf))
		return;
	for (const struct vendor_symbol *symbol = vendor_symbols; symbol->name; symbol++) {
		struct probe_sites sites = { 0 };
		int err = probe_sites_find(elf, symbol->name, symbol->arguments, &sites);

		if (err == -ENOENT)
			continue;
		json_open(json, NULL, '{');
		json_text(json, "symbol", symbol->name);
		json_text(json, "library", name);
		json_bool(json, "can_probe", !err);
		json_bool(json, "entry_emulated", sites.entry_emulated);
		json_integer(json, "exits", (int64_t)sites.exit_count);
		json_integer(json, "jumps_to_other_libraries", (int64_t)sites.import_count);
		json_bool(json, "exits_complete", sites.exits_complete);
		json_close(json, '}');
	}
	elf_file_free(elf);
}

struct example {
	const char *procfs;
	struct json_out *json;
	pid_t pid;
	int device;
};

static void write_queue_text(struct json_out *json, const char *path)
{
	char text[QUEUE_TEXT_BYTES], *rest = text, *line;

	read_text_file(text, sizeof(text), "%s", path);
	while ((line = strsep(&rest, "\n"))) {
		if (*line)
			write_line(json, line);
	}
}

static int write_queue_file(void *context, const struct queue_state *queue)
{
	const struct example *example = context;
	struct queue_file *file;

	if (queue_file_open(example->procfs, example->device, queue->channel, &file))
		return 0;
	write_queue_text(example->json, queue_file_path(file));
	queue_file_free(file);
	return 1;
}

/* The start of a device's list, and one queue's own file. */
static int write_queues(void *context, int pid, int device)
{
	struct example *example = context;
	char path[PATH_MAX];

	example->pid = pid;
	example->device = device;
	queue_list_path(example->procfs, device, path);
	write_queue_text(example->json, path);
	queue_list_read(example->procfs, pid, device, write_queue_file, example);
	return 1;
}

static void write_majors(struct json_out *json)
{
	char text[8192], *rest = text, *line;

	read_text_file(text, sizeof(text), "/proc/devices");
	json_open(json, "driver_majors", '[');
	while ((line = strsep(&rest, "\n"))) {
		if (is_driver_major_name(line + strspn(line, " 0123456789")))
			write_line(json, line);
	}
	json_close(json, ']');
}

static void write_driver_version(const char *root, struct json_out *json)
{
	char text[2048], *rest = text, *line;

	read_text_file(text, sizeof(text), "%s/driver/version.info", root);
	json_open(json, "driver_version", '[');
	while ((line = strsep(&rest, "\n"))) {
		if (strcasestr(line, "version="))
			write_line(json, line);
	}
	json_close(json, ']');
}

static void write_checks(const check_list *checks, struct json_out *json)
{
	json_open(json, "checks", '[');
	VEC_FOR(check, *checks) {
		json_open(json, NULL, '{');
		json_text(json, "name", check->name);
		json_text(json, "result", check_result_name(check->result));
		json_text(json, "finding", check->finding);
		json_close(json, '}');
	}
	json_close(json, ']');
}

void bundle_write(const struct recorder_options *options, check_list *checks, FILE *out)
{
	struct json_out json = { .file = out, .indented_levels = 2 };
	struct example example = { .procfs = options->driver_procfs, .json = &json };

	json_open(&json, NULL, '{');
	json_integer(&json, "schema", BUNDLE_SCHEMA);
	json_text(&json, "version", MSPROF_VERSION);
	write_driver_version(options->ascend_root, &json);
	write_majors(&json);
	json_open(&json, "summary_text", '[');
	queue_owners_list(options->driver_procfs, 0, write_queues, &example);
	json_close(&json, ']');
	json_open(&json, "symbols", '[');
	vendor_files_visit(options->ascend_root, example.pid, write_library, &json);
	json_close(&json, ']');
	trial_run(options, checks, &json);
	write_checks(checks, &json);
	json_close(&json, '}');
}
