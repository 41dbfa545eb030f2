#include "tests/sim/libs/executors.h"

#include <err.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/sim/libs/plan.h"

#define MOST_TYPES 1024

/* An old-style C++ string is a pointer to its text. */
struct type_name {
	const char **string;
	void *owner;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static const char *type_texts[MOST_TYPES];
static struct type_name type_names[MOST_TYPES];
static struct vector type_list = { type_names, type_names, type_names + MOST_TYPES };
struct vector *type_dictionary __asm__("_ZN2op10OpTypeDict11opTypeName_E") = &type_list;

static const char *const type_info[] = { NULL, "N2op20AiCoreKernelLauncherE" };
static const void *const vtable[] = { NULL, type_info, NULL };

enum executor_mode executor_mode(void)
{
	static _Atomic int mode = -1;

	if (mode < 0)
		mode = (int)session_setting("NPU_SIM_EXECUTORS", EXECUTORS_OPAQUE);
	return mode;
}

uint64_t hash_id(const char *text)
{
	uint32_t sums[2] = { 0 };

	for (const unsigned char *at = (const void *)text; *at; at++) {
		sums[0] = sums[0] * 29 + *at;
		sums[1] = sums[1] * 131 + *at;
	}
	return (uint64_t)sums[0] << 32 | sums[1];
}

static uint32_t register_type(const char *type)
{
	uint32_t number = 0;

	pthread_mutex_lock(&lock);
	while (number < MOST_TYPES && type_texts[number] && strcmp(type_texts[number], type) != 0)
		number++;
	if (number == MOST_TYPES)
		errx(1, "a simulated job can have %d types of operator at most", MOST_TYPES);
	if (!type_texts[number]) {
		type_texts[number] = type;
		type_names[number].string = &type_texts[number];
		type_list.end = &type_names[number + 1];
	}
	pthread_mutex_unlock(&lock);
	return number;
}

struct op_executor *executor_new(const char *api)
{
	struct op_executor *executor = session_alloc(sizeof(*executor));

	executor->magic = EXECUTOR_MAGIC;
	executor->api = api;
	return executor;
}

struct launcher *executor_add(struct op_executor *executor, const char *type, const char *function,
			      enum core core)
{
	struct launcher *launcher = session_alloc(sizeof(*launcher));

	if (executor->launcher_count == MOST_LAUNCHERS)
		errx(1, "a simulated operator can have %d kernels at most", MOST_LAUNCHERS);
	launcher->vtable = &vtable[2];
	launcher->type_number = register_type(type);
	launcher->type = type;
	launcher->function = function;
	launcher->core = core;
	launcher->blocks = KERNEL_BLOCKS;
	launcher->arguments = launcher->lists;
	for (enum side side = 0; side < SIDES; side++)
		launcher->lists[side].items = launcher->items[side];
	return executor->launchers[executor->launcher_count++] = launcher;
}

static bool is_object(enum argument_kind kind)
{
	return kind != KIND_BOOL && kind != KIND_INT;
}

void launcher_add(struct launcher *launcher, enum side side, enum argument_kind kind,
		  const void *value)
{
	struct argument_list *list = &launcher->lists[side];

	if (list->count == MOST_ARGUMENTS)
		errx(1, "a simulated kernel can have %d arguments of a kind at most",
		     MOST_ARGUMENTS);
	list->items[list->count++] =
		(struct argument){ kind, .object = value && is_object(kind)
							   ? argument_copy(kind, value)
							   : (void *)value };
}

void launcher_visit(const struct launcher *launcher,
		    void (*visit)(void *, const struct inner_tensor *, enum side), void *context)
{
	for (enum side side = SIDE_INPUTS; side <= SIDE_OUTPUTS; side++) {
		for (uint64_t i = 0; i < launcher->lists[side].count; i++) {
			const struct argument *item = &launcher->items[side][i];
			const struct acl_array *list = item->object;

			if (item->object && item->kind == KIND_TENSOR)
				visit(context, ((struct acl_tensor *)item->object)->inner, side);
			for (uint64_t j = 0; list && item->kind == KIND_TENSORS && j < list->count;
			     j++)
				visit(context, ((struct acl_tensor **)list->data)[j]->inner, side);
		}
	}
}

static int compare_texts(const void *a, const void *b)
{
	return strcmp(a, b);
}

const char *launcher_name(const struct launcher *launcher, const char *api)
{
	static void *names;
	char *name, **kept;

	if (!*launcher->function)
		return launcher->type;
	if (asprintf(&name, "%s_%s_%s", api, launcher->function, launcher->type) < 0)
		errx(1, "out of memory");
	pthread_mutex_lock(&lock);
	kept = tsearch(name, &names, compare_texts);
	pthread_mutex_unlock(&lock);
	if (!kept)
		errx(1, "out of memory");
	if (*kept != name)
		free(name);
	return *kept;
}

static void free_launcher(struct launcher *launcher)
{
	for (enum side side = 0; side < SIDES; side++) {
		for (uint64_t i = 0; i < launcher->lists[side].count; i++)
			free(is_object(launcher->items[side][i].kind)
				     ? launcher->items[side][i].object
				     : NULL);
	}
	free(launcher);
}

void executor_free(struct op_executor *executor)
{
	for (uint64_t i = 0; executor && i < executor->launcher_count; i++)
		free_launcher(executor->launchers[i]);
	free(executor);
}

int aclSetAclOpExecutorRepeatable(struct op_executor *executor)
{
	executor->is_repeatable = true;
	return 0;
}

int aclDestroyAclOpExecutor(struct op_executor *executor)
{
	executor_free(executor);
	return 0;
}

ACCEPTED(aclnnInit)
ACCEPTED(aclnnFinalize)
ACCEPTED(aclSetTensorAddr)
ACCEPTED(aclSetDynamicTensorAddr)
ACCEPTED(InitHugeMemThreadLocal)
ACCEPTED(UnInitHugeMemThreadLocal)
ACCEPTED(ReleaseHugeMem)
