#include "analysis/export/db/open_file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct handle {
	sqlite3_file base;
	struct open_file *file;
};

static int fd_of(sqlite3_file *handle)
{
	return ((struct handle *)handle)->file->fd;
}

static int failure(sqlite3_file *handle)
{
	((struct handle *)handle)->file->err = -errno;
	return SQLITE_IOERR;
}

static int read_at(sqlite3_file *handle, void *bytes, int size, sqlite3_int64 offset)
{
	ssize_t got = pread(fd_of(handle), bytes, size, offset);

	if (got < 0)
		return failure(handle);
	memset((char *)bytes + got, 0, size - got);
	return got == size ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

static int write_at(sqlite3_file *handle, const void *bytes, int size, sqlite3_int64 offset)
{
	for (ssize_t done = 0, written; done < size; done += written) {
		written = pwrite(fd_of(handle), (const char *)bytes + done, size - done,
				 offset + done);
		if (written < 0)
			return failure(handle);
	}
	return SQLITE_OK;
}

static int truncate_to(sqlite3_file *handle, sqlite3_int64 size)
{
	return ftruncate(fd_of(handle), size) ? failure(handle) : SQLITE_OK;
}

static int measure(sqlite3_file *handle, sqlite3_int64 *size)
{
	struct stat status;

	if (fstat(fd_of(handle), &status))
		return failure(handle);
	*size = status.st_size;
	return SQLITE_OK;
}

/* Nobody else knows of the file yet, so there is nothing to lock or sync, and its owner closes. */
static int do_nothing(sqlite3_file *handle)
{
	(void)handle;
	return 0;
}

static int do_nothing_with(sqlite3_file *handle, int level)
{
	(void)level;
	return do_nothing(handle);
}

static int is_locked(sqlite3_file *handle, int *locked)
{
	*locked = 0;
	return do_nothing(handle);
}

static int control(sqlite3_file *handle, int operation, void *argument)
{
	(void)handle;
	(void)operation;
	(void)argument;
	return SQLITE_NOTFOUND;
}

static int open_handle(sqlite3_vfs *system, const char *name, sqlite3_file *handle, int flags,
		       int *granted)
{
	static const sqlite3_io_methods methods = {
		.iVersion = 1,
		.xClose = do_nothing,
		.xRead = read_at,
		.xWrite = write_at,
		.xTruncate = truncate_to,
		.xSync = do_nothing_with,
		.xFileSize = measure,
		.xLock = do_nothing_with,
		.xUnlock = do_nothing_with,
		.xCheckReservedLock = is_locked,
		.xFileControl = control,
		.xSectorSize = do_nothing,
		.xDeviceCharacteristics = do_nothing,
	};

	(void)name;
	handle->pMethods = NULL;
	if (!(flags & SQLITE_OPEN_MAIN_DB))
		return SQLITE_CANTOPEN;
	*(struct handle *)handle = (struct handle){ { &methods }, (struct open_file *)system };
	if (granted)
		*granted = flags;
	return SQLITE_OK;
}

int open_file_connect(struct open_file *file, int fd, sqlite3 **out)
{
	const sqlite3_vfs *usual = sqlite3_vfs_find(NULL);

	if (!usual)
		return SQLITE_NOMEM;
	*file = (struct open_file){ .system = *usual, .fd = fd };
	snprintf(file->name, sizeof(file->name), "descriptor %d", fd);
	file->system.zName = file->name;
	file->system.szOsFile = sizeof(struct handle);
	file->system.xOpen = open_handle;
	sqlite3_vfs_register(&file->system, 0);
	/* SQLite looks for journals beside the name, and nobody can put one into /proc. */
	return sqlite3_open_v2("/proc/export.db", out, SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX,
			       file->name);
}

void open_file_disconnect(struct open_file *file, sqlite3 *db)
{
	sqlite3_close(db);
	sqlite3_vfs_unregister(&file->system);
}
