#include "user/counters/survey.h"

#include <inttypes.h>
#include <stdio.h>

#include "analysis/report/wording.h"
#include "analysis/support/text.h"
#include "hal/abi/channels.h"
#include "hal/live/polling.h"
#include "user/counters/helper.h"
#include "user/process/vendor_files.h"

#define PATIENCE_NS (5 * NS_PER_S)
/* After the first device has answered, the others get this long. */
#define POLLING_NS (150 * NS_PER_MS)
#define LISTENING_NS NS_PER_S

struct channel_trial {
	bool was_tried;
	int64_t result;
	uint64_t bytes;
};

struct survey {
	struct helper_orders orders;
	struct helper_packet packet;
	void (*found)(void *context, const struct survey_finding *finding);
	void *context;
	/* Of one helper. */
	struct sentence troubles;
	uint64_t devices, longest_round_ns, narrowest_clock_ns;
	uint32_t quantities;
	struct channel_trial channels[MAX_DEVICE_ID + 1][CHANNEL_IDS];
};

static void add_trouble(struct survey *survey, const char *text)
{
	if (!strstr(survey->troubles.text, text))
		say(&survey->troubles, "%s%s", survey->troubles.length ? "; " : "", text);
}

/* Whether the packet shows that the helper has got going. */
static bool take_packet(struct survey *survey)
{
	const struct helper_packet *packet = &survey->packet;
	const struct device_record *record = &packet->record;
	struct channel_trial *trial =
		&survey->channels[record->device & MAX_DEVICE_ID][record->code % CHANNEL_IDS];
	uint64_t took_ns = record->end_ns - record->start_ns;
	struct polled_value value;

	switch (record->type) {
	case RECORD_POLL:
		survey->devices |= 1ULL << (record->device & MAX_DEVICE_ID);
		survey->longest_round_ns = MAX(survey->longest_round_ns, took_ns);
		for (size_t at = 0; at + sizeof(value) <= packet->size; at += sizeof(value)) {
			memcpy(&value, packet->data + at, sizeof(value));
			survey->quantities |= 1U << value.quantity % POLLED_QUANTITIES;
		}
		return true;
	case RECORD_CLOCK:
		survey->narrowest_clock_ns = MIN(survey->narrowest_clock_ns ?: took_ns, took_ns);
		return false;
	case RECORD_CHANNEL_START:
		trial->was_tried = true;
		trial->result = record->value;
		return true;
	case RECORD_CHANNEL_DATA:
		trial->bytes += packet->size;
		return false;
	case RECORD_IDENTITY:
		return false;
	default:
		add_trouble(survey, packet->data);
		return false;
	}
}

/* Returns what helper_receive() last did. */
static int listen_to(struct survey *survey, struct helper *helper, uint64_t once_going_ns)
{
	uint64_t deadline_ns = monotonic_ns() + PATIENCE_NS;
	int result = 0;

	while (monotonic_ns() < deadline_ns &&
	       (result = helper_receive(helper, deadline_ns, &survey->packet)) > 0) {
		if (take_packet(survey))
			deadline_ns = MIN(deadline_ns, monotonic_ns() + once_going_ns);
	}
	return result;
}

static int run_helper(struct survey *survey)
{
	bool opens_channels = survey->orders.opens_channels;
	char why[VENDOR_TEXT_SIZE];
	struct helper *helper;
	int result;

	survey->troubles = (struct sentence){ 0 };
	survey->devices = survey->longest_round_ns = survey->quantities = 0;
	if (vendor_files_check(survey->orders.root, polling_of(survey->orders.backend)->library) ==
	    -ETIMEDOUT) {
		add_trouble(survey, "the driver's folder does not answer");
		return 0;
	}
	result = helper_start(&survey->orders, &helper);
	if (result)
		return result;
	result = listen_to(survey, helper, opens_channels ? LISTENING_NS : POLLING_NS);
	if (result >= 0 && opens_channels) {
		helper_ask_to_stop(helper);
		result = listen_to(survey, helper, LISTENING_NS);
	}
	if (result < 0 ? helper_has_crashed(helper, why) : helper_is_stuck(helper, POLLING_NS, why))
		add_trouble(survey, why);
	helper_free(helper);
	return 0;
}

static void tell(const struct survey *survey, const char *subject, bool works, const char *detail)
{
	survey->found(survey->context, &(struct survey_finding){ subject, works, detail });
}

static void tell_backend(const struct survey *survey)
{
	struct sentence detail = { 0 };

	if (survey->devices)
		say(&detail, "%d devices answer with %d counters, in at most %s%s",
		    __builtin_popcountll(survey->devices), __builtin_popcount(survey->quantities),
		    duration_words((double)survey->longest_round_ns).text,
		    survey->troubles.length ? "; " : "");
	say(&detail, "%s", survey->troubles.text);
	tell(survey, polling_of(survey->orders.backend)->name, survey->devices, detail.text);
}

static void tell_channel(const struct survey *survey, int device, int id)
{
	const struct channel_trial *trial = &survey->channels[device][id];
	struct sentence subject = { 0 }, detail = { 0 };

	say(&subject, "NPU %d %s channel", device, channel_name(id));
	if (trial->result)
		say(&detail, "%s (prof_drv_start: %" PRId64 ")", channel_refusal(trial->result),
		    trial->result);
	else if (trial->bytes)
		say(&detail, "working: %" PRIu64 " bytes", trial->bytes);
	else
		say(&detail, "silent: it started but gave nothing%s",
		    channel_logs_tasks(id) ? ", which is right only if no job is running" : "");
	tell(survey, subject.text, trial->bytes, detail.text);
}

static int try_channels(struct survey *survey)
{
	struct counter_options *options = &survey->orders.options;
	struct sentence clock = { 0 };
	int err;

	survey->orders.opens_channels = true;
	options->devices = UINT64_MAX;
	options->pmu_group = PMU_PIPE;
	options->memory = options->llc = options->pcie = options->hccs = options->task_time = true;
	err = run_helper(survey);
	for (int at = 0; at < (MAX_DEVICE_ID + 1) * CHANNEL_IDS; at++) {
		if (survey->channels[at / CHANNEL_IDS][at % CHANNEL_IDS].was_tried)
			tell_channel(survey, at / CHANNEL_IDS, at % CHANNEL_IDS);
	}
	say(&clock, "read within %s", duration_words((double)survey->narrowest_clock_ns).text);
	tell(survey, "device clocks", survey->narrowest_clock_ns,
	     survey->narrowest_clock_ns ? clock.text : "none could be read");
	if (survey->troubles.length)
		tell(survey, "channels", false, survey->troubles.text);
	return err;
}

int counters_survey(const char *ascend_root, bool tries_channels,
		    void (*found)(void *context, const struct survey_finding *finding),
		    void *context)
{
	struct survey *survey = calloc(1, sizeof(*survey));
	int err = 0;

	if (!survey)
		return -ENOMEM;
	survey->found = found;
	survey->context = context;
	survey->orders.options = DEFAULT_COUNTER_OPTIONS;
	snprintf(survey->orders.root, sizeof(survey->orders.root), "%s", ascend_root);
	for (int backend = 0; !err && backend < BACKENDS; backend++) {
		survey->orders.backend = backend;
		err = run_helper(survey);
		if (!err)
			tell_backend(survey);
	}
	if (!err && tries_channels)
		err = try_channels(survey);
	free(survey);
	return err;
}
