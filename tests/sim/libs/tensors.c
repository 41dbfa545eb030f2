#include "tests/sim/libs/tensors.h"

#include <stdlib.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

#define REMEMBERED 1024

static _Thread_local struct {
	struct {
		void *object;
		enum argument_kind kind;
	} items[REMEMBERED];
	size_t count;
} created;

static void *remember(void *object, enum argument_kind kind)
{
	size_t at = created.count++ % REMEMBERED;

	created.items[at].object = object;
	created.items[at].kind = kind;
	return object;
}

enum argument_kind argument_kind_at(uint64_t address)
{
	for (size_t i = created.count; i-- && created.count - i <= REMEMBERED;) {
		if ((uintptr_t)created.items[i % REMEMBERED].object == address)
			return created.items[i % REMEMBERED].kind;
	}
	return KIND_NONE;
}

void arguments_forget(void)
{
	created.count = 0;
}

static void set_shape(struct shape *shape, const int64_t *dims, uint64_t rank)
{
	shape->rank = rank;
	for (uint64_t i = 0; i < rank; i++)
		shape->dims[i] = dims[i];
}

struct acl_tensor *aclCreateTensor(const int64_t *dims, uint64_t rank, uint32_t type,
				   const int64_t *strides, int64_t offset, uint32_t format,
				   const int64_t *storage_dims, uint64_t storage_rank, void *data)
{
	struct acl_tensor *tensor = session_alloc(sizeof(*tensor));

	tensor->inner = &tensor->own;
	set_shape(&tensor->view, dims, rank);
	set_shape(&tensor->own.origin, dims, rank);
	set_shape(&tensor->own.storage, storage_dims, storage_rank);
	tensor->view_format = tensor->own.origin_format = tensor->own.storage_format = format;
	tensor->own.type = type;
	return remember(tensor, KIND_TENSOR);
}

handle aclCreateScalar(const void *value, uint32_t type)
{
	static const uint8_t sizes[] = { [0] = 4, [3] = 4, [9] = 8, [11] = 8, [12] = 1 };
	struct acl_scalar *scalar = session_alloc(sizeof(*scalar));

	scalar->type = type;
	memcpy(&scalar->value, value, type < sizeof(sizes) ? sizes[type] : 0);
	return remember(scalar, KIND_SCALAR);
}

static size_t item_size(enum argument_kind kind)
{
	return kind == KIND_BOOLS    ? sizeof(bool)
	       : kind == KIND_FLOATS ? sizeof(float)
				     : sizeof(uint64_t);
}

static struct acl_array *new_array(enum argument_kind kind, const void *items, uint64_t count)
{
	struct acl_array *array = session_alloc(sizeof(*array) + count * item_size(kind));

	array->data = count ? memcpy(array->items, items, count * item_size(kind)) : NULL;
	array->count = count;
	return array;
}

#define ARRAY(name, kind)                                                                          \
	handle aclCreate##name(const void *items, uint64_t count)                                  \
	{                                                                                          \
		return remember(new_array(kind, items, count), kind);                              \
	}

ARRAY(IntArray, KIND_INTS)
ARRAY(FloatArray, KIND_FLOATS)
ARRAY(BoolArray, KIND_BOOLS)
ARRAY(TensorList, KIND_TENSORS)
ARRAY(ScalarList, KIND_NONE)

int aclDestroyTensor(struct acl_tensor *tensor)
{
	free(tensor);
	return 0;
}

/* A list owns its members. */
#define DESTROY(name, members)                                                                     \
	int aclDestroy##name(struct acl_array *object)                                             \
	{                                                                                          \
		for (uint64_t i = 0; (members) && object && i < object->count; i++)                \
			free(((void **)object->data)[i]);                                          \
		free(object);                                                                      \
		return 0;                                                                          \
	}

DESTROY(Scalar, false)
DESTROY(IntArray, false)
DESTROY(FloatArray, false)
DESTROY(BoolArray, false)
DESTROY(TensorList, true)
DESTROY(ScalarList, true)

static struct acl_tensor *copy_tensor(struct acl_tensor *copy, const struct acl_tensor *tensor)
{
	*copy = *tensor;
	copy->inner = &copy->own;
	copy->own.storage = copy->view;
	return copy;
}

static struct acl_array *copy_tensors(const struct acl_array *list)
{
	struct acl_array *copy = session_alloc(
		sizeof(*copy) + list->count * (sizeof(void *) + sizeof(struct acl_tensor)));
	struct acl_tensor *members = (void *)&copy->items[list->count], *const *originals =
										list->data;

	copy->data = copy->items;
	for (uint64_t i = 0; i < list->count; i++) {
		if (originals[i])
			copy->items[copy->count++] =
				(uintptr_t)copy_tensor(members++, originals[i]);
	}
	return copy;
}

void *argument_copy(enum argument_kind kind, const void *object)
{
	const struct acl_array *array = object;

	switch (kind) {
	case KIND_TENSOR:
		return copy_tensor(session_alloc(sizeof(struct acl_tensor)), object);
	case KIND_TENSORS:
		return copy_tensors(object);
	case KIND_SCALAR:
		return memcpy(session_alloc(sizeof(struct acl_scalar)), object,
			      sizeof(struct acl_scalar));
	case KIND_TEXT:
		return strdup(object);
	default:
		return new_array(kind, array->data, array->count);
	}
}
