#include "user/process/elf_file.h"

#include <fcntl.h>
#include <libelf.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/support/map.h"
#include "analysis/support/vec.h"

/* A sparse file can claim tables of any size at no cost to its maker. */
#define MAX_TABLE_BYTES (512U << 20)
/* Past this, no further table of relocations is read. */
#define MAX_RELOCATION_BYTES (64U << 20)
#define MAX_NAME_BYTES 1024
#define VERSION_HIDDEN 0x8000

struct function {
	uint64_t address;
	uint64_t name_offset; /* in the file */
	uint32_t size;
	uint32_t rank; /* of several names for one address, the highest is used */
};

struct elf_file {
	int fd;
	Elf *handle;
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

/* Empty if the section is absent, damaged or not of this type. */
static struct table table_load(Elf_Scn *section, Elf64_Word type, size_t entry_size)
{
	const Elf64_Shdr *header = elf64_getshdr(section);
	const Elf_Data *data;

	if (!header || header->sh_type != type || header->sh_size > MAX_TABLE_BYTES ||
	    (header->sh_flags & SHF_COMPRESSED))
		return (struct table){ 0 };
	data = elf_getdata(section, NULL);
	if (!data || !data->d_buf)
		return (struct table){ 0 };
	return (struct table){ data->d_buf, data->d_size / entry_size, header };
}

static struct table table_find(Elf *handle, Elf64_Word type, size_t entry_size)
{
	struct table table = { 0 };

	for (Elf_Scn *section = elf_nextscn(handle, NULL); section && !table.count;
	     section = elf_nextscn(handle, section))
		table = table_load(section, type, entry_size);
	return table;
}

/* Merely opening a device can change it, and a job can map another file at any moment. */
static int open_regular(const char *path)
{
	int pinned = open(path, O_PATH | O_CLOEXEC), fd = -ENOEXEC;
	struct stat status;
	char same[32];

	if (pinned < 0)
		return -errno;
	if (fstat(pinned, &status) == 0 && S_ISREG(status.st_mode)) {
		snprintf(same, sizeof(same), "/proc/self/fd/%d", pinned);
		/* A lease on the file must not make us wait. */
		fd = open(same, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		fd = fd < 0 ? -errno : fd;
	}
	close(pinned);
	return fd;
}

static int read_headers(struct elf_file *elf)
{
	const Elf64_Ehdr *header;
	const Elf64_Phdr *segments;
	Elf64_Ehdr raw;
	size_t count;

	/* With extended numbering, libelf would allocate for any number of sections at once. */
	if (pread(elf->fd, &raw, sizeof(raw), 0) != sizeof(raw) ||
	    raw.e_ident[EI_DATA] != ELFDATA2LSB || (!raw.e_shnum && raw.e_shoff) ||
	    raw.e_phnum == PN_XNUM)
		return -ENOEXEC;
	elf_version(EV_CURRENT);
	/* Not mapped: a file that is cut short meanwhile would raise SIGBUS. */
	elf->handle = elf_begin(elf->fd, ELF_C_READ, NULL);
	header = elf64_getehdr(elf->handle);
	segments = header ? elf64_getphdr(elf->handle) : NULL;
	if (!segments || elf_getphdrnum(elf->handle, &count))
		return -ENOEXEC;
	elf->machine = header->e_machine;
	for (size_t i = 0; i < count; i++) {
		if (segments[i].p_type == PT_GNU_EH_FRAME)
			elf->unwind_index = segments[i].p_vaddr;
		if (segments[i].p_type == PT_LOAD && VEC_PUSH(elf->segments, segments[i]))
			return -ENOMEM;
	}
	return 0;
}

int elf_file_open(const char *path, struct elf_file **out)
{
	struct elf_file *elf = calloc(1, sizeof(*elf));
	int err;

	if (!elf)
		return -ENOMEM;
	elf->fd = open_regular(path);
	err = elf->fd < 0 ? elf->fd : read_headers(elf);
	if (err) {
		elf_file_free(elf);
		return err;
	}
	*out = elf;
	return 0;
}

void elf_file_free(struct elf_file *elf)
{
	if (!elf)
		return;
	elf_end(elf->handle);
	if (elf->fd >= 0)
		close(elf->fd);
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

int elf_file_read(const struct elf_file *elf, uint64_t address, void *bytes, size_t size)
{
	uint64_t offset;

	if (offset_of(elf, (struct address_range){ address, size }, 0, &offset))
		return -ENOENT;
	return pread(elf->fd, bytes, size, (off_t)offset) == (ssize_t)size ? 0 : -ENOENT;
}

static bool defines(const Elf64_Sym *symbol, unsigned type)
{
	return symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == type;
}

static const Elf64_Sym *find_named(Elf *handle, Elf64_Word type, const char *name)
{
	struct table symbols = table_find(handle, type, sizeof(Elf64_Sym));
	struct table versions = { 0 };
	size_t size = strlen(name) + 1;
	const Elf64_Sym *found = NULL;
	struct table strings;

	if (!symbols.count)
		return NULL;
	strings = table_load(elf_getscn(handle, symbols.header->sh_link), SHT_STRTAB, 1);
	if (!strings.entries)
		return NULL;
	if (type == SHT_DYNSYM)
		versions = table_find(handle, SHT_GNU_versym, sizeof(Elf64_Versym));
	for (size_t i = 0; i < symbols.count; i++) {
		const Elf64_Sym *symbol = (const Elf64_Sym *)symbols.entries + i;

		if (!(defines(symbol, STT_FUNC) || defines(symbol, STT_OBJECT)) ||
		    symbol->st_name + size > strings.count ||
		    memcmp((const char *)strings.entries + symbol->st_name, name, size) != 0)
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
		const Elf64_Sym *symbol = find_named(elf->handle, symbol_tables[i], name);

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

/* Other relocations fill variables, which the job may since have changed. */
static bool binds_slot(const Elf64_Rela *relocation)
{
	uint64_t type = ELF64_R_TYPE(relocation->r_info);

	return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT ||
	       type == R_AARCH64_JUMP_SLOT || type == R_AARCH64_GLOB_DAT;
}

static const Elf64_Rela *find_binding(Elf *handle, uint64_t slot)
{
	size_t count, loaded_bytes = 0;

	if (elf_getshdrnum(handle, &count))
		return NULL;
	/* Backwards, since the small .rela.plt follows the large .rela.dyn. */
	while (count-- && loaded_bytes < MAX_RELOCATION_BYTES) {
		struct table table =
			table_load(elf_getscn(handle, count), SHT_RELA, sizeof(Elf64_Rela));
		const Elf64_Rela *relocations = table.entries;

		/* libelf keeps each table, and there can be 65,000 of them. */
		loaded_bytes += table.count * sizeof(Elf64_Rela);
		for (size_t i = 0; i < table.count; i++) {
			if (relocations[i].r_offset == slot && binds_slot(&relocations[i]))
				return &relocations[i];
		}
	}
	return NULL;
}

int elf_file_slot_target(struct elf_file *elf, uint64_t slot, uint64_t *address)
{
	struct table symbols = table_find(elf->handle, SHT_DYNSYM, sizeof(Elf64_Sym));
	const Elf64_Rela *binding = find_binding(elf->handle, slot);
	const Elf64_Sym *symbol;

	if (!binding || ELF64_R_SYM(binding->r_info) >= symbols.count)
		return -ENOENT;
	symbol = (const Elf64_Sym *)symbols.entries + ELF64_R_SYM(binding->r_info);
	if (!defines(symbol, STT_FUNC))
		return -ENOENT;
	*address = symbol->st_value;
	return 0;
}

static void index_table(struct elf_file *elf, Elf *handle, Elf64_Word type)
{
	struct table symbols = table_find(handle, type, sizeof(Elf64_Sym));
	const Elf64_Shdr *strings;

	strings = symbols.count ? elf64_getshdr(elf_getscn(handle, symbols.header->sh_link)) : NULL;
	for (size_t i = 0; strings && i < symbols.count; i++) {
		const Elf64_Sym *symbol = (const Elf64_Sym *)symbols.entries + i;
		struct function function = {
			.address = symbol->st_value,
			.name_offset = strings->sh_offset + symbol->st_name,
			.size = (uint32_t)symbol->st_size,
			/* The public name is mostly a weak alias: read, of __read. */
			.rank = ELF64_ST_BIND(symbol->st_info),
		};

		if (defines(symbol, STT_FUNC) && function.size &&
		    symbol->st_name < strings->sh_size && VEC_PUSH(elf->functions, function))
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

/* Through a handle of its own, which takes the raw tables with it; the names stay on disk. */
static void index_functions(struct elf_file *elf)
{
	Elf *handle = elf_begin(elf->fd, ELF_C_READ, NULL);

	/* A .symtab includes all of .dynsym. */
	index_table(elf, handle, SHT_SYMTAB);
	if (!elf->functions.count)
		index_table(elf, handle, SHT_DYNSYM);
	elf_end(handle);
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
	size = pread(elf->fd, text, sizeof(text), (off_t)offset);
	name = size > 0 && text[0] ? strndup(text, size) : NULL;
	if (!name || VEC_PUSH(elf->names, name)) {
		free(name);
		return NULL;
	}
	*number = elf->names.count;
	return name;
}

const char *elf_file_function_at(struct elf_file *elf, uint64_t file_offset)
{
	VEC_FOR(segment, elf->segments) {
		uint64_t into = file_offset - segment->p_offset;
		const struct function *function;

		if (into >= segment->p_filesz)
			continue;
		function = function_covering(elf, segment->p_vaddr + into);
		return function ? name_at(elf, function->name_offset) : NULL;
	}
	return NULL;
}
