# Bash completion for gputap. Commands and options are read from the program's --help.

# Prints the choices for the word after `previous`, or fails if that word is no option's value.
_gputap_values() {
    local command=$1 previous=$2
    case "$command $previous" in
    'demo --backend') echo cpu cuda hip ;;
    'demo --limit') echo load mma queue ;;
    'run --sources') echo cuda nvtx hip nccl mpi ;;
    'top --view') echo all alerts spans collectives lanes open ranks active log ;;
    'top --sort') echo total rate mean p99 count name ;;
    'report --by') echo role value lane sm priority stream step rank channel size ;;
    'export --format') echo chrome perfetto prometheus parquet sqlite ;;
    'control nccl-mask') echo all initial ;;
    *) return 1 ;;
    esac
}

# Sets `start` to the index of the command that `gputap run` is given, if that has begun.
_gputap_find_traced() {
    for ((start = 2; start < COMP_CWORD; start++)); do
        case ${COMP_WORDS[start]} in
        --) ((++start)) && return ;;
        -o | --sources | --kernels) ((++start)) ;;
        -*) ;;
        *) return ;;
        esac
    done
    return 1
}

# Where it offers nothing, the shell offers files.
_gputap() {
    local program=${1/#\~\//$HOME/} current=$2 previous=$3 command=${COMP_WORDS[1]} words='' start
    [[ $previous != = ]] || previous=${COMP_WORDS[COMP_CWORD - 2]}
    COMPREPLY=()

    if ((COMP_CWORD == 1)); then
        words="--help --version $("$program" --help 2>/dev/null | awk '/^  [a-z]/ { print $1 }')"
    elif [[ $command == run ]] && _gputap_find_traced; then
        if declare -F _command_offset >/dev/null; then
            _command_offset "$start"
        elif ((start == COMP_CWORD)); then
            mapfile -t COMPREPLY < <(compgen -c -- "$current")
        fi
        return 0
    elif words=$(_gputap_values "$command" "$previous"); then
        :
    elif [[ $current == -* ]]; then
        words="--help $("$program" "$command" --help 2>/dev/null |
            grep -oE '[[ ](--[a-z][a-z-]*|-[a-z]\b)' | cut -c2- | sort -u)"
    elif [[ $command == demo && $previous != -* ]]; then
        words='decode pipeline allreduce actors hang'
    elif [[ $command == control && $previous != -* ]] && ((COMP_CWORD > 2)); then
        words='dump pause resume rate nccl-mask'
    fi

    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}

complete -o default -o bashdefault -F _gputap gputap
