/* npu-loop: a launch loop that needs no Python, for benchmarks and small virtual machines. */
#include <err.h>
#include <getopt.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/sim/libs/truth.h"
#include "tests/sim/torch/npu.h"

#define CALIBRATION_ROUNDS 100000
#define CALIBRATION_TRIES 30
#define LAYER_OPERATORS 8
#define PACE_LAUNCHES 8

enum setting {
	RATE,
	WORK,
	DEVICE_US,
	LAYERS,
	STEPS,
	SYNC,
	SETTINGS,
};

static const char usage[] =
	"usage: npu-loop [--rate LAUNCHES_PER_S | --work ROUNDS] [--device-us N] [--layers N]\n"
	"                [--steps N] [--sync 0|1]\n"
	"--rate 0 runs flat out. SIGUSR1 prints the launch rate since the last one, and the share\n"
	"of that time which the loop's own work would have taken undisturbed.";

static uint64_t settings[SETTINGS] = {
	[RATE] = 20000, [DEVICE_US] = 5, [LAYERS] = 12, [STEPS] = UINT64_MAX
};
static volatile sig_atomic_t rate_requested;
static uint64_t undisturbed_ns;

static void parse_options(int argc, char **argv)
{
	static const struct option options[] = {
		{ "rate", required_argument, NULL, RATE },
		{ "work", required_argument, NULL, WORK },
		{ "device-us", required_argument, NULL, DEVICE_US },
		{ "layers", required_argument, NULL, LAYERS },
		{ "steps", required_argument, NULL, STEPS },
		{ "sync", required_argument, NULL, SYNC },
		{ 0 },
	};

	for (int setting; (setting = getopt_long(argc, argv, "", options, NULL)) >= 0;) {
		char *end = NULL;

		if (setting < SETTINGS)
			settings[setting] = strtoull(optarg, &end, 10);
		if (!end || end == optarg || *end)
			errx(2, "%s", usage);
	}
}

/* A fixed amount of work, unlike a wait on the clock, shows all the time that is taken from it. */
static __attribute__((noinline)) void prepare_launch(uint64_t rounds)
{
	uint64_t state = 1;

	while (rounds--) {
		state = state * 6364136223846793005ULL + 1;
		__asm__ volatile("" : "+r"(state));
	}
}

/* The quickest of a few launches tells how fast the CPU is just now, free of interruptions. */
static void prepare_and_time_launch(uint64_t rounds)
{
	static uint64_t launches, quickest = NEVER;
	uint64_t start = now_ns(), took;

	prepare_launch(rounds);
	took = now_ns() - start;
	quickest = took < quickest ? took : quickest;
	if (++launches % PACE_LAUNCHES == 0) {
		undisturbed_ns += PACE_LAUNCHES * quickest;
		quickest = NEVER;
	}
}

static uint64_t rounds_for_rate(uint64_t rate)
{
	uint64_t best = NEVER;

	for (int i = 0; i < CALIBRATION_TRIES; i++) {
		uint64_t start = now_ns(), took;

		prepare_launch(CALIBRATION_ROUNDS);
		took = now_ns() - start;
		best = took < best ? took : best;
	}
	return CALIBRATION_ROUNDS * SECOND / rate / best;
}

static void request_rate(int signal_number)
{
	(void)signal_number;
	rate_requested = true;
}

/* Prints the rate since the last call; the first only starts the interval. */
static void report_rate(void)
{
	static uint64_t last_ns, last_count;
	uint64_t now = now_ns(), count = truth_submission_count();

	if (last_ns)
		printf("%.1f launches/s, %.5f at work\n",
		       (double)(count - last_count) * 1e9 / (double)(now - last_ns),
		       (double)undisturbed_ns / (double)(now - last_ns));
	fflush(stdout);
	undisturbed_ns = 0;
	last_ns = now;
	last_count = count;
}

static void launch(struct npu_operator *op)
{
	if (settings[WORK])
		prepare_and_time_launch(settings[WORK]);
	npu_launch(op, 0, settings[DEVICE_US] * US);
	if (rate_requested) {
		rate_requested = false;
		report_rate();
	}
}

static struct npu_operator *define(const char *name)
{
	return npu_operator(name, name, strstr(name, "Matmul") ? TASK_CUBE : TASK_VECTOR, 1);
}

static void run_steps(void)
{
	struct npu_operator *opening[] = { define("aclnnEmbedding"), define("aclnnCast") };
	struct npu_operator *closing[] = { define("aclnnNLLLoss"), define("aclnnApplyAdamW") };
	struct npu_operator *layer[LAYER_OPERATORS] = {
		define("aclnnLayerNorm"),   define("aclnnMatmul"), define("aclnnSoftmax"),
		define("aclnnBatchMatmul"), define("aclnnAdd"),	   define("aclnnMatmul"),
		define("aclnnGelu"),	    define("aclnnMul"),
	};

	truth_wait_at_gate();
	report_rate();
	npu_step();
	for (uint64_t step = 0; step < settings[STEPS] && !truth_stop_requested(); step++) {
		launch(opening[0]);
		launch(opening[1]);
		for (uint64_t i = 0; i < settings[LAYERS] * LAYER_OPERATORS; i++)
			launch(layer[i % LAYER_OPERATORS]);
		launch(closing[0]);
		launch(closing[1]);
		if (settings[SYNC])
			npu_sync_stream(0);
		npu_step();
	}
	npu_sync_device();
	report_rate();
}

int main(int argc, char **argv)
{
	parse_options(argc, argv);
	if (!settings[WORK] && settings[RATE])
		settings[WORK] = rounds_for_rate(settings[RATE]);
	signal(SIGUSR1, request_rate);
	npu_init(1);
	printf("ready, --work %" PRIu64 "\n", settings[WORK]);
	fflush(stdout);
	run_steps();
	return 0;
}
