#include "analysis/report/wrap.h"

#include <string.h>

#define LINE_WIDTH 100

void print_wrapped(FILE *out, const char *first, int indent, const char *text)
{
	int column = fprintf(out, "%-*s", indent, first);

	while (*text) {
		int length = (int)strcspn(text, " ");

		if (column > indent && column + 1 + length > LINE_WIDTH)
			column = fprintf(out, "\n%*s", indent, "") - 1;
		column += fprintf(out, "%s%.*s", column > indent ? " " : "", length, text);
		text += length + strspn(text + length, " ");
	}
	fputc('\n', out);
}
