/* Prints a capture's Python events and thread names, one a line, with tabs between the fields. */
#include "analysis/capture/file.h"
#include "analysis/support/map.h"
#include "analysis/support/vec.h"

static const char *text_of(const struct map *texts, uint32_t id)
{
	return id ? map_pointer(texts, id) : "";
}

static int print(void *texts, const struct event *event, const void *data)
{
	if (event->kind == EVENT_STRING)
		return map_set(texts, event->string.id, (uintptr_t)strndup(data, event->data_size));
	if (event->kind == EVENT_THREAD)
		printf("thread\t%u\t%s\n", event->tid, text_of(texts, event->thread.name));
	if (event->kind == EVENT_PYTHON)
		printf("%s\t%u\t%llu\t%u\t%s\n",
		       event->python.moment == PYTHON_AT_WAIT ? "wait" : "sample", event->tid,
		       event->time_ns, event->python.collecting,
		       text_of(texts, event->python.python_stack));
	return 0;
}

int main(void)
{
	struct capture_condition condition;
	struct map texts = { 0 };
	int err = capture_read(stdin, (struct event_sink){ print, &texts }, &condition);

	MAP_FOR(slot, texts)
		free(map_pointer(&texts, slot->key));
	map_free(&texts);
	return err != 0;
}
