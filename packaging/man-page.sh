#!/bin/bash
# Writes the manual page from the program's own help, so that the two cannot differ.
# Usage: man-page.sh PROGRAM OUTPUT
set -euo pipefail
program=$1 output=$2
# One line for each option, with a wide space before its description.
export LC_ALL=C ARGP_HELP_FMT=rmargin=2000,opt-doc-col=100,no-dup-args-note

escape() {
	sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/^[.']/\\\\\\&&/"
}

describe() {
	echo ".SH \"${1^^}\""
	"$program" "$1" --help | grep -vE -- '--(help|usage|version)  ' | escape | sed -E \
		-e 's/^(Usage|  or): +(.*)/.PP\n\\fB\2\\fR\n.br/; t' \
		-e 's/^ {2,6}(\\-([^ ]| [^ ])*) {2,}(.*)/.TP\n\\fB\1\\fR\n\3/; t' \
		-e 's/^ ([A-Z].*):$/.SS "\1"/; t' \
		-e '/^ *$/d' -e 's/^ +//' -e 's/^/.PP\n/' | sed -z 's/\.br\n\.PP/.PP/g'
}

commands=$("$program" --help | sed -nE 's/^  ([a-z-]+)  +(.*)/\1 \2/p')
{
	cat <<-END
		.TH MSPROF-BPF 8 "" "$("$program" --version)" "System Administration"
		.nh
		.ad l
		.SH NAME
		msprof-bpf \\- find out whether an Ascend NPU is waiting for the host, and why
		.SH SYNOPSIS
		\\fBmsprof-bpf\\fR \\fICOMMAND\\fR [\\fIOPTION\\fR...]
		.SH DESCRIPTION
		Attaches to Ascend jobs that were started with no preparation, finds their steps, and says
		for how long the NPU had nothing to do and what held the host up. Start with:
		.PP
		.RS
		sudo msprof\\-bpf record \\-p PID \\-\\-active 1
		.RE
		.PP
		Results go to standard output, progress and warnings to standard error.
		Defaults are in parentheses. Every command takes \\fB\\-\\-help\\fR.
	END
	escape <<<"$commands" | sed -E 's/^([^ ]+) /.TP\n.B \1\n/'
	while read -r command _; do
		describe "$command"
	done <<<"$commands"
	cat <<-END
		.SH "EXIT STATUS"
		0 when done, 1 on failure, 2 on wrong usage.
		.SH "SEE ALSO"
		The full manual is installed in \\fIshare/doc/msprof\\-bpf\\fR.
	END
} >"$output.partial"
mv "$output.partial" "$output"
