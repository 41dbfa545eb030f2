#include "user/process/maps.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/sysmacros.h>

#include "analysis/support/text.h"
#include "user/process/job_file.h"
#include "user/process/proc_files.h"

static void cut_suffix(char *text, const char *suffix)
{
	size_t length = strlen(text), cut = strlen(suffix);

	if (length >= cut && strcmp(text + length - cut, suffix) == 0)
		text[length - cut] = '\0';
}

/* Reads a number and steps over the separator after it. */
static uint64_t take_number(char **cursor, int base)
{
	uint64_t number = strtoull(*cursor, cursor, base);

	if (**cursor)
		++*cursor;
	return number;
}

static bool is_shared_memory(const char *path)
{
	/* A POSIX semaphore is a mapping too, but its waits have wakers. */
	return (text_starts_with(path, "/dev/shm/") && !text_starts_with(path, "/dev/shm/sem.")) ||
	       text_starts_with(path, "/memfd:") || text_starts_with(path, "/SYSV") ||
	       strcmp(path, "/dev/zero") == 0;
}

/* A line is "start-end rwxp offset major:minor inode path". The path stays inside `line`. */
static bool parse_line(char *line, enum maps_kind kind, struct mapping *out)
{
	const size_t permissions_size = strlen("rwxp ");
	unsigned major_number;

	out->start = take_number(&line, 16);
	out->end = take_number(&line, 16);
	if (strnlen(line, permissions_size) < permissions_size ||
	    (kind == MAPS_CODE && line[2] != 'x') ||
	    (kind == MAPS_HEAP && (line[1] != 'w' || line[3] != 'p')) ||
	    (kind == MAPS_SHARED_MEMORY && (line[1] != 'w' || line[3] != 's')))
		return false;
	line += permissions_size;
	out->file_offset = take_number(&line, 16);
	major_number = take_number(&line, 16);
	out->device = makedev(major_number, take_number(&line, 16));
	out->inode = take_number(&line, 10);
	out->path = line + strspn(line, " ");
	cut_suffix(out->path, "\n");
	cut_suffix(out->path, " (deleted)");
	if (kind == MAPS_HEAP)
		return !*out->path || strcmp(out->path, "[heap]") == 0;
	return kind == MAPS_SHARED_MEMORY ? is_shared_memory(out->path) : out->path[0] == '/';
}

static int read_lines(FILE *file, enum maps_kind kind, struct maps *maps)
{
	size_t capacity = 0;
	char *line = NULL;
	int err = 0;

	while (!err && getline(&line, &capacity, file) > 0) {
		const struct mapping *last = VEC_LAST(maps->mappings);
		struct mapping mapping;

		/* The kernel may repeat a range that changes between two reads. */
		if (!parse_line(line, kind, &mapping) || (last && mapping.start < last->end))
			continue;
		mapping.path = strdup(mapping.path);
		if (!mapping.path || VEC_PUSH(maps->mappings, mapping)) {
			free(mapping.path);
			err = -ENOMEM;
		}
	}
	if (!err && ferror(file))
		err = -errno;
	free(line);
	return err;
}

int maps_read(pid_t pid, struct maps *out)
{
	return maps_read_kind(pid, MAPS_CODE, out);
}

int maps_read_kind(pid_t pid, enum maps_kind kind, struct maps *out)
{
	FILE *file;
	int err;

	*out = (struct maps){ .pid = pid, .thread = process_proc_id(pid) };
	file = job_file_open_proc(pid, out->thread, "maps");
	if (!file)
		return errno == ENOENT ? -ESRCH : -errno;
	err = read_lines(file, kind, out);
	fclose(file);
	if (err)
		maps_free(out);
	return err;
}

void maps_free(struct maps *maps)
{
	VEC_FOR(mapping, maps->mappings)
		free(mapping->path);
	VEC_FREE(maps->mappings);
}

const struct mapping *maps_at(const struct maps *maps, uint64_t address)
{
	size_t before = VEC_COUNT_UNTIL(maps->mappings, start, address);
	const struct mapping *mapping = before ? &maps->mappings.items[before - 1] : NULL;

	return mapping && address < mapping->end ? mapping : NULL;
}

bool mapping_is(const struct mapping *mapping, const char *library)
{
	const char *name = strchr(library, '/') ? mapping->path : basename(mapping->path);
	size_t length = strlen(library);

	if (strncmp(name, library, length) != 0)
		return false;
	return !name[length] || (name[length] == '-' && strstr(library, ".cpython")) ||
	       (name[length] == '.' && isdigit((unsigned char)name[length + 1]));
}

bool maps_have(const struct maps *maps, const char *library)
{
	VEC_FOR(mapping, maps->mappings) {
		if (mapping_is(mapping, library))
			return true;
	}
	return false;
}

void mapping_path(const struct maps *maps, const struct mapping *mapping,
		  char out[MAPPING_PATH_SIZE])
{
	snprintf(out, MAPPING_PATH_SIZE, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, maps->thread,
		 mapping->start, mapping->end);
}
