#include "analysis/export/html/parcel.h"

#include <errno.h>
#include <stdlib.h>

/* Higher levels take several times as long for a few percent. */
#define COMPRESSION_LEVEL 4

static int deflate_into_memory(struct parcel *parcel, int flush)
{
	uint8_t buffer[16384];

	do {
		parcel->stream.next_out = buffer;
		parcel->stream.avail_out = sizeof(buffer);
		deflate(&parcel->stream, flush);
		fwrite(buffer, 1, sizeof(buffer) - parcel->stream.avail_out, parcel->deflated);
	} while (!parcel->stream.avail_out);
	return ferror(parcel->deflated) ? -ENOMEM : 0;
}

/* A long recording's summary is too large to hold as text. */
static ssize_t take_text(void *context, const char *text, size_t size)
{
	struct parcel *parcel = context;

	parcel->stream.next_in = (Bytef *)text;
	parcel->stream.avail_in = size;
	return deflate_into_memory(parcel, Z_NO_FLUSH) ? 0 : (ssize_t)size;
}

int parcel_open(struct parcel *parcel)
{
	*parcel = (struct parcel){ 0 };
	parcel->deflated = open_memstream(&parcel->bytes, &parcel->size);
	if (!parcel->deflated)
		return -ENOMEM;
	if (deflateInit(&parcel->stream, COMPRESSION_LEVEL) == Z_OK)
		parcel->json.file =
			fopencookie(parcel, "w", (cookie_io_functions_t){ .write = take_text });
	return parcel->json.file ? 0 : parcel_close(parcel, -ENOMEM, NULL, NULL);
}

static void write_base64(const uint8_t *bytes, size_t size, FILE *out)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t at = 0; at < size; at += 3) {
		size_t taken = MIN(3, size - at);
		uint32_t group = 0;

		for (size_t i = 0; i < taken; i++)
			group |= (uint32_t)bytes[at + i] << (16 - 8 * i);
		for (size_t i = 0; i < 4; i++)
			putc_unlocked(i <= taken ? digits[group >> (18 - 6 * i) & 63] : '=', out);
	}
}

int parcel_close(struct parcel *parcel, int err, const char *id, FILE *out)
{
	if (parcel->json.file) {
		fclose(parcel->json.file);
		err = err ?: deflate_into_memory(parcel, Z_FINISH);
	}
	deflateEnd(&parcel->stream);
	if (fclose(parcel->deflated) && !err)
		err = -ENOMEM;
	if (!err) {
		fprintf(out, "<script type=\"application/octet-stream\" id=\"%s\">", id);
		write_base64((const uint8_t *)parcel->bytes, parcel->size, out);
		fputs("</script>\n", out);
	}
	free(parcel->bytes);
	return err;
}
