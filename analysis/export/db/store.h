/* Fills a new SQLite database as fast as SQLite allows. The first error sticks. */
#pragma once

#include "analysis/support/base.h"

struct table {
	const char *name;
	const char *columns; /* as in CREATE TABLE */
};

struct cell {
	enum {
		CELL_NULL,
		CELL_INTEGER,
		CELL_REAL,
		CELL_TEXT
	} type;
	union {
		int64_t integer;
		double real;
		const char *text;
	};
};

#define NO_CELL ((struct cell){ .type = CELL_NULL })
#define INTEGER(value) ((struct cell){ CELL_INTEGER, .integer = (int64_t)(value) })
#define REAL(value) ((struct cell){ CELL_REAL, .real = (value) })
/* NULL gives NULL. */
#define TEXT(value) ((struct cell){ CELL_TEXT, .text = (value) })

struct store;

/* Creates the tables, which must outlive the store. The caller keeps `fd`. NULL: out of memory. */
struct store *store_new(int fd, const struct table *tables, size_t count);
void store_run(struct store *store, const char *sql);
/* `table` is an index. The cells must match its columns. */
#define STORE_ROW(store, table, ...) store_row(store, table, (const struct cell[]){ __VA_ARGS__ })
void store_row(struct store *store, size_t table, const struct cell *cells);
/* Writes the rest and frees the store. Returns 0 or -errno. */
int store_finish(struct store *store);
