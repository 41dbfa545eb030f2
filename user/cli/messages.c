#include "user/cli/messages.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/support/text.h"

#define MESSAGE_SIZE 8192

static struct {
	FILE *_Atomic file;
	char *text;
	size_t size;
} held;

void messages_hold(void)
{
	held.file = open_memstream(&held.text, &held.size);
}

bool messages_are_waiting(void)
{
	return held.file && ftell(held.file) > 0;
}

/* The file stays open, as another thread may be about to write to it. */
void messages_release(void)
{
	FILE *file = atomic_exchange(&held.file, NULL);

	if (!file)
		return;
	flockfile(file);
	if (fflush(file) == 0)
		fwrite(held.text, 1, held.size, stderr);
	funlockfile(file);
}

PRINTF_LIKE(2, 0) static void print_line(const char *prefix, const char *format, va_list arguments)
{
	char message[MESSAGE_SIZE], *printable;

	vsnprintf(message, sizeof(message), format, arguments);
	printable = text_printable(message, strlen(message));
	fprintf(atomic_load(&held.file) ?: stderr, "%s%s\n", prefix,
		printable ? printable : "out of memory");
	free(printable);
}

static char *failure;
static size_t failure_size;

void failures_to(char *buffer, size_t size)
{
	failure = buffer;
	failure_size = size;
}

int fail(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (failure)
		vsnprintf(failure, failure_size, format, arguments);
	else
		print_line("msprof-bpf: ", format, arguments);
	va_end(arguments);
	return ALREADY_TOLD;
}

void usage_error(const char *format, ...)
{
	char message[1024];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(message, sizeof(message), format, arguments);
	va_end(arguments);
	fail("%s", message);
	exit(EXIT_USAGE);
}

void warn_user(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_line("msprof-bpf: warning: ", format, arguments);
	va_end(arguments);
}

void progress(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	print_line("", format, arguments);
	va_end(arguments);
}

enum exit_status exit_status_of(int err)
{
	if (err == -ENOMEM)
		fail("out of memory; free some, or work on a shorter recording");
	else if (err && err != ALREADY_TOLD)
		fail("%s; `msprof-bpf doctor` shows what this host lacks", strerror(-err));
	return err ? EXIT_FAILED : EXIT_DONE;
}
