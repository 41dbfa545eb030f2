#include "user/counters/source.h"

#include <stdio.h>
#include <unistd.h>

#include "analysis/counters/counters.h"
#include "analysis/report/wording.h"
#include "hal/live/polling.h"
#include "user/counters/helper.h"
#include "user/process/vendor_files.h"

/* A backend that is silent for this long makes way for the next. */
#define SILENCE_NS (5 * NS_PER_S)
/* A call that has lasted this long is worth a note. */
#define STUCK_NS (2 * NS_PER_S)
#define STUCK_AT_THE_END_NS (250 * NS_PER_MS)
#define LAST_BYTES_NS (500 * NS_PER_MS)
/* When all backends have failed, they are tried again after a wait that doubles each time. */
#define FIRST_RETRY_NS (5 * NS_PER_S)
#define LAST_RETRY_NS (300 * NS_PER_S)
/* So that a flood cannot keep the recorder from its probes. */
#define MOST_PACKETS_AT_ONCE 4096
#define MAX_KNOWN_USERS 4096

struct counter_source {
	const struct recorder_options *options;
	struct journal *journal;
	struct helper_orders orders;
	struct helper *poller, *collector;
	bool holds_devices;
	uint64_t retry_ns; /* the wait after `heard_ns`, while no backend works */
	uint64_t heard_ns; /* the poller's start or its last values */
	bool has_values; /* from this poller */
	char reason[VENDOR_TEXT_SIZE]; /* why it gave up */
	struct sentence failures; /* of the backends before it, if that is not noted yet */
	bool lacks_procfs;
	struct map users; /* (pid, device) that are stored already */
	uint64_t job_devices, located_devices;
	bool (*is_job)(void *context, pid_t pid);
	void *context;
	struct helper_packet packet;
};

static void blame_backend(struct counter_source *source, const char *why)
{
	say(&source->failures, "%s%s: %s", source->failures.length ? "; " : "",
	    polling_of(source->orders.backend)->name, why);
	source->orders.backend++;
}

static void note_failures(struct counter_source *source, const char *outcome)
{
	if (source->failures.length)
		journal_note(source->journal, 0, "Polled NPU counters %s (%s).", outcome,
			     source->failures.text);
	source->failures = (struct sentence){ 0 };
}

static void start_poller(struct counter_source *source)
{
	bool found_any = source->failures.length;

	source->heard_ns = monotonic_ns();
	source->has_values = false;
	source->reason[0] = '\0';
	while (!source->poller && source->orders.backend < BACKENDS) {
		int err = vendor_files_check(source->orders.root,
					     polling_of(source->orders.backend)->library);
		bool found = err != -ENOENT;

		if (!err)
			err = helper_start(&source->orders, &source->poller);
		found_any |= found;
		if (!source->poller)
			blame_backend(source, found ? strerror(-err) : "it is not installed");
	}
	if (!found_any) {
		source->failures = (struct sentence){ 0 };
		journal_note(
			source->journal, 0,
			"No NPU counters are read, as the driver's libraries are not under %s; "
			"give their place with --ascend-root.",
			source->orders.root);
	}
	if (source->poller)
		return;
	note_failures(source, "are missing; `msprof-bpf doctor` tells more");
	source->retry_ns = MIN(MAX(2 * source->retry_ns, FIRST_RETRY_NS), LAST_RETRY_NS);
}

static void start_collector(struct counter_source *source)
{
	struct helper_orders orders = source->orders;
	int err;

	orders.opens_channels = true;
	err = helper_start(&orders, &source->collector);
	if (err)
		journal_warning(source->journal, 0,
				"No profiling channel is opened: its process did not start (%s).",
				strerror(-err));
	for (uint16_t device = 0; !err && device <= MAX_DEVICE_ID; device++) {
		if (source->job_devices >> device & 1 && !orders.options.devices)
			helper_ask_for_device(source->collector, device);
	}
}

void counter_source_hold(struct counter_source *source, bool holds)
{
	if (!source || source->holds_devices == holds)
		return;
	source->holds_devices = holds;
	if (!holds) {
		helper_free(source->poller);
		helper_free(source->collector);
		source->poller = source->collector = NULL;
		source->failures = (struct sentence){ 0 };
		return;
	}
	source->orders.backend = BACKEND_DCMI;
	if (source->options->counters.poll_hz)
		start_poller(source);
	if (counter_options_need_channels(&source->options->counters))
		start_collector(source);
}

int counter_source_start(const struct recorder_options *options, struct journal *journal,
			 struct counter_source **out)
{
	struct counter_source *source = calloc(1, sizeof(*source));
	char path[PATH_MAX];

	if (!source)
		return -ENOMEM;
	source->options = options;
	source->journal = journal;
	source->orders.options = options->counters;
	snprintf(source->orders.root, sizeof(source->orders.root), "%s", options->ascend_root);
	snprintf(path, sizeof(path), "%s/trs_core", options->driver_procfs);
	source->lacks_procfs = access(path, F_OK);
	counter_source_hold(source, !options->counters.starts_released);
	if (options->counters.profiles_memory)
		journal_property(journal, 0, PROPERTY_PROFILE_MEMORY, "1");
	*out = source;
	return 0;
}

static void store_location(struct counter_source *source, const struct helper_packet *packet)
{
	struct device_identity identity = UNKNOWN_IDENTITY;
	unsigned device = packet->record.device;
	char name[32];

	memcpy(&identity, packet->data, MIN(packet->size, sizeof(identity)));
	if (source->located_devices >> device & 1 || !identity.pci[0])
		return;
	source->located_devices |= 1ULL << device;
	snprintf(name, sizeof(name), "device.%u.pci", device);
	journal_property(source->journal, 0, name, "%.*s", (int)sizeof(identity.pci), identity.pci);
	snprintf(name, sizeof(name), "device.%u.numa_node", device);
	if (identity.numa_node >= 0)
		journal_property(source->journal, 0, name, "%d", identity.numa_node);
}

/* Without the driver's procfs, only the list of processes says which device a job uses. */
static void store_users(struct counter_source *source, const struct helper_packet *packet)
{
	uint16_t device = packet->record.device;
	struct polled_value value;

	for (size_t at = 0; at + sizeof(value) <= packet->size; at += sizeof(value)) {
		struct event event = { .kind = EVENT_JOB_DEVICE, .job_device.host_device = device };

		memcpy(&value, packet->data + at, sizeof(value));
		if (value.quantity != POLLED_PROCESS_BYTES ||
		    map_find(&source->users, key_pair(value.pid, device)) ||
		    !source->is_job(source->context, (pid_t)value.pid))
			continue;
		if (source->users.count >= MAX_KNOWN_USERS)
			map_free(&source->users);
		journal_check(source->journal,
			      map_set(&source->users, key_pair(value.pid, device), 1));
		event.pid = value.pid;
		journal_add(source->journal, &event, NULL);
		counter_source_saw_job_on(source, device);
	}
}

static void took_values(struct counter_source *source)
{
	char outcome[64];

	source->heard_ns = monotonic_ns();
	source->has_values = true;
	snprintf(outcome, sizeof(outcome), "come from %s, which has fewer",
		 polling_of(source->orders.backend)->name);
	note_failures(source, outcome);
	if (source->lacks_procfs && source->is_job)
		store_users(source, &source->packet);
}

static void store(struct counter_source *source, const struct helper *from)
{
	const struct helper_packet *packet = &source->packet;
	struct event event = { .kind = EVENT_DEVICE, .data_size = packet->size };

	if (packet->record.type == MESSAGE_TROUBLE) {
		journal_note(source->journal, 0, "%s", packet->data);
	} else if (packet->record.type == MESSAGE_GIVES_UP) {
		snprintf(source->reason, sizeof(source->reason), "%.*s", VENDOR_TEXT_SIZE - 1,
			 packet->data);
	} else if (packet->record.device <= MAX_DEVICE_ID) {
		memcpy(event.words, &packet->record, sizeof(packet->record));
		journal_add(source->journal, &event, packet->data);
		if (packet->record.type == RECORD_IDENTITY)
			store_location(source, packet);
		else if (from == source->poller)
			took_values(source);
	}
}

/* Returns -EPIPE once the helper has ended. */
static int store_all(struct counter_source *source, struct helper *helper, uint64_t deadline_ns)
{
	int result = 1;

	for (int count = 0;
	     result > 0 && (count < MOST_PACKETS_AT_ONCE || monotonic_ns() < deadline_ns);
	     count++) {
		result = helper_receive(helper, deadline_ns, &source->packet);
		if (result > 0)
			store(source, helper);
	}
	return MIN(result, 0);
}

/* If the poller is of no more use, ends it and blames its backend. */
static void drain_poller(struct counter_source *source, uint64_t silence_ns, uint64_t stuck_ns)
{
	bool has_ended = store_all(source, source->poller, 0);
	char why[VENDOR_TEXT_SIZE] = "";

	if (has_ended && !helper_has_crashed(source->poller, why))
		snprintf(why, sizeof(why), "%s", source->reason[0] ? source->reason : "it ended");
	if (!has_ended)
		helper_is_stuck(source->poller, stuck_ns, why);
	if (has_ended || (why[0] && source->heard_ns + silence_ns <= monotonic_ns())) {
		helper_free(source->poller);
		source->poller = NULL;
		blame_backend(source, why);
	} else if (source->has_values && (why[0] || source->reason[0])) {
		journal_note(source->journal, 0, "Polling an NPU stopped: %s.",
			     why[0] ? why : source->reason);
		source->reason[0] = '\0';
	}
}

static void drain_collector(struct counter_source *source, uint64_t deadline_ns, uint64_t stuck_ns)
{
	bool has_ended = store_all(source, source->collector, deadline_ns);
	char why[VENDOR_TEXT_SIZE];

	if (has_ended ? helper_has_crashed(source->collector, why)
		      : helper_is_stuck(source->collector, stuck_ns, why))
		journal_note(source->journal, 0,
			     "Counters from profiling channels are missing or end early: %s.", why);
	if (has_ended) {
		helper_free(source->collector);
		source->collector = NULL;
	}
}

void counter_source_drain(struct counter_source *source, bool (*is_job)(void *context, pid_t pid),
			  void *context)
{
	if (!source)
		return;
	source->is_job = is_job;
	source->context = context;
	if (source->collector)
		drain_collector(source, 0, STUCK_NS);
	if (source->poller) {
		drain_poller(source, SILENCE_NS, STUCK_NS);
		if (!source->poller)
			start_poller(source);
	} else if (source->holds_devices && source->options->counters.poll_hz &&
		   source->heard_ns + source->retry_ns < monotonic_ns()) {
		source->orders.backend = BACKEND_DCMI;
		start_poller(source);
	}
}

void counter_source_saw_job_on(struct counter_source *source, uint32_t device)
{
	if (!source || device > MAX_DEVICE_ID || source->job_devices >> device & 1)
		return;
	source->job_devices |= 1ULL << device;
	if (source->collector && !source->options->counters.devices)
		helper_ask_for_device(source->collector, device);
}

void counter_source_stop(struct counter_source *source)
{
	if (!source)
		return;
	if (source->collector) {
		if (!source->job_devices && !source->options->counters.devices)
			journal_note(source->journal, 0,
				     "No profiling channel was opened, as no job's device became "
				     "known; name the devices with --sys-devices.");
		helper_ask_to_stop(source->collector);
		drain_collector(source, monotonic_ns() + LAST_BYTES_NS, STUCK_AT_THE_END_NS);
	}
	if (source->poller)
		drain_poller(source, source->has_values ? SILENCE_NS : 0,
			     source->has_values ? STUCK_NS / 2 : STUCK_AT_THE_END_NS);
	note_failures(source, "are missing or end early; `msprof-bpf doctor` tells more");
}

void counter_source_free(struct counter_source *source)
{
	if (!source)
		return;
	helper_free(source->poller);
	helper_free(source->collector);
	map_free(&source->users);
	free(source);
}
