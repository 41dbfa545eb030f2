# shellcheck shell=bash
# Bash completion for msprof-bpf. It reads the program's help, so it knows every option.

# Usage: _msprof_bpf_values HELP OPTION  Prints the words that the option takes, or FILE or PID.
# Fails if it takes no value.
_msprof_bpf_values() {
	local line value
	line=$(grep -m 1 -E -- "^ {2,6}(-[^ ]+, )*$2[=,]" <<<"$1") || return 1
	[[ $line =~ ^\ +(-[^ ]+,\ )*--[a-z0-9-]+=([^ ]+)\ +(.*) ]] || return 1
	value=${BASH_REMATCH[2]} line=${BASH_REMATCH[3]}
	case $value in
	PID*) echo PID ;;
	PATH* | FILE* | DIR* | CMD*) echo FILE ;;
	*\|* | [a-z]*) echo "${value//[|,]/ }" ;;
	# A description that begins "a, b or c" lists the values.
	*) [[ ! $line =~ ^(([a-z]+,\ )+[a-z]+)\ or\ ([a-z]+) ]] ||
		echo "${BASH_REMATCH[1]//,/} ${BASH_REMATCH[3]}" ;;
	esac
}

_msprof_bpf() {
	local program=$1 word=$2 option=$3 help words=FILE pids
	COMPREPLY=()
	# Bash splits --option=value into three words.
	if [[ ${COMP_WORDS[COMP_CWORD]} == = ]]; then
		word='' option=${COMP_WORDS[COMP_CWORD - 1]}
	elif [[ $option == = ]]; then
		option=${COMP_WORDS[COMP_CWORD - 2]}
	fi
	if ((COMP_CWORD == 1)); then
		words="--help --version $("$program" --help | sed -nE 's/^  ([a-z-]+)  .*/\1/p')"
	elif [[ " ${COMP_WORDS[*]:0:COMP_CWORD} " != *" -- "* ]]; then
		help=$(LC_ALL=C ARGP_HELP_FMT=rmargin=2000 "$program" "${COMP_WORDS[1]}" --help 2>&-)
		if [[ $option =~ ^--?[a-z0-9-]+$ ]] && words=$(_msprof_bpf_values "$help" "$option"); then
			:
		elif [[ $word == -* ]]; then
			words=$(grep -oE '^ {2,6}(-[^ ]+, )*-[^ ]+' <<<"$help" | grep -oE -- '--[a-z0-9_-]+')
		else
			words=FILE
		fi
	fi
	case $words in
	FILE)
		compopt -o default 2>&-
		return 0
		;;
	PID)
		pids=(/proc/[0-9]*)
		words=${pids[*]#/proc/}
		;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -F _msprof_bpf msprof-bpf
