/* The user's metadata and a job's names: whatever goes in, printable text or JSON comes out. */
#include "analysis/support/text.h"
#include "analysis/trace/metadata.h"
#include "tests/fuzz/fuzz.h"

static void check_printable(const char *text)
{
	char *again = text_printable(text, strlen(text));

	REQUIRE(strcmp(text, again) == 0);
	for (; *text; text++)
		REQUIRE((uint8_t)*text >= ' ' && *text != '\x7f');
	free(again);
}

/* Takes over `json`. An export encodes it once more, which must change nothing. */
static void check_json(char *json)
{
	char *again, *plain = metadata_plain(json);

	check_printable(json);
	check_printable(plain);
	REQUIRE(metadata_from_json(json, &again) == 0 && strcmp(json, again) == 0);
	free(again);
	free(plain);
	free(json);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *printable = text_printable((const char *)data, size);
	char *text = fuzz_text(data, size), *json;

	check_printable(printable);
	if (metadata_from_json(text, &json) == 0)
		check_json(json);
	REQUIRE(metadata_from_text(text, &json) == 0);
	check_json(json);
	text_trim_partial(text);
	free(text);
	free(printable);
	return 0;
}
