/* Prints how many events the capture on standard input holds. */
#include <stdlib.h>

#include "analysis/capture/file.h"

static int count_event(void *count, const struct event *event, const void *data)
{
	(void)event, (void)data;
	++*(size_t *)count;
	return 0;
}

int main(void)
{
	struct capture_condition condition;
	size_t count = 0;

	if (capture_read(stdin, (struct event_sink){ count_event, &count }, &condition))
		return EXIT_FAILURE;
	printf("%zu\n", count);
	return EXIT_SUCCESS;
}
