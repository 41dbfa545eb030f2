/* Prints a capture's events in the form that fuzz_events takes, as a seed for it. */
#include <stdlib.h>

#include "analysis/capture/file.h"

static int print_event(void *context, const struct event *original, const void *data)
{
	struct event event = *original;
	uint64_t *last_ns = context;

	event.time_ns -= *last_ns ? *last_ns : event.time_ns;
	*last_ns = original->time_ns;
	fwrite(&event, sizeof(event), 1, stdout);
	if (event.data_size)
		fwrite(data, 1, event.data_size, stdout);
	return 0;
}

int main(void)
{
	struct capture_condition condition;
	uint64_t last_ns = 0;

	return capture_read(stdin, (struct event_sink){ print_event, &last_ns }, &condition)
		       ? EXIT_FAILURE
		       : EXIT_SUCCESS;
}
