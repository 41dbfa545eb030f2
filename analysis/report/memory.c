#include "analysis/job/memory.h"

#include <math.h>

#include "analysis/counters/words.h"
#include "analysis/report/parts.h"
#include "analysis/report/wrap.h"
#include "analysis/support/sentence.h"

#define SHOWN_OWNERS 4
#define LISTED_OWNERS 100
#define NOTABLE_SHARE 0.2
#define NOTABLE_BYTES 0x1p30

static double known(uint64_t value)
{
	return value == GAUGE_UNKNOWN ? NAN : (double)value;
}

#define BYTES(value) counter_words("_bytes", value).text

/* Empty where it is not known. */
static struct sentence word_owner(const struct job *job, const struct allocation *tensor,
				  enum owner_kind kind)
{
	struct sentence name = { 0 };
	char where[CULPRIT_SIZE];

	where_describe(job, tensor->stack, where);
	if (kind == OWNER_OPERATOR)
		say(&name, "%s", trace_text(job->trace, tensor->name));
	else if (kind == OWNER_MODULE && tensor->module)
		say(&name, "%s", stack_function(&job->trace->stacks, tensor->module)->name);
	else if (kind == OWNER_LINE)
		say(&name, "%s",
		    !*where && tensor->phase == PHASE_BACKWARD ? "the backward pass" : where);
	return name;
}

static void print_peak(const struct job *job, const struct tensor_memory *memory, FILE *out)
{
	static const char *const headings[OWNER_KINDS] = { "by line", "by operator", "by module" };

	fprintf(out,
		"  the peak of a step is %s, of which %s lasts from step to step, such as "
		"parameters\n",
		BYTES(known(memory->peak)), BYTES(known(memory->older)));
	for (enum owner_kind kind = 0; kind < OWNER_KINDS; kind++) {
		size_t shown = 0;

		VEC_FOR(owner, memory->owners[kind]) {
			struct sentence name = word_owner(job, owner->example, kind);

			if (name.length && shown++ < SHOWN_OWNERS)
				fprintf(out, "  %-12s %10s  %s\n", shown == 1 ? headings[kind] : "",
					BYTES((double)owner->bytes), name.text);
		}
	}
}

static void print_growth(const struct job *job, const struct tensor_memory *memory, FILE *out)
{
	if (!memory->leaks.count && !isnan(memory->growth))
		fprintf(out, "  no line leaks, in %u steps\n", memory->steps);
	for (size_t i = 0; i < MIN(memory->leaks.count, SHOWN_OWNERS); i++) {
		const struct memory_owner *leak = &memory->leaks.items[i];
		struct sentence where = word_owner(job, leak->example, OWNER_LINE),
				sentence = { 0 };

		say(&sentence,
		    "%s a step, made in %s, is never freed. Look for a list or a sum that keeps "
		    "it, or what was computed from it; detach() it, or keep item().",
		    BYTES((double)leak->bytes),
		    where.length ? where.text : "code that was not seen");
		print_wrapped(out, "  Leak:", 8, sentence.text);
	}
}

static void print_emptied(const struct tensor_memory *memory, FILE *out)
{
	struct emptied_cache sum = { 0 };

	VEC_FOR(each, memory->emptied) {
		sum.bytes += each->bytes;
		sum.driver_ns += each->driver_ns;
		sum.ran_out |= each->ran_out;
	}
	if (!memory->emptied.count)
		return;
	fprintf(out, "  the cache was emptied %s, and gave back %s",
		sum.ran_out ? "as memory ran out" : "by the job", BYTES((double)sum.bytes));
	if (sum.driver_ns)
		fprintf(out, "; %s went into the driver's frees and allocations",
			duration_words((double)sum.driver_ns).text);
	fputc('\n', out);
}

/* Between steps most blocks are partly free. What counts is what even the peak could not use. */
static void print_fragments(const uint64_t *values, FILE *out)
{
	double reserved = known(values[TENSORS_RESERVED]),
	       fragments = known(values[TENSORS_FRAGMENTED]);
	double wasted = reserved - known(values[TENSORS_PEAK]);

	if (wasted >= MAX(NOTABLE_SHARE * reserved, NOTABLE_BYTES) && fragments >= wasted / 2)
		fprintf(out,
			"  %s is in fragments; try "
			"PYTORCH_NPU_ALLOC_CONF=expandable_segments:True\n",
			BYTES(fragments));
}

int memory_print(const struct findings *findings, FILE *out)
{
	struct tensor_memory memory;
	int err = tensor_memory_find(findings, &memory);
	const uint64_t *values = memory.last ? memory.last->values : NULL;

	if (!err && values) {
		fprintf(out, "\nTensors: %s allocated, %s at their peak, %s reserved\n",
			BYTES(known(values[TENSORS_ALLOCATED])), BYTES(known(values[TENSORS_PEAK])),
			BYTES(known(values[TENSORS_RESERVED])));
		print_fragments(values, out);
		if (memory.peak != GAUGE_UNKNOWN)
			print_peak(findings->job, &memory, out);
		print_growth(findings->job, &memory, out);
		print_emptied(&memory, out);
	}
	tensor_memory_free(&memory);
	return err;
}

static void write_owners(const struct job *job, const owner_list *owners, enum owner_kind kind,
			 const char *key, struct json_out *json)
{
	static const char *const keys[OWNER_KINDS] = { "where", "name", "module" };

	json_open(json, key, '[');
	for (size_t i = 0; i < MIN(owners->count, LISTED_OWNERS); i++) {
		const struct memory_owner *owner = &owners->items[i];
		struct sentence name = word_owner(job, owner->example, kind);

		json_open(json, NULL, '{');
		json_text(json, keys[kind], name.length ? name.text : NULL);
		json_integer(json, "bytes", (int64_t)owner->bytes);
		json_integer(json, "tensors", (int64_t)owner->tensors);
		json_close(json, '}');
	}
	json_close(json, ']');
}

static void write_tensors(const struct job *job, const struct tensor_memory *memory,
			  struct json_out *json)
{
	json_open(json, "step_peak", '{');
	json_if_known(json, "bytes", (int64_t)memory->peak);
	json_if_known(json, "older_bytes", (int64_t)memory->older);
	write_owners(job, &memory->owners[OWNER_LINE], OWNER_LINE, "lines", json);
	write_owners(job, &memory->owners[OWNER_OPERATOR], OWNER_OPERATOR, "operators", json);
	write_owners(job, &memory->owners[OWNER_MODULE], OWNER_MODULE, "modules", json);
	json_close(json, '}');
	json_number(json, "growth_bytes_per_step", memory->growth);
	write_owners(job, &memory->leaks, OWNER_LINE, "leaks", json);
}

int memory_write_json(const struct findings *findings, struct json_out *json)
{
	static const char *const keys[] = { "allocated_bytes", "peak_bytes", "reserved_bytes",
					    "active_bytes", "fragmented_bytes" };
	struct tensor_memory memory;
	int err = tensor_memory_find(findings, &memory);

	if (!err && memory.last) {
		json_open(json, "tensor_memory", '{');
		for (size_t value = 0; value < ARRAY_SIZE(keys); value++)
			json_if_known(json, keys[value], (int64_t)memory.last->values[value]);
		if (findings->job->allocations.count)
			write_tensors(findings->job, &memory, json);
		json_open(json, "emptied", '[');
		VEC_FOR(each, memory.emptied) {
			json_open(json, NULL, '{');
			json_integer(json, "start_ns", (int64_t)each->extent.start_ns);
			json_integer(json, "end_ns", (int64_t)each->extent.end_ns);
			json_integer(json, "bytes", (int64_t)each->bytes);
			json_if_known(json, "driver_ns",
				      each->driver_ns ? (int64_t)each->driver_ns : -1);
			json_bool(json, "out_of_memory", each->ran_out);
			json_close(json, '}');
		}
		json_close(json, ']');
		json_close(json, '}');
	}
	tensor_memory_free(&memory);
	return err;
}
