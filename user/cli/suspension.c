#include "user/cli/suspension.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "hal/live/clock.h"
#include "user/cli/relay.h"

#define LONGEST_NS (10 * NS_PER_S)
#define NOTICE                                                                                     \
	"\nSuspended with the probes on. Unless `bg` or `fg` follows within 10 s, msprof-bpf "     \
	"removes them and ends.\n"

static const int stops[] = { SIGTSTP, SIGTTIN, SIGTTOU };
static _Atomic uint64_t latest_ns;
static atomic_bool has_expired;

/* With the same signal, so that the shell says why. */
static void stop(int number)
{
	struct sigaction ours;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, number);
	sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, &ours);
	raise(number);
	pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
	sigaction(number, &ours, NULL);
}

/* The bare system calls, as glibc's timer_create() may allocate. False if it did not stop. */
static bool stop_until(int number, uint64_t until_ns)
{
	uint64_t own_ns = until_ns + monotonic_offset_ns;
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT };
	/* It repeats, in case it first fires before we have stopped. */
	struct itimerspec times = { .it_interval.tv_nsec = 100 * NS_PER_MS,
				    .it_value = { (time_t)(own_ns / NS_PER_S),
						  (long)(own_ns % NS_PER_S) } };
	bool is_armed;
	int timer;

	if (syscall(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer))
		return false;
	is_armed = syscall(SYS_timer_settime, timer, TIMER_ABSTIME, &times, NULL) == 0;
	if (is_armed)
		stop(number);
	syscall(SYS_timer_delete, timer);
	return is_armed;
}

static void on_stop(int number)
{
	uint64_t until_ns = MIN(monotonic_ns() + LONGEST_NS, latest_ns);
	int saved = errno;

	if (!has_expired) {
		relay_say(NOTICE);
		has_expired = !stop_until(number, until_ns) || monotonic_ns() >= until_ns;
	}
	errno = saved;
}

/* A signal that our parent has us ignore stays so. */
static void handle_stops(void (*handler)(int))
{
	struct sigaction action = { .sa_handler = handler, .sa_flags = SA_RESTART }, before;

	for (size_t i = 0; i < ARRAY_SIZE(stops); i++) {
		if (sigaction(stops[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
			sigaction(stops[i], &action, NULL);
	}
}

void suspension_limit(uint64_t end_ns)
{
	latest_ns = end_ns;
	handle_stops(on_stop);
}

bool suspension_expired(void)
{
	return has_expired;
}

bool suspension_allow(void)
{
	handle_stops(SIG_DFL);
	if (!atomic_exchange(&has_expired, false))
		return false;
	progress("msprof-bpf was left suspended, so it has removed its probes.");
	return true;
}
