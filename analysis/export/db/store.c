#include "analysis/export/db/store.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/export/db/open_file.h"

/* One statement for many rows halves the time; old releases allow 999 values in one. */
#define BATCH_CELLS 960

struct batch {
	sqlite3_stmt *one_row, *many_rows;
	size_t columns, capacity, used; /* in cells */
	struct cell cells[BATCH_CELLS];
};

struct store {
	struct open_file file;
	sqlite3 *db;
	int status;
	size_t count;
	struct batch batches[];
};

static void check(struct store *store, int status)
{
	if (!store->status && status != SQLITE_DONE)
		store->status = status;
}

void store_run(struct store *store, const char *sql)
{
	if (!store->status)
		check(store, sql ? sqlite3_exec(store->db, sql, NULL, NULL, NULL) : SQLITE_NOMEM);
}

static sqlite3_stmt *prepare_insert(struct store *store, const char *table, size_t columns,
				    size_t cells)
{
	sqlite3_str *text = sqlite3_str_new(store->db);
	sqlite3_stmt *statement = NULL;
	char *sql;

	/* Without OR FAIL, each statement would keep a journal so that it could be undone. */
	sqlite3_str_appendf(text, "INSERT OR FAIL INTO %s VALUES (?", table);
	for (size_t i = 1; i < cells; i++)
		sqlite3_str_appendall(text, i % columns ? ",?" : "),(?");
	sqlite3_str_appendall(text, ")");
	sql = sqlite3_str_finish(text);
	check(store, sql ? sqlite3_prepare_v2(store->db, sql, -1, &statement, NULL) : SQLITE_NOMEM);
	sqlite3_free(sql);
	return statement;
}

static void create_table(struct store *store, const struct table *table, struct batch *batch)
{
	char *sql = sqlite3_mprintf("CREATE TABLE %s (%s)", table->name, table->columns);

	store_run(store, sql);
	sqlite3_free(sql);
	batch->columns = 1;
	for (const char *at = table->columns; *at; at++)
		batch->columns += *at == ',';
	batch->capacity = BATCH_CELLS - BATCH_CELLS % batch->columns;
	batch->one_row = prepare_insert(store, table->name, batch->columns, batch->columns);
	batch->many_rows = prepare_insert(store, table->name, batch->columns, batch->capacity);
}

struct store *store_new(int fd, const struct table *tables, size_t count)
{
	struct store *store = calloc(1, sizeof(*store) + count * sizeof(*store->batches));

	if (!store)
		return NULL;
	store->count = count;
	check(store, open_file_connect(&store->file, fd, &store->db));
	/* A database that fails is thrown away, so it needs no journal. */
	store_run(store, "PRAGMA page_size = 16384; PRAGMA journal_mode = OFF;"
			 "PRAGMA temp_store = MEMORY; BEGIN");
	for (size_t i = 0; !store->status && i < count; i++)
		create_table(store, &tables[i], &store->batches[i]);
	return store;
}

static int bind(sqlite3_stmt *statement, int position, const struct cell *cell)
{
	switch (cell->type) {
	case CELL_INTEGER:
		return sqlite3_bind_int64(statement, position, cell->integer);
	case CELL_REAL:
		return sqlite3_bind_double(statement, position, cell->real);
	case CELL_TEXT:
		return sqlite3_bind_text(statement, position, cell->text, -1, SQLITE_STATIC);
	default:
		return sqlite3_bind_null(statement, position);
	}
}

static void insert(struct store *store, sqlite3_stmt *statement, const struct cell *cells,
		   size_t count)
{
	for (size_t i = 0; !store->status && i < count; i++)
		check(store, bind(statement, (int)i + 1, &cells[i]));
	if (!store->status)
		check(store, sqlite3_step(statement));
	sqlite3_reset(statement);
}

static void flush(struct store *store, struct batch *batch)
{
	if (batch->used && batch->used == batch->capacity) {
		insert(store, batch->many_rows, batch->cells, batch->used);
	} else {
		for (size_t i = 0; i < batch->used; i += batch->columns)
			insert(store, batch->one_row, batch->cells + i, batch->columns);
	}
	batch->used = 0;
}

void store_row(struct store *store, size_t table, const struct cell *cells)
{
	struct batch *batch = &store->batches[table];
	bool has_text = false;

	for (size_t i = 0; i < batch->columns; i++) {
		batch->cells[batch->used++] = cells[i];
		has_text |= cells[i].type == CELL_TEXT;
	}
	/* A text holds only during this call. */
	if (has_text || batch->used == batch->capacity)
		flush(store, batch);
}

int store_finish(struct store *store)
{
	int err = 0;

	for (struct batch *batch = store->batches; batch < store->batches + store->count; batch++) {
		flush(store, batch);
		sqlite3_finalize(batch->one_row);
		sqlite3_finalize(batch->many_rows);
	}
	store_run(store, "COMMIT");
	open_file_disconnect(&store->file, store->db);
	if (store->status)
		err = store->status == SQLITE_NOMEM ? -ENOMEM : store->file.err ?: -EIO;
	free(store);
	return err;
}
