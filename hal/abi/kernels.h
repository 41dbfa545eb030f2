/* What CANN knows of a kernel's launch: its tensors, its cores and its ids. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The vendor's profiler keeps as many. */
#define TENSOR_DIMS 8
#define MAX_TENSOR_RANK 25
#define MAX_KERNEL_TENSORS 256

/* The vendor's numbers, but for the last two. Stored in captures. */
enum core_type {
	CORE_CUBE = 0,
	CORE_AI_CPU = 1,
	CORE_VECTOR = 2,
	CORE_MIX_CUBE = 4,
	CORE_MIX_VECTOR = 5,
	CORE_FFTS_PLUS = 6,
	CORE_DSA = 7,
	CORE_HCCL = 9,
	CORE_MIX = 254, /* a task's header does not say which side leads */
	CORE_UNKNOWN = 255,
};

enum tensor_type {
	TYPE_FLOAT = 0,
	TYPE_FLOAT16 = 1,
	TYPE_INT8 = 2,
	TYPE_BF16 = 27,
	TYPE_UNDEFINED = 28,
};

enum tensor_format {
	FORMAT_NCHW = 0,
	FORMAT_NHWC = 1,
	FORMAT_ND = 2,
	FORMAT_NC1HWC0 = 3,
	FORMAT_NDHWC = 27,
	FORMAT_FRACTAL_NZ = 29,
	FORMAT_NCDHW = 30,
	FORMAT_DHWCN = 31,
	FORMAT_NDC1HWC0 = 32,
	FORMAT_NCL = 47,
	FORMAT_ABSENT = 0xffff, /* ours, for an optional tensor that was not given */
};

/* As it is stored on the device, and in captures. */
struct tensor {
	int64_t dims[TENSOR_DIMS];
	uint16_t type, format;
	uint8_t rank, is_output;
	uint8_t unused[2];
};

/* Inputs come first. */
struct tensors {
	struct tensor *items;
	size_t count;
};

/* The vendor's spellings. NULL for a number that it does not use. */
const char *core_type_name(uint32_t core);
const char *tensor_type_name(uint32_t type);
const char *tensor_format_name(uint32_t format);

/* A generated operator's kernel gets these as ND. */
static inline bool is_like_nd(uint32_t format)
{
	return format == FORMAT_NCHW || format == FORMAT_NHWC || format == FORMAT_NCDHW ||
	       format == FORMAT_DHWCN || format == FORMAT_NCL;
}

/* The hash by which the vendor's profiler knows a type or a kernel's name. */
uint64_t profiling_id(const char *text);
