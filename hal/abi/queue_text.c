#include "hal/abi/queue_text.h"

#include <string.h>

#define MAX_DIGITS 18

static const struct queue_state missing = {
	.id = QUEUE_FIELD_MISSING,
	.pid = QUEUE_FIELD_MISSING,
	.channel = QUEUE_FIELD_MISSING,
	.depth = QUEUE_FIELD_MISSING,
	.head = QUEUE_FIELD_MISSING,
	.tail = QUEUE_FIELD_MISSING,
	.sent = QUEUE_FIELD_MISSING,
};

struct line {
	const char *start, *end;
};

static bool next_line(const char **text, struct line *line)
{
	if (!**text)
		return false;
	line->start = *text + strspn(*text, " \t");
	line->end = strchrnul(line->start, '\n');
	*text = *line->end ? line->end + 1 : line->end;
	return true;
}

static bool begins(struct line line, const char *token)
{
	return strncmp(line.start, token, strlen(token)) == 0;
}

static const char *after(struct line line, const char *token)
{
	const char *found = memmem(line.start, line.end - line.start, token, strlen(token));

	return found ? found + strlen(token) : NULL;
}

/* Reads digits and moves past them. */
static int64_t take_number(const char **text, int64_t most)
{
	size_t digits = strspn(*text, "0123456789");
	int64_t value = 0;

	if (!digits || digits > MAX_DIGITS)
		return QUEUE_FIELD_MISSING;
	while (digits--)
		value = value * 10 + (*(*text)++ - '0');
	return value <= most ? value : QUEUE_FIELD_MISSING;
}

static int64_t number_after(struct line line, const char *token, int64_t most)
{
	const char *digits = after(line, token);

	return digits ? take_number(&digits, most) : QUEUE_FIELD_MISSING;
}

static int32_t small_number_after(struct line line, const char *token)
{
	return (int32_t)number_after(line, token, UINT16_MAX);
}

static void parse_detail(struct line line, struct queue_state *queue)
{
	if (begins(line, "mode ")) {
		queue->is_cut_off = false;
		queue->forwarded = begins(line, "mode uio_t");
		queue->uses_ioctl = begins(line, "mode kio");
		queue->channel = (int32_t)number_after(line, " chan ", INT32_MAX);
	} else if (begins(line, "uio send ok ")) {
		queue->sent = number_after(line, "send ok ", INT64_MAX);
	} else if (begins(line, "sq: ")) {
		queue->depth = small_number_after(line, "sq_depth(");
		if (queue->id == QUEUE_FIELD_MISSING)
			queue->id = small_number_after(line, "id(");
	} else if (begins(line, "hw info:")) {
		queue->head = small_number_after(line, " sq head ");
		queue->tail = small_number_after(line, " sq tail ");
	}
}

int queue_list_parse(const char *text, int (*found)(void *context, const struct queue_state *),
		     void *context)
{
	struct queue_state queue = missing;
	struct line line;
	int err = 0;

	while (!err && next_line(&text, &line)) {
		if (!begins(line, "id ") || !after(line, " ref ") || !after(line, " pid ")) {
			parse_detail(line, &queue);
			continue;
		}
		if (queue.pid != QUEUE_FIELD_MISSING)
			err = found(context, &queue);
		queue = missing;
		queue.is_cut_off = true;
		queue.id = small_number_after(line, "id ");
		if (queue.id != QUEUE_FIELD_MISSING)
			queue.pid = (int32_t)number_after(line, " pid ", INT32_MAX);
	}
	return !err && queue.pid != QUEUE_FIELD_MISSING ? found(context, &queue) : err;
}

struct queue_state queue_channel_parse(const char *text)
{
	struct queue_state queue = missing;
	struct line line;

	while (next_line(&text, &line)) {
		/* The file has no mode, but the kernel counts only the entries that pass it. */
		if (begins(line, "stat: tx("))
			queue.forwarded = number_after(line, "tx(", INT64_MAX) > 0;
		else if (begins(line, "id "))
			queue.channel = (int32_t)number_after(line, "id ", INT32_MAX);
		else
			parse_detail(line, &queue);
	}
	return queue;
}

bool queue_state_readable(const struct queue_state *queue)
{
	return queue->head >= 0 && queue->tail >= 0 && queue->head < queue->depth &&
	       queue->tail < queue->depth;
}

bool queue_looks_parked(const struct queue_state *queue)
{
	return queue->head != queue->tail &&
	       (queue->head == 0 || (queue->sent == 0 && !queue->uses_ioctl));
}

bool queue_folder_parse(const char *name, int *pid, int *device)
{
	const char *suffix = strstr(name, "-dev-");

	*pid = (int)take_number(&name, INT32_MAX);
	if (*pid < 0 || *name != '-' || !suffix)
		return false;
	suffix += strlen("-dev-");
	*device = (int)take_number(&suffix, UINT16_MAX - 1);
	return *device >= 0 && !*suffix;
}
