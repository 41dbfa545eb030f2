#include "user/probes/sites.h"

#include "analysis/support/map.h"
#include "analysis/support/vec.h"
#include "user/probes/instructions.h"
#include "user/process/unwind_index.h"

#define MAX_PARTS 64
#define MAX_PART_BYTES (256U << 10)
#define MAX_OPENING 64
#define PEEK_BYTES 24

/* A function or a split-off piece of one, which is decoded from its first byte to its last. */
struct part {
	struct address_range range;
	uint64_t file_offset;
	uint64_t decoded_bytes;
};

/* A scan of all the code that can run between a function's entry and its return. */
struct function_scan {
	struct elf_file *elf;
	struct decoder *decoder;
	struct probe_sites *sites;
	struct part parts[MAX_PARTS];
	size_t part_count;
	struct instruction opening[MAX_OPENING]; /* the first instructions of parts[0] */
	size_t opening_count;
	struct map starts; /* the address of every instruction */
	struct map jumped_to;
	VEC(uint64_t) targets; /* the keys of jumped_to, in the order found */
	bool hidden_targets; /* there may be jumps within the function that are not among them */
};

static int add_target(struct function_scan *scan, uint64_t target)
{
	if (map_get(&scan->jumped_to, target))
		return 0;
	return map_set(&scan->jumped_to, target, true) ? -ENOMEM : VEC_PUSH(scan->targets, target);
}

static void add_import(struct probe_sites *sites, const char *name)
{
	for (size_t i = 0; i < sites->import_count; i++) {
		if (sites->imports[i] == name)
			return;
	}
	if (sites->import_count == PROBE_SITES_MAX_IMPORTS)
		sites->exits_complete = false;
	else
		sites->imports[sites->import_count++] = name;
}

static int add_slot_target(struct function_scan *scan, uint64_t slot)
{
	struct elf_binding binding;

	if (elf_file_slot_binding(scan->elf, slot, &binding)) {
		scan->sites->exits_complete = false;
		return 0;
	}
	/* Even a function of this file: another file may interpose its own. */
	add_import(scan->sites, binding.name);
	return binding.own_address ? add_target(scan, binding.own_address) : 0;
}

static void add_exit(struct function_scan *scan, const struct part *part,
		     const struct instruction *ret)
{
	struct probe_sites *sites = scan->sites;

	if (ret->probing == PROBING_REFUSED || sites->exit_count == PROBE_SITES_MAX_EXITS)
		sites->exits_complete = false;
	else
		sites->exits[sites->exit_count++] =
			part->file_offset + (ret->address - part->range.start);
}

static int note(struct function_scan *scan, const struct part *part,
		const struct instruction *instruction)
{
	bool in_function = part == scan->parts;

	if (in_function && scan->opening_count < MAX_OPENING)
		scan->opening[scan->opening_count++] = *instruction;
	if (map_set(&scan->starts, instruction->address, true))
		return -ENOMEM;
	switch (instruction->flow) {
	case FLOW_BRANCH:
	case FLOW_JUMP:
		return add_target(scan, instruction->target);
	case FLOW_JUMP_SLOT:
		return add_slot_target(scan, instruction->target);
	case FLOW_JUMP_TABLE:
		scan->hidden_targets |= in_function;
		break;
	case FLOW_JUMP_UNKNOWN:
		scan->sites->exits_complete = false;
		break;
	case FLOW_RETURN:
		add_exit(scan, part, instruction);
		break;
	default:
		break;
	}
	return 0;
}

/* A sweep, not a walk along the jumps: only it reaches switch cases and exception handlers. */
static int sweep(struct function_scan *scan, struct part *part, const uint8_t *code, size_t size)
{
	struct instruction instruction;
	bool runs_off_end = true;

	while (decoder_next(scan->decoder, code + part->decoded_bytes, size - part->decoded_bytes,
			    part->range.start + part->decoded_bytes, &instruction)) {
		int err = note(scan, part, &instruction);

		if (err)
			return err;
		/* A call at the very end is one that never returns. */
		if (instruction.flow != FLOW_NOP)
			runs_off_end =
				instruction.flow == FLOW_NEXT || instruction.flow == FLOW_BRANCH;
		part->decoded_bytes += instruction.size;
	}
	if (runs_off_end || part->decoded_bytes < part->range.size) {
		scan->sites->exits_complete = false;
		scan->hidden_targets |= part == scan->parts;
	}
	return 0;
}

/* Returns -ENOENT if the file holds no such code. */
static int add_part(struct function_scan *scan, struct address_range range)
{
	struct part *part = &scan->parts[scan->part_count];
	size_t size = MIN(range.size, MAX_PART_BYTES);
	uint8_t *code;
	int err;

	*part = (struct part){ .range = range };
	if (!size || elf_file_code_offset(scan->elf, range, &part->file_offset))
		return -ENOENT;
	code = malloc(size);
	if (!code)
		return -ENOMEM;
	err = elf_file_read(scan->elf, range.start, code, size);
	if (!err) {
		scan->part_count++;
		err = sweep(scan, part, code, size);
	}
	free(code);
	return err;
}

static const struct part *part_at(const struct function_scan *scan, uint64_t address)
{
	for (size_t i = 0; i < scan->part_count; i++) {
		if (address - scan->parts[i].range.start < scan->parts[i].range.size)
			return &scan->parts[i];
	}
	return NULL;
}

/* Returns how many bytes it read, which is fewer at the end of a segment. */
static size_t peek(const struct function_scan *scan, uint64_t address, uint8_t code[PEEK_BYTES])
{
	size_t size = PEEK_BYTES;

	while (size && elf_file_read(scan->elf, address, code, size))
		size--;
	return size;
}

/* Whether the code at an address leads straight to a jump through the GOT, as a PLT entry does. */
static bool is_stub(struct function_scan *scan, uint64_t address, uint64_t *slot)
{
	struct instruction instruction = { 0 };
	uint8_t code[PEEK_BYTES];
	size_t size = peek(scan, address, code);

	for (size_t at = 0; instruction.flow == FLOW_NEXT; at += instruction.size) {
		if (!decoder_next(scan->decoder, code + at, size - at, address + at, &instruction))
			return false;
	}
	*slot = instruction.target;
	return instruction.flow == FLOW_JUMP_SLOT;
}

static bool overlaps_a_part(const struct function_scan *scan, struct address_range range)
{
	for (size_t i = 0; i < scan->part_count; i++) {
		if (scan->parts[i].range.start - range.start < range.size)
			return true;
	}
	return part_at(scan, range.start) != NULL;
}

static int follow(struct function_scan *scan, uint64_t target)
{
	struct address_range range;
	uint64_t slot;
	int err;

	if (part_at(scan, target))
		return 0;
	if (is_stub(scan, target, &slot))
		return add_slot_target(scan, slot);
	err = unwind_index_find(scan->elf, target, &range);
	if (err)
		err = elf_file_function_bounds(scan->elf, target, &range);
	if (!err)
		err = scan->part_count == MAX_PARTS || overlaps_a_part(scan, range)
			      ? -ENOENT
			      : add_part(scan, range);
	if (err != -ENOENT)
		return err;
	scan->sites->exits_complete = false;
	return 0;
}

/* A jump into the middle of an instruction shows that data was taken for code. */
static void check_boundaries(struct function_scan *scan)
{
	VEC_FOR(target, scan->targets) {
		const struct part *part = part_at(scan, *target);

		if (part && *target - part->range.start < part->decoded_bytes &&
		    !map_get(&scan->starts, *target)) {
			scan->sites->exit_count = scan->sites->import_count = 0;
			scan->sites->exits_complete = false;
			scan->hidden_targets = true;
		}
	}
}

static bool leads_on_harmlessly(const struct instruction *instruction, unsigned arguments)
{
	return (instruction->flow == FLOW_NEXT || instruction->flow == FLOW_NOP) &&
	       !instruction->opaque && !(instruction->clobbers & arguments) &&
	       instruction->stack != STACK_MOVED;
}

/* How many of the opening instructions run once in each call, with the arguments in place. */
static size_t count_candidates(const struct function_scan *scan, unsigned arguments)
{
	size_t count = 0, in_prologue = 1;

	while (count < scan->opening_count) {
		const struct instruction *instruction = &scan->opening[count];
		bool looped_to = map_get(&scan->jumped_to, instruction->address);

		/* A return is left to the exit probe: two probes at one site run in any order. */
		if (count && (looped_to || instruction->flow == FLOW_RETURN))
			break;
		count++;
		if (instruction->stack == STACK_GROWN)
			in_prologue = count;
		if (looped_to || !leads_on_harmlessly(instruction, arguments))
			break;
	}
	/* No loop can include the building of the frame, whatever its jumps are. */
	return scan->hidden_targets ? MIN(count, in_prologue) : count;
}

static int choose_entry(const struct function_scan *scan, unsigned arguments)
{
	size_t count = count_candidates(scan, arguments);
	const struct part *function = scan->parts;
	struct probe_sites *sites = scan->sites;
	enum probing best = PROBING_REFUSED;

	for (size_t i = 0; i < count; i++) {
		const struct instruction *instruction = &scan->opening[i];

		if (instruction->probing > best) {
			best = instruction->probing;
			sites->entry = function->file_offset +
				       (instruction->address - function->range.start);
		}
	}
	sites->entry_emulated = best == PROBING_EMULATED;
	return best == PROBING_REFUSED ? -ENOEXEC : 0;
}

/* Of a function whose end is unknown, only the first instruction is certain to be its own. */
static struct address_range range_of(struct function_scan *scan, const struct elf_symbol *symbol)
{
	struct address_range range = { symbol->address, symbol->size };
	struct instruction first;
	uint8_t code[PEEK_BYTES];
	size_t size;

	if (range.size || (!unwind_index_find(scan->elf, symbol->address, &range) &&
			   range.start == symbol->address))
		return range;
	size = peek(scan, symbol->address, code);
	size = decoder_next(scan->decoder, code, size, symbol->address, &first) ? first.size : 0;
	return (struct address_range){ symbol->address, size };
}

static int scan_function(struct function_scan *scan, const struct elf_symbol *symbol)
{
	int err = add_part(scan, range_of(scan, symbol));

	if (err)
		return err == -ENOENT ? -ENOEXEC : err;
	for (size_t i = 0; !err && i < scan->targets.count; i++)
		err = follow(scan, scan->targets.items[i]);
	check_boundaries(scan);
	return err;
}

/* Without `arguments`, no entry is chosen. */
static int find_sites(struct elf_file *elf, const struct elf_symbol *symbol,
		      const unsigned *arguments, struct probe_sites *out)
{
	struct function_scan scan = { .elf = elf, .sites = out };
	int err;

	if (!symbol->is_function)
		return -ENOEXEC;
	*out = (struct probe_sites){ .exits_complete = true };
	err = decoder_new(elf_file_machine(elf), &scan.decoder);
	if (!err)
		err = scan_function(&scan, symbol);
	if (!err && arguments)
		err = choose_entry(&scan, *arguments);
	decoder_free(scan.decoder);
	map_free(&scan.starts);
	map_free(&scan.jumped_to);
	VEC_FREE(scan.targets);
	/* With a part unread, the entry might be inside a loop. */
	return elf_file_has_stalled(elf) ? -ETIMEDOUT : err;
}

int probe_sites_find(struct elf_file *elf, const char *symbol, unsigned arguments,
		     struct probe_sites *out)
{
	struct elf_symbol found;

	return elf_file_symbol(elf, symbol, &found) ?: find_sites(elf, &found, &arguments, out);
}

int probe_sites_find_in(struct elf_file *elf, const struct elf_symbol *symbol, unsigned arguments,
			struct probe_sites *out)
{
	return find_sites(elf, symbol, &arguments, out);
}

int probe_sites_find_exits(struct elf_file *elf, const struct elf_symbol *symbol,
			   struct probe_sites *out)
{
	return find_sites(elf, symbol, NULL, out);
}
