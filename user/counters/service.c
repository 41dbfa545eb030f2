#include "user/counters/service.h"

#include <poll.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include "user/cli/messages.h"

/* After this the process ends, and the driver takes back whatever it still holds. */
#define RELEASE_PATIENCE_S 5

static struct {
	struct helper_board *board;
	pthread_mutex_t lock;
	pthread_cond_t changed;
	bool stops;
	uint64_t wanted_devices;
	atomic_size_t threads;
} service = { .lock = PTHREAD_MUTEX_INITIALIZER };

struct thread_start {
	void *(*run)(void *);
	void *argument;
	struct vendor_call *call;
};

static void *begin_thread(void *start_pointer)
{
	struct thread_start *start = start_pointer;

	vendor_track_calls(start->call);
	return start->run(start->argument);
}

bool service_start_thread(void *(*run)(void *), void *argument, pthread_t *thread)
{
	static struct thread_start starts[ARRAY_SIZE(service.board->calls)];
	size_t index = service.threads++;

	if (index >= ARRAY_SIZE(starts))
		return false;
	starts[index] = (struct thread_start){ run, argument, &service.board->calls[index] };
	if (pthread_create(thread, NULL, begin_thread, &starts[index]) == 0)
		return true;
	service_say(MESSAGE_TROUBLE,
		    "Some NPU counters are missing, as no thread could be started.");
	return false;
}

size_t service_count_chosen(const struct npu_list *npus)
{
	uint64_t chosen = service.board->orders.options.devices ?: UINT64_MAX;
	size_t count = 0;

	for (size_t i = 0; i < npus->count; i++)
		count += chosen >> npus->items[i].id & 1;
	return count;
}

void service_for_each(struct npu_list *npus, void *(*run)(void *npu))
{
	uint64_t chosen = service.board->orders.options.devices ?: UINT64_MAX;
	bool takes_all = chosen == UINT64_MAX;
	pthread_t threads[ARRAY_SIZE(npus->items)];
	size_t count = 0;

	for (struct npu *npu = npus->items; npu < npus->items + npus->count; npu++) {
		if (chosen >> npu->id & 1)
			count += service_start_thread(run, npu, &threads[count]);
		chosen &= ~(1ULL << npu->id);
	}
	if (chosen && !takes_all)
		service_say(MESSAGE_TROUBLE,
			    "--sys-devices: there is no NPU %d here; give physical ids, the N of "
			    "/dev/davinciN.",
			    __builtin_ctzll(chosen));
	while (count)
		pthread_join(threads[--count], NULL);
}

bool service_rest(uint64_t ns)
{
	uint64_t until_ns = clock_ns(CLOCK_MONOTONIC) + ns;
	struct timespec until = { (time_t)(until_ns / NS_PER_S), (long)(until_ns % NS_PER_S) };
	bool stops;

	pthread_mutex_lock(&service.lock);
	while (!service.stops && !pthread_cond_timedwait(&service.changed, &service.lock, &until))
		;
	stops = service.stops;
	pthread_mutex_unlock(&service.lock);
	return !stops;
}

bool service_await_device(uint16_t device)
{
	bool stops;

	pthread_mutex_lock(&service.lock);
	while (!service.stops && !(service.wanted_devices >> device & 1))
		pthread_cond_wait(&service.changed, &service.lock);
	stops = service.stops;
	pthread_mutex_unlock(&service.lock);
	return !stops;
}

void service_send(struct device_record record, const void *data, size_t size)
{
	struct iovec parts[] = { { &record, sizeof(record) }, { (void *)data, size } };
	struct msghdr message = { .msg_iov = parts, .msg_iovlen = ARRAY_SIZE(parts) };

	TEMP_FAILURE_RETRY(sendmsg(HELPER_SOCKET_FD, &message, MSG_NOSIGNAL));
}

void service_send_identity(const struct npu *npu)
{
	service_send((struct device_record){ .type = RECORD_IDENTITY, .device = npu->id },
		     &npu->identity, sizeof(npu->identity));
}

void service_say(uint16_t message, const char *format, ...)
{
	char text[2 * VENDOR_TEXT_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	service_send((struct device_record){ .type = message }, text, strlen(text));
}

/* _exit skips the libraries' destructors, which may block like any of their calls. */
static void *work(void *context)
{
	const struct helper_orders *orders = context;

	if (orders->opens_channels)
		collector_run(orders);
	else
		poller_run(orders);
	_exit(0);
}

static void change(uint64_t wanted_devices, bool stops)
{
	pthread_mutex_lock(&service.lock);
	service.wanted_devices |= wanted_devices;
	service.stops |= stops;
	pthread_cond_broadcast(&service.changed);
	pthread_mutex_unlock(&service.lock);
}

void service_stop(void)
{
	change(0, true);
}

static void take_requests(int signals)
{
	struct pollfd sources[] = { { HELPER_SOCKET_FD, POLLIN, 0 }, { signals, POLLIN, 0 } };
	uint16_t device;

	while (TEMP_FAILURE_RETRY(poll(sources, ARRAY_SIZE(sources), -1)) > 0 &&
	       !sources[1].revents &&
	       recv(HELPER_SOCKET_FD, &device, sizeof(device), 0) == sizeof(device))
		change(1ULL << (device & MAX_DEVICE_ID), false);
}

static int block_stop_signals(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_SETMASK, &signals, NULL);
	return signalfd(-1, &signals, SFD_CLOEXEC);
}

int service_main(void)
{
	static struct helper_orders orders;
	int signals = block_stop_signals(), type = 0;
	pthread_condattr_t clock;
	pthread_t worker;

	getsockopt(HELPER_SOCKET_FD, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){ sizeof(type) });
	service.board = mmap(NULL, sizeof(*service.board), PROT_READ | PROT_WRITE, MAP_SHARED,
			     HELPER_BOARD_FD, 0);
	if (type != SOCK_SEQPACKET || service.board == MAP_FAILED)
		usage_error(HELPER_COMMAND " is for msprof-bpf's own use; try `msprof-bpf record`");
	orders = service.board->orders;
	prctl(PR_SET_NAME, HELPER_NAME);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
	pthread_condattr_init(&clock);
	pthread_condattr_setclock(&clock, CLOCK_MONOTONIC);
	pthread_cond_init(&service.changed, &clock);
	change(orders.options.devices, false);
	if (!service_start_thread(work, &orders, &worker))
		_exit(0);
	take_requests(signals);
	service_stop();
	if (orders.opens_channels)
		sleep(RELEASE_PATIENCE_S);
	_exit(0);
}
