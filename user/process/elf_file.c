/* libelf reads by itself, from a descriptor or a mapping, so it cannot go through the proxy. */
#include "user/process/elf_file.h"

#include <elf.h>

#include "analysis/support/map.h"
#include "analysis/support/vec.h"

/* A sparse file can claim tables of any size at no cost to its maker. */
#define MAX_TABLE_BYTES (512U << 20)
/* Past this, no further table of relocations is read. */
#define MAX_RELOCATION_BYTES (64U << 20)
#define MAX_NAME_BYTES 1024
#define VERSION_HIDDEN 0x8000
/* Each read is a trip to the proxy, and the small ones come in clusters. */
#define BLOCK_BYTES (16U << 10)
#define BLOCKS 4
#define MAX_HASH_CHAIN 256

struct function {
	uint64_t address;
	uint64_t name_offset; /* in the file */
	uint32_t size;
	uint32_t rank; /* of several names for one address, the highest is used */
};

struct section {
	Elf64_Shdr header;
	void *contents; /* NULL until it is needed */
};

struct block {
	uint64_t offset;
	size_t size;
	uint8_t *bytes;
};

struct elf_file {
	struct job_file *file;
	struct block blocks[BLOCKS]; /* the latest used first */
	VEC(struct section) sections;
	unsigned machine;
	uint64_t unwind_index;
	VEC(Elf64_Phdr) segments;
	bool indexed;
	VEC(struct function) functions; /* by address */
	VEC(char *) names;
	struct map name_numbers; /* name_offset to 1 + its place in `names` */
};

struct table {
	const void *entries;
	size_t count;
	const Elf64_Shdr *header;
};

static const Elf64_Word symbol_tables[] = { SHT_DYNSYM, SHT_SYMTAB };

static const struct block *block_at(struct elf_file *elf, uint64_t offset)
{
	struct block block;
	size_t i = 0;

	while (i < BLOCKS - 1 && !(elf->blocks[i].size && elf->blocks[i].offset == offset))
		i++;
	block = elf->blocks[i];
	if (!block.size || block.offset != offset) {
		ssize_t got;

		block.bytes = block.bytes ?: malloc(BLOCK_BYTES);
		got = block.bytes ? job_file_read(elf->file, block.bytes, BLOCK_BYTES, offset) : 0;
		block.offset = offset;
		block.size = MAX(got, 0);
	}
	memmove(elf->blocks + 1, elf->blocks, i * sizeof(block));
	elf->blocks[0] = block;
	return elf->blocks;
}

static bool read_at(struct elf_file *elf, void *out, size_t size, uint64_t offset)
{
	size_t into = offset % BLOCK_BYTES;
	const struct block *block;

	if (size > BLOCK_BYTES - into)
		return job_file_read(elf->file, out, size, offset) == (ssize_t)size;
	block = block_at(elf, offset - into);
	if (!block->size || into + size > block->size)
		return false;
	memcpy(out, block->bytes + into, size);
	return true;
}

static struct section *section_at(const struct elf_file *elf, size_t index)
{
	return index < elf->sections.count ? &elf->sections.items[index] : NULL;
}

static struct section *section_find(const struct elf_file *elf, Elf64_Word type)
{
	VEC_FOR(section, elf->sections) {
		if (section->header.sh_type == type && section->header.sh_size)
			return section;
	}
	return NULL;
}

static void section_unload(struct section *section)
{
	free(section->contents);
	section->contents = NULL;
}

/* Empty if the section is absent, damaged or not of this type. */
static struct table table_load(struct elf_file *elf, struct section *section, Elf64_Word type,
			       size_t entry_size)
{
	const Elf64_Shdr *header = section ? &section->header : NULL;

	if (!header || header->sh_type != type || !header->sh_size ||
	    header->sh_size > MIN(MAX_TABLE_BYTES, job_file_size(elf->file)) ||
	    (header->sh_flags & SHF_COMPRESSED))
		return (struct table){ 0 };
	if (!section->contents) {
		section->contents = malloc(header->sh_size);
		if (!section->contents ||
		    !read_at(elf, section->contents, header->sh_size, header->sh_offset)) {
			section_unload(section);
			return (struct table){ 0 };
		}
	}
	return (struct table){ section->contents, header->sh_size / entry_size, header };
}

static struct table table_find(struct elf_file *elf, Elf64_Word type, size_t entry_size)
{
	return table_load(elf, section_find(elf, type), type, entry_size);
}

static struct table strings_of(struct elf_file *elf, const struct table *table)
{
	return table->count
		       ? table_load(elf, section_at(elf, table->header->sh_link), SHT_STRTAB, 1)
		       : (struct table){ 0 };
}

/* NULL unless it ends within the table. */
static const char *string_at(const struct table *strings, uint64_t offset)
{
	const char *text = strings->entries;

	if (offset >= strings->count ||
	    !memchr(text + offset, '\0', MIN(strings->count - offset, MAX_NAME_BYTES)))
		return NULL;
	return text + offset;
}

static int read_segments(struct elf_file *elf, const Elf64_Ehdr *header)
{
	for (size_t i = 0; i < header->e_phnum; i++) {
		Elf64_Phdr segment;

		if (!read_at(elf, &segment, sizeof(segment), header->e_phoff + i * sizeof(segment)))
			return -ENOEXEC;
		if (segment.p_type == PT_GNU_EH_FRAME)
			elf->unwind_index = segment.p_vaddr;
		if (segment.p_type == PT_LOAD && VEC_PUSH(elf->segments, segment))
			return -ENOMEM;
	}
	return 0;
}

/* A file that is cut short has none. */
static int read_sections(struct elf_file *elf, const Elf64_Ehdr *header)
{
	for (size_t i = 0; i < header->e_shnum; i++) {
		struct section section = { 0 };

		if (!read_at(elf, &section.header, sizeof(section.header),
			     header->e_shoff + i * sizeof(section.header))) {
			VEC_FREE(elf->sections);
			break;
		}
		if (VEC_PUSH(elf->sections, section))
			return -ENOMEM;
	}
	return 0;
}

static int read_headers(struct elf_file *elf)
{
	Elf64_Ehdr header;

	/* Only object files have the extended numbering of sections and segments. */
	if (!read_at(elf, &header, sizeof(header), 0) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 ||
	    header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
	    (!header.e_shnum && header.e_shoff) || !header.e_phnum || header.e_phnum == PN_XNUM)
		return -ENOEXEC;
	elf->machine = header.e_machine;
	return read_segments(elf, &header) ?: read_sections(elf, &header);
}

int elf_file_open_on(const char *path, uint64_t device, struct elf_file **out)
{
	struct elf_file *elf = calloc(1, sizeof(*elf));
	int err;

	if (!elf)
		return -ENOMEM;
	err = job_file_open(path, device, &elf->file) ?: read_headers(elf);
	if (elf->file && elf_file_has_stalled(elf))
		err = -ETIMEDOUT;
	if (err) {
		elf_file_free(elf);
		return err;
	}
	*out = elf;
	return 0;
}

int elf_file_open(const char *path, struct elf_file **out)
{
	return elf_file_open_on(path, 0, out);
}

int elf_file_open_mapped(const struct maps *maps, const struct mapping *mapping,
			 struct elf_file **out)
{
	char path[MAPPING_PATH_SIZE];

	mapping_path(maps, mapping, path);
	return elf_file_open_on(path, mapping->device, out);
}

struct job_file *elf_file_source(const struct elf_file *elf)
{
	return elf->file;
}

bool elf_file_has_stalled(const struct elf_file *elf)
{
	return job_file_has_stalled(elf->file);
}

static void drop_caches(struct elf_file *elf)
{
	VEC_FOR(section, elf->sections)
		section_unload(section);
	for (size_t i = 0; i < BLOCKS; i++)
		free(elf->blocks[i].bytes);
	memset(elf->blocks, 0, sizeof(elf->blocks));
}

void elf_file_free(struct elf_file *elf)
{
	if (!elf)
		return;
	job_file_free(elf->file);
	drop_caches(elf);
	VEC_FREE(elf->sections);
	VEC_FOR(name, elf->names)
		free(*name);
	VEC_FREE(elf->names);
	VEC_FREE(elf->functions);
	VEC_FREE(elf->segments);
	map_free(&elf->name_numbers);
	free(elf);
}

unsigned elf_file_machine(const struct elf_file *elf)
{
	return elf->machine;
}

uint64_t elf_file_unwind_index(const struct elf_file *elf)
{
	return elf->unwind_index;
}

static int offset_of(const struct elf_file *elf, struct address_range range, Elf64_Word flags,
		     uint64_t *offset)
{
	VEC_FOR(segment, elf->segments) {
		uint64_t into = range.start - segment->p_vaddr;

		if ((segment->p_flags & flags) == flags && into < segment->p_filesz &&
		    range.size <= segment->p_filesz - into) {
			*offset = segment->p_offset + into;
			return 0;
		}
	}
	return -ENOENT;
}

int elf_file_code_offset(const struct elf_file *elf, struct address_range code, uint64_t *offset)
{
	return offset_of(elf, code, PF_X, offset);
}

struct address_range elf_file_code(const struct elf_file *elf)
{
	struct address_range code = { 0 };

	VEC_FOR(segment, elf->segments) {
		if (segment->p_flags & PF_X && segment->p_filesz > code.size)
			code = (struct address_range){ segment->p_vaddr, segment->p_filesz };
	}
	return code;
}

int elf_file_load_bias(const struct elf_file *elf, const struct mapping *code, uint64_t *bias)
{
	VEC_FOR(segment, elf->segments) {
		if (segment->p_flags & PF_X &&
		    code->file_offset < segment->p_offset + segment->p_filesz) {
			*bias = code->start - code->file_offset + segment->p_offset -
				segment->p_vaddr;
			return 0;
		}
	}
	return -ENOENT;
}

int elf_file_read(struct elf_file *elf, uint64_t address, void *bytes, size_t size)
{
	uint64_t offset;

	if (offset_of(elf, (struct address_range){ address, size }, 0, &offset))
		return -ENOENT;
	return read_at(elf, bytes, size, offset) ? 0 : -ENOENT;
}

static bool defines(const Elf64_Sym *symbol, unsigned type)
{
	return symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == type;
}

static bool is_named(const Elf64_Sym *symbol, const struct table *strings, const char *name,
		     size_t size)
{
	return symbol->st_name + size <= strings->count &&
	       memcmp((const char *)strings->entries + symbol->st_name, name, size) == 0;
}

static const Elf64_Sym *find_named(struct elf_file *elf, Elf64_Word type, const char *name)
{
	struct table symbols = table_find(elf, type, sizeof(Elf64_Sym));
	struct table strings = strings_of(elf, &symbols), versions = { 0 };
	size_t size = strlen(name) + 1;
	const Elf64_Sym *found = NULL;

	if (!strings.entries)
		return NULL;
	if (type == SHT_DYNSYM)
		versions = table_find(elf, SHT_GNU_versym, sizeof(Elf64_Versym));
	for (size_t i = 0; i < symbols.count; i++) {
		const Elf64_Sym *symbol = (const Elf64_Sym *)symbols.entries + i;

		if (!(defines(symbol, STT_FUNC) || defines(symbol, STT_OBJECT)) ||
		    !is_named(symbol, &strings, name, size))
			continue;
		found = symbol;
		/* A hidden version serves only old callers, so look on for the default one. */
		if (i >= versions.count ||
		    !(((const Elf64_Versym *)versions.entries)[i] & VERSION_HIDDEN))
			break;
	}
	return found;
}

int elf_file_symbol(struct elf_file *elf, const char *name, struct elf_symbol *out)
{
	for (size_t i = 0; i < ARRAY_SIZE(symbol_tables); i++) {
		const Elf64_Sym *symbol = find_named(elf, symbol_tables[i], name);

		if (!symbol)
			continue;
		*out = (struct elf_symbol){ .address = symbol->st_value,
					    .size = symbol->st_size,
					    .is_function = defines(symbol, STT_FUNC) };
		offset_of(elf, (struct address_range){ out->address, 1 }, 0, &out->file_offset);
		return 0;
	}
	return -ENOENT;
}

/* Asks the dynamic linker's hash table, which spares reading megabytes of symbols. */
static bool may_export(struct elf_file *elf, const char *name)
{
	const struct section *section = section_find(elf, SHT_GNU_HASH);
	struct {
		uint32_t buckets, first_symbol, filter_words, filter_shift;
	} table;
	uint32_t hash = 5381, index, link = 0;
	uint64_t buckets, chains;

	if (!section || !read_at(elf, &table, sizeof(table), section->header.sh_offset) ||
	    !table.buckets)
		return true;
	for (; *name; name++)
		hash = hash * 33 + (uint8_t)*name;
	buckets = section->header.sh_offset + sizeof(table) + table.filter_words * sizeof(uint64_t);
	chains = buckets + table.buckets * sizeof(index);
	if (!read_at(elf, &index, sizeof(index), buckets + hash % table.buckets * sizeof(index)) ||
	    !index)
		return false;
	/* A link is a symbol's hash, whose lowest bit marks the end of the chain instead. */
	for (uint64_t i = 0; !(link & 1); i++) {
		if (i == MAX_HASH_CHAIN ||
		    !read_at(elf, &link, sizeof(link),
			     chains + (index - table.first_symbol + i) * sizeof(link)) ||
		    (link | 1) == (hash | 1))
			return true;
	}
	return false;
}

size_t elf_file_exports(struct elf_file *elf, const char *name, struct elf_symbol *out, size_t room)
{
	size_t size = strlen(name) + 1, count = 0;
	struct table symbols, strings;

	if (!may_export(elf, name))
		return 0;
	symbols = table_find(elf, SHT_DYNSYM, sizeof(Elf64_Sym));
	strings = strings_of(elf, &symbols);
	for (size_t i = 0; strings.entries && i < symbols.count && count < room; i++) {
		const Elf64_Sym *symbol = (const Elf64_Sym *)symbols.entries + i;

		if (symbol->st_shndx != SHN_UNDEF && is_named(symbol, &strings, name, size))
			out[count++] = (struct elf_symbol){
				.address = symbol->st_value,
				.size = symbol->st_size,
				.is_function = defines(symbol, STT_FUNC),
			};
	}
	return count;
}

const char *elf_file_dynamic_text(struct elf_file *elf, int64_t tag, size_t index)
{
	struct table dynamic = table_find(elf, SHT_DYNAMIC, sizeof(Elf64_Dyn));
	struct table strings = strings_of(elf, &dynamic);

	for (size_t i = 0; i < dynamic.count; i++) {
		const Elf64_Dyn *entry = (const Elf64_Dyn *)dynamic.entries + i;

		if (entry->d_tag == tag && !index--)
			return string_at(&strings, entry->d_un.d_val);
	}
	return NULL;
}

/* Other relocations fill variables, which the job may since have changed. */
static bool binds_slot(const Elf64_Rela *relocation)
{
	uint64_t type = ELF64_R_TYPE(relocation->r_info);

	return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT ||
	       type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT;
}

/* By its slot or, if that is 0, by the index of its symbol. */
static const Elf64_Rela *find_binding(struct elf_file *elf, uint64_t slot, size_t symbol)
{
	size_t count = elf->sections.count, loaded_bytes = 0;

	/* Backwards, since the small .rela.plt follows the large .rela.dyn. */
	while (count-- && loaded_bytes < MAX_RELOCATION_BYTES) {
		struct table table =
			table_load(elf, section_at(elf, count), SHT_RELA, sizeof(Elf64_Rela));
		const Elf64_Rela *relocations = table.entries;

		/* Each table is kept, and there can be 65,000 of them. */
		loaded_bytes += table.count * sizeof(Elf64_Rela);
		for (size_t i = 0; i < table.count; i++) {
			if ((slot ? relocations[i].r_offset == slot
				  : ELF64_R_SYM(relocations[i].r_info) == symbol) &&
			    binds_slot(&relocations[i]))
				return &relocations[i];
		}
	}
	return NULL;
}

int elf_file_slot_binding(struct elf_file *elf, uint64_t slot, struct elf_binding *out)
{
	struct table symbols = table_find(elf, SHT_DYNSYM, sizeof(Elf64_Sym));
	struct table strings = strings_of(elf, &symbols);
	const Elf64_Rela *binding = find_binding(elf, slot, 0);
	const Elf64_Sym *symbol;

	if (!binding || ELF64_R_SYM(binding->r_info) >= symbols.count)
		return -ENOENT;
	symbol = (const Elf64_Sym *)symbols.entries + ELF64_R_SYM(binding->r_info);
	*out = (struct elf_binding){ .name = string_at(&strings, symbol->st_name),
				     .own_address =
					     defines(symbol, STT_FUNC) ? symbol->st_value : 0 };
	return out->name && *out->name ? 0 : -ENOENT;
}

uint64_t elf_file_slot_of(struct elf_file *elf, const char *name)
{
	struct table symbols = table_find(elf, SHT_DYNSYM, sizeof(Elf64_Sym));
	struct table strings = strings_of(elf, &symbols);

	for (size_t i = 1; i < symbols.count; i++) {
		const char *text =
			string_at(&strings, ((const Elf64_Sym *)symbols.entries)[i].st_name);
		const Elf64_Rela *binding =
			text && !strcmp(text, name) ? find_binding(elf, 0, i) : NULL;

		if (binding)
			return binding->r_offset;
	}
	return 0;
}

static void index_table(struct elf_file *elf, Elf64_Word type)
{
	struct table symbols = table_find(elf, type, sizeof(Elf64_Sym));
	const struct section *strings =
		symbols.count ? section_at(elf, symbols.header->sh_link) : NULL;

	for (size_t i = 0; strings && i < symbols.count; i++) {
		const Elf64_Sym *symbol = (const Elf64_Sym *)symbols.entries + i;
		struct function function = {
			.address = symbol->st_value,
			.name_offset = strings->header.sh_offset + symbol->st_name,
			.size = (uint32_t)symbol->st_size,
			/* The public name is mostly a weak alias: read, of __read. */
			.rank = ELF64_ST_BIND(symbol->st_info),
		};

		if (defines(symbol, STT_FUNC) && function.size &&
		    symbol->st_name < strings->header.sh_size && VEC_PUSH(elf->functions, function))
			return;
	}
}

static int compare_functions(const void *left, const void *right)
{
	const struct function *a = left, *b = right;

	if (a->address != b->address)
		return COMPARE(a->address, b->address);
	return a->rank != b->rank ? COMPARE(a->rank, b->rank)
				  : COMPARE(b->name_offset, a->name_offset);
}

/* The names stay on disk. */
static void index_functions(struct elf_file *elf)
{
	/* A .symtab includes all of .dynsym. */
	index_table(elf, SHT_SYMTAB);
	if (!elf->functions.count)
		index_table(elf, SHT_DYNSYM);
	VEC_SORT(elf->functions, compare_functions);
	elf->indexed = true;
}

static const struct function *function_covering(struct elf_file *elf, uint64_t address)
{
	const struct function *function;
	size_t before;

	if (!elf->indexed)
		index_functions(elf);
	before = VEC_COUNT_UNTIL(elf->functions, address, address);
	function = before ? &elf->functions.items[before - 1] : NULL;
	return function && address - function->address < function->size ? function : NULL;
}

int elf_file_function_bounds(struct elf_file *elf, uint64_t address, struct address_range *out)
{
	const struct function *function = function_covering(elf, address);

	if (!function)
		return -ENOENT;
	*out = (struct address_range){ function->address, function->size };
	return 0;
}

static const char *name_at(struct elf_file *elf, uint64_t offset)
{
	uint64_t *number = map_insert(&elf->name_numbers, offset);
	char text[MAX_NAME_BYTES];
	ssize_t size;
	char *name;

	if (!number)
		return NULL;
	if (*number)
		return elf->names.items[*number - 1];
	size = job_file_read(elf->file, text, sizeof(text), offset);
	name = size > 0 && text[0] ? strndup(text, size) : NULL;
	if (!name || VEC_PUSH(elf->names, name)) {
		free(name);
		return NULL;
	}
	*number = elf->names.count;
	return name;
}

uint64_t elf_file_section_size(const struct elf_file *elf, uint64_t address)
{
	VEC_FOR(section, elf->sections) {
		if (section->header.sh_addr == address && section->header.sh_size)
			return section->header.sh_size;
	}
	return 0;
}

uint64_t elf_file_address_of(const struct elf_file *elf, uint64_t file_offset)
{
	VEC_FOR(segment, elf->segments) {
		if (file_offset - segment->p_offset < segment->p_filesz)
			return segment->p_vaddr + (file_offset - segment->p_offset);
	}
	return 0;
}

const char *elf_file_function_at(struct elf_file *elf, uint64_t file_offset)
{
	uint64_t address = elf_file_address_of(elf, file_offset);
	const struct function *function;

	/* A file whose functions are named stays open for long, and needs only its index. */
	if (!elf->indexed) {
		index_functions(elf);
		drop_caches(elf);
	}
	function = address ? function_covering(elf, address) : NULL;
	return function ? name_at(elf, function->name_offset) : NULL;
}
