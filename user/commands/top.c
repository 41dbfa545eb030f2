#include "user/arguments/recorder.h"
#include "user/arguments/values.h"
#include "user/cli/messages.h"
#include "user/cli/relay.h"
#include "user/cli/signals.h"
#include "user/cli/suspension.h"
#include "user/commands/commands.h"
#include "user/top/screen.h"
#include "user/top/table.h"

#define DEFAULT_INTERVAL_NS NS_PER_S
#define QUEUE_HZ 500
#define HANG_NS (5 * NS_PER_S)

struct top {
	struct monitor_options options;
	struct monitor monitor;
	uint64_t interval_ns, duration_ns;
	int64_t frames; /* still to be shown; negative: no end */
	bool is_plain;
	struct screen *screen;
};

enum {
	OPTION_DURATION = 256
};

static const struct argp_option option_table[] = {
	{ "interval", 'd', "SECONDS", 0, "the time between two updates (1)", 1 },
	{ "count", 'n', "N", 0, "stop after N updates", 1 },
	{ "duration", OPTION_DURATION, "SECONDS", 0, "stop after this long", 1 },
	{ "plain", 'b', NULL, 0, "print plain lines, as when the output is no terminal", 1 },
	{ 0 },
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct top *top = state->input;

	switch (key) {
	case ARGP_KEY_INIT:
		for (int i = 0; i < 3; i++)
			state->child_inputs[i] = &top->options.recorder;
		break;
	case 'd':
		top->interval_ns = option_seconds("--interval", text, 0.1, 3600);
		break;
	case 'n':
		top->frames = option_integer("--count", text, 1, INT32_MAX);
		break;
	case OPTION_DURATION:
		top->duration_ns = option_seconds("--duration", text, 0.1, 1e9);
		break;
	case 'b':
		top->is_plain = true;
		break;
	default:
		return ARGP_ERR_UNKNOWN;
	}
	return 0;
}

static void parse(int argc, char **argv, struct top *top)
{
	const struct argp_child children[] = {
		{ &target_argp, 0, "Which jobs (all, by default):", 2 },
		{ &probe_argp, 0, "What to observe:", 3 },
		{ &driver_argp, 0, "The driver:", 9 },
		{ 0 },
	};
	const struct argp argp = {
		.options = option_table,
		.parser = parse_option,
		.children = children,
		.doc = "Shows NPU jobs and devices live; q quits. Needs root.",
	};

	*top = (struct top){ .interval_ns = DEFAULT_INTERVAL_NS, .frames = -1 };
	recorder_options_init(&top->options.recorder);
	recorder_options_stand(&top->options.recorder);
	top->options.recorder.queue_hz = QUEUE_HZ;
	top->options.recorder.skips_stacks = true;
	top->options.recorder.most_overhead = STANDING_OVERHEAD;
	top->options.hang_ns = HANG_NS;
	parse_arguments(&argp, 0, argc, argv, top);
	targets_default_to_all(&top->options.recorder.targets);
	top->options.assess_ns = MIN(top->interval_ns, DEFAULT_INTERVAL_NS) * 3 / 4;
}

/* Returns -EPIPE once nobody reads any more. */
static int show(struct top *top)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	int err = out ? table_print(&top->monitor, out) : -ENOMEM;

	if (out && fclose(out))
		err = -ENOMEM;
	if (!err && top->screen)
		screen_draw(top->screen, text);
	else if (!err)
		printf("%s\n", text);
	free(text);
	if (!err && fflush(stdout))
		err = errno == EPIPE ? -EPIPE
				     : fail("cannot write the table: %s; send it elsewhere",
					    strerror(errno));
	return err;
}

static int run(struct top *top)
{
	uint64_t next_ns = monotonic_ns() + top->interval_ns;
	uint64_t end_ns = top->duration_ns ? monotonic_ns() + top->duration_ns : UINT64_MAX;
	enum screen_wish wish = top->screen ? WISH_REDRAW : WISH_NOTHING;
	bool is_stale = false;
	int err = 0;

	suspension_limit(end_ns);
	while (!err && top->frames && wish != WISH_QUIT && !stop_requested() &&
	       monitor_has_targets(&top->monitor)) {
		uint64_t now_ns = monotonic_ns();
		bool is_due = now_ns >= MIN(next_ns, end_ns);

		if (is_due) {
			next_ns = MAX(next_ns + top->interval_ns, now_ns);
			top->frames = now_ns >= end_ns ? 0 : top->frames - 1;
		}
		/* A screen that stands still needs only the picture of when it moves again. */
		is_stale |= is_due || wish == WISH_REDRAW;
		if (is_stale && !(top->screen && relay_is_behind())) {
			is_stale = false;
			err = show(top);
		}
		if (!err)
			err = monitor_tick(&top->monitor);
		wish = top->screen ? screen_poll(top->screen) : WISH_NOTHING;
	}
	return err == -EPIPE ? 0 : err;
}

int command_top(int argc, char **argv)
{
	struct top top;
	int err;

	parse(argc, argv, &top);
	signals_catch();
	relay_start();
	suspension_limit(UINT64_MAX);
	err = recorder_check(&top.options.recorder);
	if (!err)
		err = monitor_start(&top.monitor, &top.options);
	if (!err && !top.is_plain && screen_is_possible())
		err = screen_open(&top.screen);
	if (!err && !top.screen)
		progress("Watching %zu job%s; Ctrl-C stops.", top.monitor.jobs.count,
			 top.monitor.jobs.count == 1 ? "" : "s");
	if (!err)
		err = run(&top);
	screen_close(top.screen);
	monitor_free(&top.monitor);
	async_close_wait();
	suspension_allow();
	recorder_options_free(&top.options.recorder);
	return exit_status_of(err);
}
