#include "analysis/steps/repetition/history.h"

/* The first match wins, so the words that only resemble a role come first. */
static const struct {
	const char *word;
	enum op_role role;
} role_words[] = {
	{ "rotary", ROLE_NONE },
	{ "hadamard", ROLE_NONE },
	{ "adam", ROLE_OPTIMIZER },
	{ "sgd", ROLE_OPTIMIZER },
	{ "adagrad", ROLE_OPTIMIZER },
	{ "adadelta", ROLE_OPTIMIZER },
	{ "adafactor", ROLE_OPTIMIZER },
	{ "rmsprop", ROLE_OPTIMIZER },
	{ "momentum", ROLE_OPTIMIZER },
	{ "gradientdescent", ROLE_OPTIMIZER },
	{ "applyftrl", ROLE_OPTIMIZER },
	{ "lambapply", ROLE_OPTIMIZER },
	{ "lambupdate", ROLE_OPTIMIZER },
	{ "addcdiv", ROLE_OPTIMIZER },
	{ "optimizer", ROLE_OPTIMIZER },
	{ "foreachcopy", ROLE_NONE },
	{ "foreach_copy", ROLE_NONE },
	{ "foreach", ROLE_OPTIMIZER },
	{ "multi_tensor_apply", ROLE_OPTIMIZER },
	{ "backward", ROLE_BACKWARD },
	{ "backprop", ROLE_BACKWARD },
	{ "grad", ROLE_BACKWARD },
	{ "withargmax", ROLE_NONE },
	{ "argmax", ROLE_SAMPLING },
	{ "multinomial", ROLE_SAMPLING },
	{ "topktopp", ROLE_SAMPLING },
	{ "embedding", ROLE_EMBEDDING },
	{ "attention", ROLE_ATTENTION },
};

enum op_role op_role_of(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(role_words); i++)
		if (strcasestr(name, role_words[i].word))
			return role_words[i].role;
	return ROLE_NONE;
}

int history_name(struct history *history, uint32_t op, const char *name)
{
	return map_set(&history->roles, op, op_role_of(name));
}

enum op_role history_role(const struct history *history, uint32_t symbol)
{
	const struct symbol *entry = &history->symbols.items[symbol];

	return kind_computes(entry->kind) ? map_get(&history->roles, entry->op) : ROLE_NONE;
}

int history_add(struct history *history, const struct step_item *item)
{
	uint64_t key = key_pair(item->op, item->kind);
	uint64_t number = map_get(&history->symbol_numbers, key);
	uint64_t time_ns = MAX(item->time_ns, history->last_ns);
	uint64_t since_ns = history->past.count ? time_ns - history->last_ns : 0;

	if (!number) {
		if (VEC_PUSH(history->symbols, (struct symbol){ item->op, item->kind }))
			return -ENOMEM;
		number = history->symbols.count;
		if (map_set(&history->symbol_numbers, key, number))
			return -ENOMEM;
	}
	history->last_ns = time_ns;
	return VEC_PUSH(history->past,
			(struct past_item){
				.time_ns = time_ns,
				.gap_ns = (float)(since_ns - MIN(since_ns, item->wait_ns)),
				.symbol = (uint32_t)(number - 1),
				.thread = item->thread,
				.kind = item->kind,
			});
}

void history_drop(struct history *history, size_t count)
{
	VEC_DROP_FRONT(history->past, count);
	history->dropped += count;
	VEC_DROP_FRONT(history->cues, VEC_COUNT_UNTIL(history->cues, item, history->dropped));
}

void history_free(struct history *history)
{
	VEC_FREE(history->cues);
	VEC_FREE(history->past);
	VEC_FREE(history->symbols);
	map_free(&history->symbol_numbers);
	map_free(&history->roles);
}

static int compare_doubles(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

double median_of(double *values, size_t count)
{
	if (!count)
		return 0;
	qsort(values, count, sizeof(*values), compare_doubles);
	return values[(count - 1) / 2];
}
