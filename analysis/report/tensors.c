#include "analysis/report/tensors.h"

#include <inttypes.h>

#include "analysis/support/text.h"
#include "analysis/support/vec.h"

#define SHOWN_TENSORS 4

static struct words spell(const struct tensor *tensor, enum tensor_part part)
{
	const char *name = part == TENSOR_TYPES ? tensor_type_name(tensor->type)
						: tensor_format_name(tensor->format);
	struct words words;

	if (name)
		snprintf(words.text, sizeof(words.text), "%s", name);
	else
		snprintf(words.text, sizeof(words.text), "%u",
			 part == TENSOR_TYPES ? tensor->type : tensor->format);
	return words;
}

static struct sentence word_dims(const struct tensor *tensor)
{
	struct sentence dims = { 0 };

	for (unsigned i = 0; i < tensor->rank; i++)
		say(&dims, "%s%" PRId64, i ? "," : "", tensor->dims[i]);
	return dims;
}

char *tensors_join(struct tensors tensors, bool is_output, enum tensor_part part)
{
	const char *separator = "";
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		return NULL;
	VEC_FOR(tensor, tensors) {
		if (tensor->is_output != is_output)
			continue;
		fprintf(out, "%s%s", separator,
			part == TENSOR_SHAPES ? word_dims(tensor).text : spell(tensor, part).text);
		separator = ";";
	}
	fclose(out);
	return text;
}

bool tensors_have(struct tensors tensors, bool is_output)
{
	VEC_FOR(tensor, tensors) {
		if (tensor->is_output == is_output)
			return true;
	}
	return false;
}

struct sentence word_tensors(struct tensors tensors)
{
	struct sentence text = { 0 };
	size_t shown[2] = { 0 };

	VEC_FOR(tensor, tensors) {
		if (!tensor->rank || shown[tensor->is_output]++ > SHOWN_TENSORS)
			continue;
		if (!text.length)
			say(&text, "%s", spell(tensor, TENSOR_TYPES).text);
		if (tensor->is_output && shown[true] == 1)
			say(&text, " ->");
		if (shown[tensor->is_output] > SHOWN_TENSORS)
			say(&text, " ...");
		else
			say(&text, " [%s]", word_dims(tensor).text);
	}
	return text;
}

static void write_part(struct json_out *json, const char *key, struct tensors tensors,
		       bool is_output, enum tensor_part part)
{
	json_open(json, key, '[');
	VEC_FOR(tensor, tensors) {
		if (tensor->is_output != is_output)
			continue;
		if (part != TENSOR_SHAPES) {
			json_text(json, NULL, spell(tensor, part).text);
			continue;
		}
		json_open(json, NULL, '[');
		for (unsigned i = 0; i < tensor->rank; i++)
			json_integer(json, NULL, tensor->dims[i]);
		json_close(json, ']');
	}
	json_close(json, ']');
}

void tensors_write_json(struct tensors tensors, struct json_out *json)
{
	write_part(json, "inputs", tensors, false, TENSOR_SHAPES);
	write_part(json, "outputs", tensors, true, TENSOR_SHAPES);
	json_open(json, "types", '[');
	VEC_FOR(tensor, tensors) {
		const struct tensor *first = tensors.items;

		while (first->type != tensor->type)
			first++;
		if (first == tensor && tensor->type != TYPE_UNDEFINED)
			json_text(json, NULL, spell(tensor, TENSOR_TYPES).text);
	}
	json_close(json, ']');
	write_part(json, "input_types", tensors, false, TENSOR_TYPES);
	write_part(json, "output_types", tensors, true, TENSOR_TYPES);
	write_part(json, "input_formats", tensors, false, TENSOR_FORMATS);
	write_part(json, "output_formats", tensors, true, TENSOR_FORMATS);
}
