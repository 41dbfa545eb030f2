/*
 * Where libnnopbase keeps an operator's arguments, from CANN 8.5 on. The probes read the objects
 * that die with a call, and the recorder those that last.
 */
#pragma once

/* An executor is a wrapper of a cache entry, or one that was built for this call. */
#define WRAPPER_MAGIC 0xAFBECDDCEBFAULL
#define WRAPPER_ENTRY 8
#define EXECUTOR_MAGIC 0x1F2E3D4C5B6AULL
#define EXECUTOR_MAGIC_AT 8
#define EXECUTOR_INLINE_LAUNCHERS 32
#define EXECUTOR_LAUNCHER_COUNT 96
#define EXECUTOR_LAUNCHERS 112
#define MAX_LAUNCHERS 64

#define ENTRY_DETAILS 0
#define ENTRY_TASKS 96
#define ENTRY_HASH 120
#define ENTRY_KEY 128
#define ENTRY_NAME 160
#define ENTRY_TENSOR_LISTS 248
#define ENTRY_BLOCKS 272

#define LAUNCHER_TYPE 8
#define LAUNCHER_NAME 56
#define LAUNCHER_ARGUMENTS 72
#define LAUNCHER_CLASS "AiCoreKernelLauncher"

/* A launcher has a list of each. Both a list and an item are 24 bytes long. */
enum argument_list {
	LIST_INPUTS,
	LIST_OUTPUTS,
	LIST_ATTRIBUTES,
	ARGUMENT_LISTS
};

#define ARGUMENT_SIZE 24

enum argument_kind {
	ARGUMENT_TENSOR,
	ARGUMENT_TENSOR_LIST,
	ARGUMENT_SCALAR,
	ARGUMENT_TEXT,
	ARGUMENT_BOOL,
	ARGUMENT_INT,
	ARGUMENT_UNSIGNED,
	ARGUMENT_FLOAT,
	ARGUMENT_DOUBLE,
	ARGUMENT_TYPE,
	ARGUMENT_INT_LIST,
	ARGUMENT_UNSIGNED_LIST,
	ARGUMENT_FLOAT_LIST,
	ARGUMENT_BOOL_LIST,
	ARGUMENT_MODE,
	ARGUMENT_WORKSPACE,
	/* Ours. */
	ARGUMENT_DESCRIPTION, /* what aclCreateTensorDesc returned */
	ARGUMENT_UNREAD,
};

static inline __attribute__((always_inline)) unsigned list_item_size(unsigned kind)
{
	return kind == ARGUMENT_BOOL_LIST ? 1 : kind == ARGUMENT_FLOAT_LIST ? 4 : 8;
}

#define ARRAY_DATA 8
#define ARRAY_COUNT 16
#define SCALAR_TYPE 8
#define SCALAR_VALUE 16

#define TENSOR_INNER 8
#define TENSOR_VIEW 272
/* A shape is its rank, and then its dimensions. */
#define INNER_STORAGE 248
#define INNER_STORAGE_FORMAT 540
#define INNER_TYPE 636

/* It holds the address of a vector whose items each begin with a pointer to a type's name. */
#define TYPE_NAMES_SYMBOL "_ZN2op10OpTypeDict11opTypeName_E"
#define TYPE_NAME_SIZE 16
