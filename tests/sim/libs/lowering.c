/*
 * The first phase of the built-in operators, which turns a call into kernels. Matmuls and
 * convolutions become the vendor's kernels. Any other is one kernel, whose last tensor is its
 * output.
 */
#include <err.h>
#include <stdlib.h>

#include "tests/sim/libs/executors.h"

/* The caller's variables are no further up the stack than this. */
#define CALLER_STACK_BYTES 16384

struct call {
	const char *api;
	void *const *arguments;
	size_t count;
};

/* The places of a kernel's tensors among the call's arguments. A -1 ends each list. */
static const struct lowering {
	const char *api, *type, *function;
	int inputs[4], output, attributes[4];
	int mask, mask_item; /* an array of bools that says whether this kernel is wanted */
} lowerings[] = {
	{ "aclnnMm", "MatMulV2", "MatMulCommon", { 0, 1, -1 }, 2, { -1 }, 0, 0 },
	{ "aclnnMatmul", "MatMulV2", "MatMulCommon", { 0, 1, -1 }, 2, { -1 }, 0, 0 },
	{ "aclnnAddmm", "MatMulV2", "MatMulCommon", { 1, 2, 0, -1 }, 5, { -1 }, 0, 0 },
	{ "aclnnBatchMatMul", "BatchMatMulV2", "BatchMatMulNd", { 0, 1, -1 }, 2, { -1 }, 0, 0 },
	{ "aclnnConvolution",
	  "Conv2D",
	  "Conv2dWithFlag",
	  { 0, 1, 2, -1 },
	  9,
	  { 3, 4, 5, -1 },
	  0,
	  0 },
	{ "aclnnConvolutionBackward",
	  "Conv2DBackpropInput",
	  "Conv2DBackpropInput",
	  { 2, 0, -1 },
	  12,
	  { 4, 5, 6, -1 },
	  10,
	  0 },
	{ "aclnnConvolutionBackward",
	  "Conv2DBackpropFilter",
	  "Conv2DBackpropFilter",
	  { 1, 0, -1 },
	  13,
	  { 4, 5, 6, -1 },
	  10,
	  1 },
};

static enum argument_kind kind_of(const struct call *call, size_t place)
{
	return place < call->count ? argument_kind_at((uintptr_t)call->arguments[place])
				   : KIND_NONE;
}

static void pass_on(struct launcher *launcher, enum side side, const struct call *call,
		    size_t place)
{
	enum argument_kind kind = kind_of(call, place);

	launcher_add(launcher, side, kind == KIND_NONE ? KIND_TENSOR : kind,
		     kind == KIND_NONE ? NULL : call->arguments[place]);
}

static void lower(struct op_executor *executor, const struct lowering *lowering,
		  const struct call *call)
{
	const struct acl_tensor *second = call->arguments[lowering->inputs[1]];
	bool is_batched = !strcmp(lowering->type, "MatMulV2") && second->view.rank > 2;
	struct launcher *launcher =
		executor_add(executor, is_batched ? "BatchMatMulV2" : lowering->type,
			     is_batched ? "BatchMatMulNd" : lowering->function, CORE_CUBE);

	for (const int *place = lowering->inputs; *place >= 0; place++)
		pass_on(launcher, SIDE_INPUTS, call, *place);
	pass_on(launcher, SIDE_OUTPUTS, call, lowering->output);
	for (const int *place = lowering->attributes; *place >= 0; place++)
		pass_on(launcher, SIDE_ATTRIBUTES, call, *place);
}

static void lower_plainly(struct op_executor *executor, const struct call *call)
{
	const char *type = call->api + strlen("aclnn");
	struct launcher *launcher = executor_add(executor, type, type, CORE_VECTOR);
	size_t output = call->count;

	for (size_t i = 0; i < call->count; i++)
		output = kind_of(call, i) == KIND_TENSOR || kind_of(call, i) == KIND_TENSORS
				 ? i
				 : output;
	for (size_t i = 0; i < call->count; i++) {
		enum argument_kind kind = kind_of(call, i);

		if (kind != KIND_NONE)
			pass_on(launcher,
				kind > KIND_TENSORS ? SIDE_ATTRIBUTES
				: i == output	    ? SIDE_OUTPUTS
						    : SIDE_INPUTS,
				call, i);
	}
}

static struct op_executor *build(void *context)
{
	const struct call *call = context;
	struct op_executor *executor = executor_new(call->api);

	for (size_t i = 0; i < sizeof(lowerings) / sizeof(*lowerings); i++) {
		const struct lowering *lowering = &lowerings[i];
		const struct acl_array *mask = call->arguments[lowering->mask];

		if (!strcmp(call->api, lowering->api) &&
		    (!lowering->mask || ((const bool *)mask->data)[lowering->mask_item]))
			lower(executor, lowering, call);
	}
	if (!executor->launcher_count)
		lower_plainly(executor, call);
	return executor;
}

static bool is_zeroed_variable(void *const *pointer, const void *frame)
{
	uintptr_t distance = (uintptr_t)pointer - (uintptr_t)frame;

	return distance < CALLER_STACK_BYTES && distance % sizeof(*pointer) == 0 && !*pointer;
}

/* The arguments end with the addresses of the workspace's size and of the executor. */
int operator_plan(const char *api, const uint64_t *words, size_t count)
{
	struct call call = { api, (void *const *)words, 0 };

	if (executor_mode() == EXECUTORS_OPAQUE)
		return 0;
	while (!is_zeroed_variable(call.arguments[call.count], words) ||
	       !is_zeroed_variable(call.arguments[call.count + 1], words)) {
		if (++call.count + 1 == count)
			errx(1, "%s has more arguments than are simulated", api);
	}
	*(struct op_executor **)call.arguments[call.count + 1] = build(&call);
	cache_add(build, &call);
	arguments_forget();
	return 0;
}
