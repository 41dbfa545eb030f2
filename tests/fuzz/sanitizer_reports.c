/*
 * Linked into every sanitized program. While tests run, it sends the sanitizers' reports to the
 * folder that tests/conftest.py watches, whatever the program's environment, user and stderr.
 * The wrappers make the counter helper report as any other process does.
 */
#include <dlfcn.h>
#include <execinfo.h>
#include <poll.h>
#include <sanitizer/asan_interface.h>
#include <sanitizer/lsan_interface.h>
#include <stdbool.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_FRAMES 64
#define GRACE_MS 5000

static pid_t first_pid;

_Noreturn void __real__exit(int status);
int __real_kill(pid_t pid, int number);
int __real_raise(int number);

/*
 * The usual status of 1 is also the product's own for a failure. The runtime's guess at the layout
 * of a loaded library's thread-local data can be wrong, and then crashes the search for leaks.
 */
const char *__asan_default_options(void)
{
	return "exitcode=99:handle_abort=1:handle_sigill=1:intercept_tls_get_addr=0";
}

__attribute__((constructor)) static void redirect_reports(void)
{
	first_pid = getpid();
	if (access(REPORTS_FOLDER, W_OK) == 0)
		__sanitizer_set_report_path(REPORTS_FOLDER "/report");
}

/*
 * The helper ends by _exit, which skips the search for leaks. A forked child is not searched: it
 * lacks the threads whose stacks held pointers.
 */
_Noreturn void __wrap__exit(int status)
{
	if (getpid() == first_pid)
		__lsan_do_leak_check();
	__real__exit(status);
}

static bool is_running_child(pid_t pid)
{
	siginfo_t ended = { 0 };

	return waitid(P_PID, pid, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && !ended.si_pid;
}

/* The recorder kills a helper that it has told to end, which would cut that search short. */
int __wrap_kill(pid_t pid, int number)
{
	for (int ms = 0; number == SIGKILL && ms < GRACE_MS && is_running_child(pid); ms++)
		poll(NULL, 0, 1);
	return __real_kill(pid, number);
}

static bool is_inside_a_vendor_library(void)
{
	void *frames[MAX_FRAMES];
	Dl_info place;

	for (int count = backtrace(frames, MAX_FRAMES); count--;) {
		if (dladdr(frames[count], &place) && strstr(place.dli_fname, "/Ascend/"))
			return true;
	}
	return false;
}

/*
 * The helper takes the signals of a crash away from ASan, and raises them again. Tests make the
 * vendor's libraries crash on purpose; any other crash is ours.
 */
int __wrap_raise(int number)
{
	if (!is_inside_a_vendor_library()) {
		__sanitizer_report_error_summary("SUMMARY: a crash outside the vendor's libraries");
		__sanitizer_print_stack_trace();
	}
	return __real_raise(number);
}
