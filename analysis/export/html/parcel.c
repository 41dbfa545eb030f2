#include "analysis/export/html/parcel.h"

#include <errno.h>
#include <stdlib.h>
#include <zlib.h>

/* Higher levels take several times as long for a few percent. */
#define COMPRESSION_LEVEL 4

int parcel_open(struct parcel *parcel)
{
	*parcel = (struct parcel){ 0 };
	parcel->json.file = open_memstream(&parcel->bytes, &parcel->size);
	return parcel->json.file ? 0 : -ENOMEM;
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

static int write_element(const struct parcel *parcel, const char *id, FILE *out)
{
	uLongf size = compressBound(parcel->size);
	uint8_t *deflated = malloc(size);

	if (!deflated || compress2(deflated, &size, (const Bytef *)parcel->bytes, parcel->size,
				   COMPRESSION_LEVEL) != Z_OK) {
		free(deflated);
		return -ENOMEM;
	}
	fprintf(out, "<script type=\"application/octet-stream\" id=\"%s\">", id);
	write_base64(deflated, size, out);
	fputs("</script>\n", out);
	free(deflated);
	return 0;
}

int parcel_close(struct parcel *parcel, int err, const char *id, FILE *out)
{
	bool failed = ferror(parcel->json.file);

	if ((fclose(parcel->json.file) || failed) && !err)
		err = -ENOMEM;
	if (!err)
		err = write_element(parcel, id, out);
	free(parcel->bytes);
	return err;
}
