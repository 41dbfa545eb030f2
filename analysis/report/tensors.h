/* A kernel's tensors as text, for every output. */
#pragma once

#include <stdio.h>

#include "analysis/support/json_out.h"
#include "analysis/support/sentence.h"
#include "hal/abi/kernels.h"

enum tensor_part {
	TENSOR_SHAPES,
	TENSOR_TYPES,
	TENSOR_FORMATS,
};

/* As the vendor joins them: "4,8;8", "FLOAT;FLOAT". NULL without memory; the caller frees it. */
char *tensors_join(struct tensors tensors, bool is_output, enum tensor_part part);
bool tensors_have(struct tensors tensors, bool is_output);
/* "DT_BF16 [4,8] [8,2] -> [4,2]" */
struct sentence word_tensors(struct tensors tensors);
/* Adds them to the open object. */
void tensors_write_json(struct tensors tensors, struct json_out *json);
