/* An operator's arguments, laid out as libnnopbase does from CANN 8.1 on. */
#pragma once

#include <stddef.h>

#include "tests/sim/libs/acl.h"

#define MOST_DIMS 25
#define FORMAT_ND 2

struct shape {
	uint64_t rank;
	int64_t dims[MOST_DIMS];
	uint8_t reserved[40];
};

struct inner_tensor {
	struct shape origin, storage;
	uint8_t more[40];
	uint32_t origin_format, storage_format;
	uint8_t still_more[92];
	uint32_t type;
};

struct acl_tensor {
	void *vtable;
	struct inner_tensor *inner;
	uint8_t storage_and_strides[256];
	struct shape view;
	uint32_t view_format;
	uint8_t more[20];
	struct inner_tensor own;
};

/* A list of tensors or scalars too. */
struct acl_array {
	void *vtable, *data;
	uint64_t count;
	uint64_t items[];
};

struct acl_scalar {
	void *vtable;
	uint32_t type;
	uint64_t value;
};

_Static_assert(offsetof(struct acl_tensor, view_format) == 520 &&
		       offsetof(struct acl_tensor, own) == 544 &&
		       offsetof(struct inner_tensor, storage_format) == 540 &&
		       offsetof(struct inner_tensor, type) == 636,
	       "the vendor's offsets");

/* The vendor's numbers. */
enum argument_kind {
	KIND_TENSOR = 0,
	KIND_TENSORS = 1,
	KIND_SCALAR = 2,
	KIND_TEXT = 3,
	KIND_BOOL = 4,
	KIND_INT = 5,
	KIND_INTS = 10,
	KIND_FLOATS = 12,
	KIND_BOOLS = 13,
	KIND_NONE = -1,
};

struct acl_tensor *aclCreateTensor(const int64_t *dims, uint64_t rank, uint32_t type,
				   const int64_t *strides, int64_t offset, uint32_t format,
				   const int64_t *storage_dims, uint64_t storage_rank, void *data);
int aclDestroyTensor(struct acl_tensor *tensor);

/* What this thread has created at `address` since it last forgot. It need not be an address. */
enum argument_kind argument_kind_at(uint64_t address);
void arguments_forget(void);
/* As a kernel gets it: a tensor's copy is stored as the original is viewed. One free() frees it. */
void *argument_copy(enum argument_kind kind, const void *object);
