# Bash completion for mpigrind. It reads the options and their values from --help.
_mpigrind() {
    local commands="report merge export diff status control gdb doctor" word=${COMP_WORDS[COMP_CWORD]} option="" help
    if [[ $COMP_CWORD -gt 1 && " $commands " == *" ${COMP_WORDS[1]} "* ]]; then
        help=$("${COMP_WORDS[0]}" "${COMP_WORDS[1]}" --help 2>/dev/null)
    else
        help=$("${COMP_WORDS[0]}" --help 2>/dev/null)
    fi

    # Bash makes three words of --option=value.
    if [[ $word == = ]]; then
        option=${COMP_WORDS[COMP_CWORD - 1]} word=""
    elif [[ ${COMP_WORDS[COMP_CWORD - 1]} == = ]]; then
        option=${COMP_WORDS[COMP_CWORD - 2]}
    fi

    local choices=""
    if [[ -n $option ]]; then
        choices=$(grep -oE -m1 -e "$option=[a-z]+(\|[a-z]+)+" <<<"$help" | cut -d= -f2 | tr '|' ' ')
    elif [[ $word == -* ]]; then
        choices=$(grep -E '^ +-' <<<"$help" | sed -E 's/^ +(-., )?(--[A-Za-z0-9-]+=?)?.*/\2/' | sort -u)
    elif [[ $COMP_CWORD -eq 1 ]]; then
        choices=$commands
    fi
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
    [[ ${COMPREPLY[0]:-} != *= ]] || compopt -o nospace 2>/dev/null
}
complete -o default -F _mpigrind mpigrind
