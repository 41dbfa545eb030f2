#include "analysis/export/scene/kernel_texts.h"

#include "analysis/report/tensors.h"

/* The vendor puts shapes in quotes of their own. */
static uint32_t spell_tensors(struct labels *labels, struct tensors tensors, bool is_output,
			      enum tensor_part part)
{
	char *joined = tensors_join(tensors, is_output, part), *quoted = NULL;
	uint32_t label = 0;

	if (!joined || asprintf(&quoted, part == TENSOR_SHAPES ? "\"%s\"" : "%s", joined) < 0)
		labels->err = -ENOMEM;
	else if (tensors_have(tensors, is_output))
		label = labels_add(labels, quoted);
	free(labels->err ? NULL : quoted);
	free(joined);
	return label;
}

static struct kernel_texts spell(const struct job *job, const struct task_kind *kind,
				 struct labels *labels)
{
	const struct kernel *kernel = job_kernel(job, kind->kernel);
	char buffer[OP_NAME_SIZE];
	struct kernel_texts texts = { .blocks = kind_blocks(job, kind)
							? (int64_t)kind_blocks(job, kind)
							: -1,
				      .mix_blocks = -1 };

	texts.name =
		labels_add(labels, kernel && kernel->name ? trace_text(job->trace, kernel->name)
							  : kind_name(job, kind, buffer));
	texts.type = labels_add(labels, kind_type(job, kind, buffer));
	texts.core = labels_add(labels, core_type_name(kind_core(job, kind)) ?: "N/A");
	if (!kernel || kind->has_changing_shapes)
		return texts;
	texts.kernel = kernel;
	texts.attributes = labels_add(labels, trace_text(job->trace, kernel->attributes));
	if (texts.blocks >= 0 && kernel->core != CORE_MIX && kernel->core != CORE_UNKNOWN)
		texts.mix_blocks = texts.blocks * kernel->mix_ratio;
	for (int column = 0; column < TENSOR_COLUMNS; column++)
		texts.tensors[column] =
			spell_tensors(labels, kernel->tensors, column >= TENSOR_COLUMNS / 2,
				      column % (TENSOR_COLUMNS / 2));
	return texts;
}

struct kernel_texts *kernel_texts_make(const struct findings *findings, struct labels *labels)
{
	const struct kinds *kinds = &findings->device.kinds;
	struct kernel_texts *texts = calloc(kinds->list.count + 1, sizeof(*texts));

	for (size_t i = 0; texts && i < kinds->list.count; i++)
		texts[i] = spell(findings->job, &kinds->list.items[i], labels);
	return texts;
}
