/* Attaches programs that do nothing where the product has its busiest, until its input ends. */
#include <bpf/bpf.h>
#include <err.h>
#include <stdio.h>

#include "user/probes/attach.h"
#include "user/probes/sites.h"
#include "user/probes/tracefs.h"

static int check(int result, const char *action)
{
	if (result < 0)
		errx(EXIT_FAILURE, "cannot %s: %s", action, strerror(-result));
	return result;
}

static void probe_send(pid_t pid, const char *hal, fd_list *fds)
{
	bool as_link = kernel_has_uprobe_links();
	int program = load_empty_program(BPF_PROG_TYPE_KPROBE, as_link ? UPROBE_LINK_TYPE : 0);
	struct probe_sites sites;
	struct uprobe_target target = { NULL, pid, &sites.entry, 1 };
	struct elf_file *elf;

	check(elf_file_open(hal, &elf), "open the HAL");
	check(probe_sites_find(elf, "halSqTaskSend", 0x3, &sites), "find its send");
	target.file = elf_file_source(elf);
	check(attach_uprobes(program, as_link, &target, fds), "place the probe");
	elf_file_free(elf);
}

static void probe_scheduler(fd_list *fds)
{
	static const char *const classic[] = { "sched/sched_switch", "sched/sched_waking" };
	int events = check(tracefs_open(), "read tracefs");

	for (size_t i = 0; i < ARRAY_SIZE(classic); i++)
		check(attach_tracepoint(load_empty_program(BPF_PROG_TYPE_TRACEPOINT, 0),
					tracefs_event_id(events, classic[i]), fds),
		      "attach");
}

int main(int argc, char **argv)
{
	fd_list fds = { 0 };

	if (argc != 4)
		errx(2, "usage: empty_probes send|scheduler PID HAL_LIBRARY");
	if (strcmp(argv[1], "send") == 0)
		probe_send((pid_t)strtol(argv[2], NULL, 10), argv[3], &fds);
	else
		probe_scheduler(&fds);
	puts("ready");
	fflush(stdout);
	while (getchar() != EOF)
		;
	VEC_FREE(fds);
	return EXIT_SUCCESS;
}
