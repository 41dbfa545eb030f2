#include "user/process/kernel_symbols.h"

#include <stdio.h>

/* The list gives no sizes. An address this far past a symbol is in code that it leaves out. */
#define MAX_FUNCTION_BYTES (64U << 10)
#define MAX_LINE_BYTES 1024
#define READ_BYTES (16U << 10)

/* These mark the padding before each function, and would double the table. */
static bool is_padding(const char *name)
{
	return strncmp(name, "__pfx_", strlen("__pfx_")) == 0 ||
	       strncmp(name, "__cfi_", strlen("__cfi_")) == 0;
}

/* A line is "address type name", with a tab and the module after it if it has one. */
static int add_line(struct kernel_symbols *table, char *line)
{
	struct kernel_symbol symbol = { .address = strtoull(line, &line, 16),
					.name = table->names.count };
	size_t length;

	if (!symbol.address || line[0] != ' ' || !line[1] || !strchr("tTwW", line[1]) ||
	    line[2] != ' ')
		return 0;
	line += strlen(" t ");
	if (is_padding(line))
		return 0;
	length = strcspn(line, "\t\n");
	line[length++] = '\0';
	if (VEC_RESERVE(table->names, table->names.count + length))
		return -ENOMEM;
	memcpy(table->names.items + table->names.count, line, length);
	table->names.count += length;
	return VEC_PUSH(table->symbols, symbol);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct kernel_symbol *a = left, *b = right;

	return a->address != b->address ? COMPARE(a->address, b->address)
					: COMPARE(a->name, b->name);
}

int kernel_symbols_read(const char *path, struct kernel_symbols *out)
{
	char line[MAX_LINE_BYTES], buffer[READ_BYTES];
	FILE *file = fopen(path, "re");
	int err = 0;

	*out = (struct kernel_symbols){ 0 };
	if (!file)
		return -errno;
	/* By default, stdio reads procfs a kilobyte at a time. */
	setvbuf(file, buffer, _IOFBF, sizeof(buffer));
	while (!err && fgets_unlocked(line, sizeof(line), file))
		err = add_line(out, line);
	fclose(file);
	if (err)
		kernel_symbols_free(out);
	VEC_SORT(out->symbols, compare_symbols);
	return err;
}

void kernel_symbols_free(struct kernel_symbols *table)
{
	VEC_FREE(table->symbols);
	VEC_FREE(table->names);
}

const char *kernel_symbols_at(const struct kernel_symbols *table, uint64_t address)
{
	size_t before = VEC_COUNT_UNTIL(table->symbols, address, address);
	const struct kernel_symbol *symbol = before ? &table->symbols.items[before - 1] : NULL;

	if (!symbol || address - symbol->address >= MAX_FUNCTION_BYTES)
		return NULL;
	return table->names.items + symbol->name;
}
