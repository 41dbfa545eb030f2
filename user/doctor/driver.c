/* Looks at the driver's files and at the libraries of running jobs, but loads none of them. */
#include <stdio.h>

#include "analysis/support/text.h"
#include "hal/live/queue_files.h"
#include "user/doctor/checks.h"
#include "user/probes/sites.h"
#include "user/process/proxy.h"
#include "user/process/vendor_files.h"

#define CHANNEL_READS 20

struct queue_survey {
	const char *procfs;
	pid_t pid; /* of the first job */
	int device;
	size_t jobs, queues, readable, counted, cut_off;
	struct queue_state example;
	uint64_t list_ns;
};

static int count_queue(void *context, const struct queue_state *queue)
{
	struct queue_survey *survey = context;

	survey->queues++;
	survey->cut_off += queue->is_cut_off;
	survey->counted += queue->sent != QUEUE_FIELD_MISSING;
	if (queue_state_readable(queue) && !survey->readable++)
		survey->example = *queue;
	return 0;
}

static int count_job(void *context, int pid, int device)
{
	struct queue_survey *survey = context;
	uint64_t start_ns = monotonic_ns();

	/* Each list costs device reads, and one is enough to tell its form. */
	if (survey->jobs++ && survey->readable)
		return 0;
	survey->pid = pid;
	survey->device = device;
	queue_list_read(survey->procfs, pid, device, count_queue, survey);
	survey->list_ns = monotonic_ns() - start_ns;
	return 0;
}

static void check_channel(const struct queue_survey *survey, check_list *checks)
{
	struct check check = { "queue files", CHECK_GAP, NULL,
			       "each sample reads all of a job's queues, so there are fewer and "
			       "the bounds are wider",
			       "use a driver that has trs_chan" };
	struct queue_file *file = NULL;
	struct queue_state state = { 0 };
	int err = queue_file_open(survey->procfs, survey->device, survey->example.channel, &file);
	uint64_t start_ns = monotonic_ns();

	for (int i = 0; !err && i < CHANNEL_READS; i++)
		err = queue_file_read(file, &state);
	if (err || !queue_state_readable(&state)) {
		check_add(checks, check, "%s/trs_chan: %s", survey->procfs,
			  err ? strerror(-err) : "no hardware head and tail");
	} else {
		check.result = CHECK_OK;
		check_add(checks, check, "one read takes %s",
			  duration_words((double)(monotonic_ns() - start_ns) / CHANNEL_READS).text);
	}
	queue_file_free(file);
}

static pid_t check_queues(const char *procfs, check_list *checks)
{
	struct check check = {
		"queue state", CHECK_GAP, NULL,
		"starvation is only bounded by what syncs prove, and the verdict is often unknown",
		"load the Ascend driver, or give --driver-procfs the folder that holds trs_core"
	};
	struct queue_survey survey = { .procfs = procfs };
	int err = queue_owners_list(procfs, 0, count_job, &survey);

	if (err) {
		check_add(checks, check, "%s/trs_core/proc: %s", procfs, strerror(-err));
	} else if (!survey.jobs) {
		check_add(checks,
			  (struct check){ check.name, CHECK_UNTRIED,
					  .remedy = "run this again beside a job" },
			  "the driver's procfs is there, but lists no job");
	} else if (!survey.readable) {
		check.remedy = "report it, with the file that `doctor --bundle FILE` writes";
		check_add(checks, check, "none of %zu queues shows its hardware head and tail",
			  survey.queues);
	} else {
		check.cost = "a job that uses the others has wide bounds, and often no verdict";
		check.remedy = "use a driver that has trs_chan, or one from 9.0.0 on";
		check_add(checks, survey.cut_off ? check : (struct check){ .name = check.name },
			  "%zu jobs; pid %d has %zu queues, %zu readable and %zu with `send ok`, "
			  "in %s",
			  survey.jobs, survey.pid, survey.queues, survey.readable, survey.counted,
			  duration_words((double)survey.list_ns).text);
		check_channel(&survey, checks);
	}
	return survey.pid;
}

struct symbol_survey {
	size_t libraries;
	size_t found[SYMBOL_GROUPS];
	const char *stepped_send; /* the first symbol with no cheap instruction */
};

static void survey_library(void *context, const char *name, const char *path)
{
	struct symbol_survey *survey = context;
	struct elf_file *elf;

	(void)name;
	if (elf_file_open(path, &elf))
		return;
	survey->libraries++;
	for (const struct vendor_symbol *symbol = vendor_symbols; symbol->name; symbol++) {
		struct probe_sites sites;

		if (probe_sites_find(elf, symbol->name, symbol->arguments, &sites) ||
		    (symbol->group == GROUP_SENDS && symbol->exit_role))
			continue;
		survey->found[symbol->group]++;
		if (symbol->group == GROUP_SENDS && !sites.entry_emulated && !survey->stepped_send)
			survey->stepped_send = symbol->name;
	}
	elf_file_free(elf);
}

static void check_symbols(const struct recorder_options *options, pid_t pid, check_list *checks)
{
	static const struct check groups[] = {
		[GROUP_SENDS] = { "send probes", CHECK_GAP, NULL,
				  "only sends made by ioctl and the queues' counters are seen",
				  "install the vendor's driver, or give --ascend-root; a job's own "
				  "copy is used if it has one" },
		[GROUP_SYNCS] = { "sync probes", CHECK_GAP, NULL,
				  "a polling sync looks like host code or sleep",
				  "run this beside a job, whose own libruntime.so is what counts" },
		[GROUP_NAMES] = { "operator names", CHECK_GAP, NULL,
				  "operators go by their kernels' addresses, and steps take longer "
				  "to find",
				  "run this beside a job; CANN's libnnopbase.so exports "
				  "InitL2Phase2Context" },
	};
	struct symbol_survey survey = { 0 };
	const char *complaint;

	vendor_files_visit(options->ascend_root, pid, survey_library, &survey);
	complaint = proxy_next_complaint();
	if (complaint) {
		check_add(checks,
			  (struct check){ "vendor libraries", CHECK_GAP, NULL,
					  "their probes are missing while it lasts",
					  "restore the mount, and run this again" },
			  "%s", complaint);
		return;
	}
	for (size_t group = 0; group < ARRAY_SIZE(groups); group++) {
		struct check check = groups[group];
		const char *stepped = group == GROUP_SENDS ? survey.stepped_send : NULL;

		check.result = survey.found[group] ? CHECK_OK : CHECK_GAP;
		check_add(checks, check, "%zu symbols in %zu vendor libraries %s%s%s%s",
			  survey.found[group], survey.libraries,
			  pid ? "of a running job" : "under ", pid ? "" : options->ascend_root,
			  stepped ? "; single-stepped if the chip uses it: " : "",
			  stepped ? stepped : "");
	}
}

void check_driver(const struct recorder_options *options, check_list *checks)
{
	check_symbols(options, check_queues(options->driver_procfs, checks), checks);
}
