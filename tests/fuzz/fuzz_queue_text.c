#include "hal/abi/queue_text.h"
#include "tests/fuzz/fuzz.h"

static int check(void *context, const struct queue_state *queue)
{
	(void)context;
	if (queue_state_readable(queue) && (queue->depth <= 0 || queue->depth > UINT16_MAX))
		abort();
	return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = fuzz_text(data, size);
	struct queue_state queue = queue_channel_parse(text);
	int pid, device;

	check(NULL, &queue);
	queue_list_parse(text, check, NULL);
	queue_folder_parse(text, &pid, &device);
	free(text);
	return 0;
}
