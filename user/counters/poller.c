/* Polls each device on a thread of its own, so that one which hangs holds up no other. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "user/counters/backoff.h"
#include "user/counters/service.h"

/* A backend that has answered nothing by then makes way for the next. */
#define HOPELESS_ROUNDS BACKOFF_FREE_FAILURES
#define MAX_QUERIES 32

static const struct helper_orders *given;
static const struct polling *polling;
/* Those that answer, or have yet to be given up. */
static atomic_size_t hopeful_devices;

struct device_poller {
	struct npu *npu;
	const struct query *queries;
	/* A bit for each query. */
	uint32_t unsupported, told;
	struct backoff backoffs[MAX_QUERIES];
	unsigned empty_rounds; /* before the first answer, up to HOPELESS_ROUNDS */
	bool has_answered;
	char failures[VENDOR_TEXT_SIZE];
};

static void list_failure(struct device_poller *poller, int result)
{
	size_t length = strlen(poller->failures);
	char why[VENDOR_TEXT_SIZE];

	vendor_explain(result, why);
	if (!strstr(poller->failures, why))
		snprintf(poller->failures + length, sizeof(poller->failures) - length, "%s%.100s",
			 length ? ", " : "", why);
}

static void ask_all(struct device_poller *poller, struct poll_round *round)
{
	uint32_t bit = 1;

	for (const struct query *query = poller->queries; query->ask; query++, bit <<= 1) {
		struct backoff *backoff = &poller->backoffs[query - poller->queries];
		int result;

		if (poller->unsupported & bit || !backoff_is_due(backoff))
			continue;
		round->query_ns = monotonic_ns();
		round->query_was_in_vain = false;
		result = query->ask(poller->npu, query, round);
		backoff_update(backoff, result || round->query_was_in_vain);
		if (vendor_lacks_support(result)) {
			poller->unsupported |= bit;
		} else if (result && !(poller->told & bit)) {
			poller->told |= bit;
			list_failure(poller, result);
		}
	}
}

/* Returns how long it took. */
static uint64_t poll_once(struct device_poller *poller, uint64_t period_ns)
{
	struct poll_round round = { .start_ns = monotonic_ns() };
	struct device_record record = { .type = RECORD_POLL,
					.device = poller->npu->id,
					.code = given->backend,
					.start_ns = round.start_ns };

	ask_all(poller, &round);
	record.end_ns = monotonic_ns();
	record.value = (int64_t)MAX(period_ns, 2 * (record.end_ns - record.start_ns));
	if (round.count) {
		if (!poller->has_answered && poller->empty_rounds == HOPELESS_ROUNDS)
			hopeful_devices++;
		poller->has_answered = true;
		service_send(record, round.values, round.count * sizeof(*round.values));
	}
	if (poller->has_answered && poller->failures[0]) {
		service_say(MESSAGE_TROUBLE,
			    "Some polled NPU counters are missing or have holes: %s.",
			    poller->failures);
		poller->failures[0] = '\0';
	}
	return record.end_ns - record.start_ns;
}

/*
 * Rounds start on multiples of the period, so that all devices' threads share one wake-up. A
 * device that is slow to answer is left alone for at least half of the time.
 */
static uint64_t rest_after(uint64_t took_ns, uint64_t period_ns)
{
	uint64_t rest_ns = period_ns - monotonic_ns() % period_ns;

	return 2 * took_ns > period_ns ? took_ns : MAX(rest_ns, took_ns);
}

/* While another device answers, this one is still asked now and then. */
static void count_empty_round(struct device_poller *poller)
{
	if (++poller->empty_rounds < HOPELESS_ROUNDS)
		return;
	service_say(MESSAGE_GIVES_UP, "%s",
		    poller->failures[0] ? poller->failures : "it supports no query");
	if (--hopeful_devices == 0)
		service_stop();
}

/* On a thread of its own, as a burst of retries is over within a step. */
static void *poll_network(void *npu)
{
	struct device_poller poller = { .npu = npu, .queries = polling->network_queries };
	uint64_t period_ns = NS_PER_S / given->options.network_hz, took_ns;

	do {
		took_ns = poller.queries ? poll_once(&poller, period_ns) : 0;
		if (!poller.has_answered && ++poller.empty_rounds == HOPELESS_ROUNDS) {
			service_say(MESSAGE_TROUBLE,
				    "--sys-io has no counters: %s. It needs a 910B, an A3 or a "
				    "950, and the host or a privileged container.",
				    poller.failures[0] ? poller.failures
						       : "the driver does not offer them");
			break;
		}
	} while (service_rest(rest_after(took_ns, period_ns)));
	return NULL;
}

static void *poll_device(void *npu)
{
	struct device_poller poller = { .npu = npu, .queries = polling->queries };
	pthread_t network;
	bool polls_network =
		given->options.network && service_start_thread(poll_network, npu, &network);
	uint64_t period_ns = NS_PER_S / given->options.poll_hz, identified_ns = 0, took_ns;
	bool is_untried;

	polling->describe(npu);
	npu_locate(npu);
	do {
		if (monotonic_ns() + period_ns >= identified_ns + REPEAT_NS) {
			identified_ns = monotonic_ns();
			service_send_identity(npu);
		}
		took_ns = poll_once(&poller, period_ns);
		is_untried = !poller.has_answered && poller.empty_rounds < HOPELESS_ROUNDS;
		if (is_untried)
			count_empty_round(&poller);
	} while (service_rest(is_untried ? 0 : rest_after(took_ns, period_ns)));
	if (polls_network)
		pthread_join(network, NULL);
	return NULL;
}

void poller_run(const struct helper_orders *orders)
{
	static struct npu_list npus;
	char why[VENDOR_TEXT_SIZE];

	given = orders;
	polling = polling_of(orders->backend);
	/* DSMI borrows from the HAL what it cannot tell itself. */
	if (orders->backend == BACKEND_DSMI)
		polling_open(&hal_polling, orders->root, &npus, why);
	if (!polling_open(polling, orders->root, &npus, why)) {
		service_say(MESSAGE_GIVES_UP, "%s", why);
		return;
	}
	hopeful_devices = service_count_chosen(&npus);
	service_for_each(&npus, poll_device);
}
