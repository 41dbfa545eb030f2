#include "hal/abi/flops.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#define FLOPS_A_CUBE_CYCLE 8192
/* Attention's row statistics end in this dimension, and its causal mask is this long and wide. */
#define STATISTICS_WIDTH 8
#define CAUSAL_MASK_SIDE 2048
#define ATTENTION_GRADIENT_FACTOR 2.5

static bool ends_with(const char *text, const char *end)
{
	return strlen(text) >= strlen(end) && !strcasecmp(text + strlen(text) - strlen(end), end);
}

enum cube_work cube_work_of(const char *name)
{
	if (strcasestr(name, "matmul") || strcasestr(name, "gemm") || ends_with(name, "mm"))
		return WORK_MATMUL;
	if (strstr(name, "Conv") && !strstr(name, "Convert"))
		return WORK_CONVOLUTION;
	return strstr(name, "Attention") ? WORK_ATTENTION : WORK_OTHER;
}

/* Of the last `dims` dimensions. */
static double elements_in(const struct tensor *tensor, unsigned dims)
{
	double count = 1;

	for (unsigned i = tensor->rank > dims ? tensor->rank - dims : 0; i < tensor->rank; i++)
		count *= (double)tensor->dims[i];
	return count;
}

static double elements(const struct tensor *tensor)
{
	return elements_in(tensor, TENSOR_DIMS);
}

/* The one that follows `skipped` others, among those of one side that have this rank or more. */
static const struct tensor *find(struct tensors tensors, bool is_output, unsigned rank,
				 unsigned skipped)
{
	for (size_t i = 0; i < tensors.count; i++) {
		const struct tensor *tensor = &tensors.items[i];

		if (tensor->is_output == is_output && tensor->rank >= rank && !skipped--)
			return tensor;
	}
	return NULL;
}

static double matrix_elements(const struct tensor *tensor)
{
	return elements_in(tensor, tensor->format == FORMAT_FRACTAL_NZ ? 4 : 2);
}

/* The three matrices hold (mnk)² elements multiplied, whichever of them is transposed. */
static double matmul_flops(const char *type, struct tensors tensors)
{
	const struct tensor *a = find(tensors, false, 2, 0), *b = find(tensors, false, 2, 1);
	const struct tensor *c = find(tensors, true, 1, 0);

	if (!a || !b || !c)
		return NAN;
	if (strstr(type, "Grouped"))
		return find(tensors, true, 1, 1) || strstr(type, "Swiglu")
			       ? NAN
			       : 2 * elements(a) * (double)c->dims[c->rank - 1];
	if (elements(b) == matrix_elements(b))
		return 2 * sqrt(elements(a) * elements(b) * elements(c));
	return 2 * sqrt(matrix_elements(a) * matrix_elements(b) / matrix_elements(c)) * elements(c);
}

static double channels(const struct tensor *image)
{
	switch (image->format) {
	case FORMAT_NHWC:
	case FORMAT_NDHWC:
		return elements_in(image, 1);
	case FORMAT_NC1HWC0:
		return (double)image->dims[1] * elements_in(image, 1);
	case FORMAT_NDC1HWC0:
		return (double)image->dims[2] * elements_in(image, 1);
	default:
		return (double)image->dims[1];
	}
}

/* Each element of the forward pass's output takes one channel's share of the weights. */
static double convolution_flops(const char *type, struct tensors tensors)
{
	const struct tensor *first = find(tensors, false, 3, 0),
			    *second = find(tensors, false, 3, 1);
	const struct tensor *result = find(tensors, true, 3, 0), *image = result, *weights = second;
	double passes = 1;

	if (strstr(type, "BackpropInput")) {
		image = second;
		weights = first;
	} else if (strstr(type, "BackpropFilter")) {
		image = second;
		weights = result;
	} else if (strstr(type, "Backward")) {
		image = first;
		weights = find(tensors, false, 3, 2);
		passes = (result != NULL) + (find(tensors, true, 3, 1) != NULL);
	} else if (strstr(type, "Transpose")) {
		image = first;
	}
	return image && weights ? passes * 2 * elements(image) * elements(weights) / channels(image)
				: NAN;
}

static bool is_causal(struct tensors tensors)
{
	for (size_t i = 3; i < tensors.count; i++) {
		const struct tensor *mask = &tensors.items[i];

		if (!mask->is_output && mask->rank == 2 && mask->dims[0] == CAUSAL_MASK_SIDE &&
		    mask->dims[1] == CAUSAL_MASK_SIDE)
			return true;
	}
	return false;
}

/* [batch, heads, queries, 8]. Sequences that are packed together have none. */
static const struct tensor *find_statistics(struct tensors tensors)
{
	for (size_t i = 3; i < tensors.count; i++) {
		const struct tensor *tensor = &tensors.items[i];

		if (tensor->rank == 4 && tensor->dims[3] == STATISTICS_WIDTH &&
		    tensor->type == TYPE_FLOAT)
			return tensor;
	}
	return NULL;
}

static double attention_flops(const char *type, struct tensors tensors)
{
	const struct tensor *query = find(tensors, false, 3, 0), *key = find(tensors, false, 3, 1);
	const struct tensor *value = find(tensors, false, 3, 2), *rows = find_statistics(tensors);
	double keys;

	if (!query || !key || !value || !rows || !strstr(type, "FlashAttentionScore"))
		return NAN;
	if (key->rank == 3)
		keys = elements(key) / (double)rows->dims[0] / elements_in(key, 1);
	else
		keys = (double)key->dims[query->dims[1] == rows->dims[1] ? 2 : 1];
	if (keys == (double)rows->dims[2] && is_causal(tensors))
		keys /= 2;
	return 2 * elements(query) * keys * (1 + elements(value) / elements(key)) *
	       (strstr(type, "Grad") ? ATTENTION_GRADIENT_FACTOR : 1);
}

double kernel_flops(const char *type, struct tensors tensors)
{
	enum cube_work work = cube_work_of(type);
	double flops = work == WORK_MATMUL	  ? matmul_flops(type, tensors)
		       : work == WORK_CONVOLUTION ? convolution_flops(type, tensors)
		       : work == WORK_ATTENTION	  ? attention_flops(type, tensors)
						  : NAN;

	return isfinite(flops) && flops >= 0 ? flops : NAN;
}

struct chip_rating chip_rate(const struct device_identity *identity)
{
	static const struct {
		const char *name;
		int cores, mhz, vectors; /* for each cube */
	} chips[] = {
		{ "910A", 32, 1000, 1 }, { "310P3", 8, 1060, 1 },  { "910B1", 24, 1850, 2 },
		{ "9391", 24, 1850, 2 }, { "9392", 24, 1850, 2 },  { "910B2", 24, 1800, 2 },
		{ "9381", 24, 1800, 2 }, { "9382", 24, 1800, 2 },  { "910B3", 20, 1800, 2 },
		{ "9372", 20, 1800, 2 }, { "910B4", 20, 1500, 2 }, { "9362", 20, 1500, 2 },
	};
	struct chip_rating rating = { identity->cube_cores, identity->vector_cores,
				      identity->rated_mhz, NAN };
	const char *name = identity->name;

	for (size_t i = 0; i < sizeof(chips) / sizeof(chips[0]); i++) {
		if (!strstr(name, chips[i].name))
			continue;
		rating.cube_cores = rating.cube_cores > 0 ? rating.cube_cores : chips[i].cores;
		rating.mhz = rating.mhz > 0 ? rating.mhz : chips[i].mhz;
		if (rating.vector_cores <= 0)
			rating.vector_cores = rating.cube_cores * chips[i].vectors;
	}
	/* What a 950's cores do in a cycle is not published. */
	rating.peak_flops = rating.cube_cores > 0 && rating.mhz > 0 && !strstr(name, "950")
				    ? 1e6 * rating.mhz * rating.cube_cores * FLOPS_A_CUBE_CYCLE
				    : NAN;
	return rating;
}

double type_peak_share(uint32_t type, bool is_hf32)
{
	if (type == TYPE_FLOAT)
		return is_hf32 ? 0.5 : 0.25;
	return type == TYPE_FLOAT16 || type == TYPE_BF16 ? 1 : type == TYPE_INT8 ? 2 : NAN;
}
