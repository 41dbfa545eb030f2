#include "user/process/unwind.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdlib.h>
#include <string.h>

/* The largest of PyTorch's is about a tenth of this. */
#define MAX_SECTION_BYTES (256U << 20)
#define MAX_OPERANDS 8
/* Above these bits, aarch64 may keep a return address's signature. */
#define ADDRESS_BITS ((1ULL << 48) - 1)
#define SECTION_NAMES "\0.eh_frame_hdr\0.eh_frame"

#if defined(__x86_64__)
#define MACHINE EM_X86_64
static const unsigned dwarf_numbers[UNWIND_REGISTERS] = { 3, 6, 7, 16 };
#define RETURN_ADDRESS UNWIND_PC
#define HAS_LINK_REGISTER false
#else
#define MACHINE EM_AARCH64
static const unsigned dwarf_numbers[UNWIND_REGISTERS] = { 29, 30, 31, 32 };
#define RETURN_ADDRESS UNWIND_LINK
#define HAS_LINK_REGISTER true
#endif

/* libdw would read the job's file by itself, so it gets one of our making, with just two sections.
 */
struct image {
	Elf64_Ehdr header;
	Elf64_Shdr none, names, index, frames;
	char name_bytes[32];
	char bytes[];
};

struct unwind_table {
	struct image *image;
	Elf *elf;
	Dwarf_CFI *rules;
};

static Elf64_Shdr section_header(unsigned name, struct address_range range, size_t offset)
{
	return (Elf64_Shdr){ .sh_name = name,
			     .sh_type = SHT_PROGBITS,
			     .sh_flags = SHF_ALLOC,
			     .sh_addr = range.start,
			     .sh_offset = offsetof(struct image, bytes) + offset,
			     .sh_size = range.size };
}

static void describe(struct image *image, struct address_range index, struct address_range frames)
{
	*image = (struct image){
		.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
					 ELFDATA2LSB, EV_CURRENT },
			    .e_type = ET_DYN,
			    .e_machine = MACHINE,
			    .e_version = EV_CURRENT,
			    .e_shoff = offsetof(struct image, none),
			    .e_ehsize = sizeof(Elf64_Ehdr),
			    .e_shentsize = sizeof(Elf64_Shdr),
			    .e_shnum = 4,
			    .e_shstrndx = 1 },
		.names = { .sh_type = SHT_STRTAB,
			   .sh_offset = offsetof(struct image, name_bytes),
			   .sh_size = sizeof(image->name_bytes) },
		.index = section_header(1, index, frames.size),
		.frames = section_header(1 + sizeof(".eh_frame_hdr"), frames, 0),
		.name_bytes = SECTION_NAMES,
	};
}

static bool load(struct unwind_table *table, struct elf_file *elf)
{
	struct address_range index = { .start = elf_file_unwind_index(elf) }, frames;
	struct {
		uint8_t version, encodings[3];
		int32_t frames;
	} head;
	size_t size;

	if (elf_file_machine(elf) != MACHINE || !index.start ||
	    elf_file_read(elf, index.start, &head, sizeof(head)) ||
	    head.encodings[0] != (DW_EH_PE_pcrel | DW_EH_PE_sdata4))
		return false;
	frames.start = index.start + sizeof(head) - sizeof(head.frames) + head.frames;
	index.size = elf_file_section_size(elf, index.start);
	frames.size = elf_file_section_size(elf, frames.start);
	if (!index.size || !frames.size || MAX(index.size, frames.size) > MAX_SECTION_BYTES)
		return false;
	size = sizeof(struct image) + frames.size + index.size;
	table->image = malloc(size);
	if (!table->image)
		return false;
	describe(table->image, index, frames);
	if (elf_file_read(elf, frames.start, table->image->bytes, frames.size) ||
	    elf_file_read(elf, index.start, table->image->bytes + frames.size, index.size))
		return false;
	elf_version(EV_CURRENT);
	table->elf = elf_memory((char *)table->image, size);
	table->rules = table->elf ? dwarf_getcfi_elf(table->elf) : NULL;
	return table->rules;
}

struct unwind_table *unwind_table_read(struct elf_file *elf)
{
	struct unwind_table *table = calloc(1, sizeof(*table));

	if (table && load(table, elf))
		return table;
	unwind_table_free(table);
	return NULL;
}

void unwind_table_free(struct unwind_table *table)
{
	if (!table)
		return;
	dwarf_cfi_end(table->rules);
	elf_end(table->elf);
	free(table->image);
	free(table);
}

static bool read_word(const struct native_stack *stack, uint64_t address, uint64_t *out)
{
	uint64_t depth = address - stack->start;

	if (depth >= stack->size || stack->size - depth < sizeof(*out))
		return false;
	memcpy(out, stack->bytes + depth, sizeof(*out));
	return true;
}

static bool read_register(const struct native_stack *stack, uint64_t number, uint64_t offset,
			  uint64_t *out)
{
	for (size_t i = 0; i < UNWIND_REGISTERS; i++) {
		if (dwarf_numbers[i] == number) {
			*out = stack->registers[i] + offset;
			return true;
		}
	}
	return false;
}

/* Knows what compilers write. Anything else, as in a PLT, ends the stack. */
static bool evaluate(const struct native_stack *stack, const Dwarf_Op *op, size_t count,
		     uint64_t frame_address, uint64_t *out)
{
	bool is_known = count && count <= MAX_OPERANDS;

	for (; is_known && count--; op++) {
		if (op->atom == DW_OP_call_frame_cfa)
			*out = frame_address;
		else if (op->atom == DW_OP_plus_uconst)
			*out += op->number;
		else if (op->atom == DW_OP_deref)
			is_known = read_word(stack, *out, out);
		else if (op->atom == DW_OP_bregx || op->atom == DW_OP_regx)
			is_known = read_register(stack, op->number,
						 op->atom == DW_OP_bregx ? op->number2 : 0, out);
		else if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
			is_known = read_register(stack, op->atom - DW_OP_breg0, op->number, out);
		else
			is_known = op->atom == DW_OP_stack_value;
	}
	return is_known;
}

/* Leaves `value` as it is where the function has not touched the register. */
static bool restore(const struct native_stack *stack, Dwarf_Frame *frame, unsigned number,
		    uint64_t frame_address, uint64_t *value)
{
	Dwarf_Op room[3], *ops;
	uint64_t place = 0;
	size_t count;

	if (dwarf_frame_register(frame, (int)number, room, &ops, &count))
		return false;
	if (!count)
		return !ops;
	if (!evaluate(stack, ops, count, frame_address, &place))
		return false;
	if (ops[count - 1].atom != DW_OP_stack_value && ops[0].atom != DW_OP_regx)
		return read_word(stack, place, value);
	*value = place;
	return true;
}

static bool step(Dwarf_Frame *frame, struct native_stack *stack)
{
	uint64_t caller[UNWIND_REGISTERS], frame_address = 0;
	size_t count;
	Dwarf_Op *ops;

	if (dwarf_frame_cfa(frame, &ops, &count) || !evaluate(stack, ops, count, 0, &frame_address))
		return false;
	memcpy(caller, stack->registers, sizeof(caller));
	/* An epilogue has popped some of them already, from where the copy no longer reaches. */
	for (size_t i = 0; i < UNWIND_SP; i++)
		restore(stack, frame, dwarf_numbers[i], frame_address, &caller[i]);
	caller[UNWIND_PC] = caller[RETURN_ADDRESS];
	if (!restore(stack, frame, dwarf_numbers[RETURN_ADDRESS], frame_address,
		     &caller[UNWIND_PC]) &&
	    (!HAS_LINK_REGISTER || frame_address != stack->start))
		return false;
	caller[UNWIND_PC] &= ADDRESS_BITS;
	caller[UNWIND_SP] = frame_address;
	if (frame_address < stack->registers[UNWIND_SP] ||
	    (frame_address == stack->registers[UNWIND_SP] &&
	     caller[UNWIND_PC] == stack->registers[UNWIND_PC]))
		return false;
	memcpy(stack->registers, caller, sizeof(caller));
	return caller[UNWIND_PC];
}

bool unwind_step(const struct unwind_table *table, uint64_t address, struct native_stack *stack)
{
	Dwarf_Frame *frame;
	bool has_caller;

	if (dwarf_cfi_addrframe(table->rules, address, &frame))
		return false;
	has_caller = step(frame, stack);
	free(frame);
	return has_caller;
}
