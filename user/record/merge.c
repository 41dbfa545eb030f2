#include "user/record/merge.h"

#include <pthread.h>

#include "user/process/proc_files.h"

/* Events, each followed by its data, in 8-byte words. */
struct source {
	VEC(uint64_t) words;
	size_t next;
};

struct merge {
	VEC(struct source) sources; /* the posted events, then each CPU's */
	VEC(struct source *) heap;
	uint64_t last_ns;
	pthread_mutex_t lock;
	struct source inbox;
};

static size_t words_of(const struct event *event)
{
	return (sizeof(*event) + event->data_size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
}

static inline struct event *head_of(const struct source *source)
{
	return (struct event *)(source->words.items + source->next);
}

static inline int append(struct source *source, const struct event *event, const void *data)
{
	struct event *copy;

	if (VEC_RESERVE(source->words, source->words.count + words_of(event)))
		return -ENOMEM;
	copy = (struct event *)(source->words.items + source->words.count);
	*copy = *event;
	if (event->data_size)
		memcpy(copy + 1, data, event->data_size);
	source->words.count += words_of(event);
	return 0;
}

struct merge *merge_new(void)
{
	struct merge *merge = calloc(1, sizeof(*merge));

	if (!merge || VEC_PUSH(merge->sources, (struct source){ 0 })) {
		free(merge);
		return NULL;
	}
	pthread_mutex_init(&merge->lock, NULL);
	return merge;
}

void merge_free(struct merge *merge)
{
	if (!merge)
		return;
	VEC_FOR(source, merge->sources)
		VEC_FREE(source->words);
	VEC_FREE(merge->sources);
	VEC_FREE(merge->heap);
	VEC_FREE(merge->inbox.words);
	pthread_mutex_destroy(&merge->lock);
	free(merge);
}

int merge_add(struct merge *merge, const struct event *event, const void *data)
{
	while (merge->sources.count <= 1U + event->cpu) {
		if (VEC_PUSH(merge->sources, (struct source){ 0 }))
			return -ENOMEM;
	}
	return append(&merge->sources.items[1 + event->cpu], event, data);
}

int merge_post(struct merge *merge, struct event *event, const void *data, uint32_t *elapsed_ns,
	       uint64_t since_ns)
{
	int err;

	pthread_mutex_lock(&merge->lock);
	event->time_ns = monotonic_ns();
	if (elapsed_ns)
		*elapsed_ns = MIN(event->time_ns - since_ns, UINT32_MAX);
	err = append(&merge->inbox, event, data);
	pthread_mutex_unlock(&merge->lock);
	return err;
}

static int collect_posted(struct merge *merge)
{
	struct source *inbox = &merge->inbox;
	int err = 0;

	pthread_mutex_lock(&merge->lock);
	for (; !err && inbox->next < inbox->words.count; inbox->next += words_of(head_of(inbox)))
		err = append(merge->sources.items, head_of(inbox), head_of(inbox) + 1);
	inbox->next = inbox->words.count = 0;
	pthread_mutex_unlock(&merge->lock);
	return err;
}

static void sift_down(struct merge *merge, size_t at)
{
	struct source **heap = merge->heap.items;

	for (size_t child; (child = 2 * at + 1) < merge->heap.count; at = child) {
		struct source *parent = heap[at];

		child += child + 1 < merge->heap.count &&
			 head_of(heap[child + 1])->time_ns < head_of(heap[child])->time_ns;
		if (head_of(parent)->time_ns <= head_of(heap[child])->time_ns)
			return;
		heap[at] = heap[child];
		heap[child] = parent;
	}
}

static bool is_due(const struct source *source, uint64_t watermark_ns)
{
	return source->next < source->words.count && head_of(source)->time_ns <= watermark_ns;
}

int merge_release(struct merge *merge, uint64_t watermark_ns, struct event_sink sink)
{
	int err = collect_posted(merge);

	merge->heap.count = 0;
	VEC_FOR(source, merge->sources) {
		if (!err && is_due(source, watermark_ns))
			err = VEC_PUSH(merge->heap, source);
	}
	for (size_t at = merge->heap.count / 2; at--;)
		sift_down(merge, at);
	while (!err && merge->heap.count) {
		struct source *source = merge->heap.items[0];
		struct event *event = head_of(source);

		source->next += words_of(event);
		/* A call claims the sends within it, so its start must stay. */
		if (event->kind == EVENT_CALL && event->time_ns < merge->last_ns)
			event->call.duration_ns += merge->last_ns - event->time_ns;
		merge->last_ns = event->time_ns = MAX(event->time_ns, merge->last_ns);
		err = sink_take(sink, event, event + 1);
		if (!is_due(source, watermark_ns))
			merge->heap.items[0] = merge->heap.items[--merge->heap.count];
		sift_down(merge, 0);
	}
	VEC_FOR(source, merge->sources) {
		VEC_DROP_FRONT(source->words, source->next);
		source->next = 0;
	}
	return err;
}
