/** Each script asks the program itself, so it never goes out of date. No candidate is ever evaluated by the shell. */
export const completionScripts = {
  bash: (program: string): string => `_${program}() {
  local words line
  read -ra words <<< "\${COMP_LINE:0:COMP_POINT}"
  [[ \${COMP_LINE:COMP_POINT-1:1} == ' ' ]] && words+=('')
  COMPREPLY=()
  while IFS=$'\\t' read -r line _; do
    case $line in
      :0) ;;
      :*) compopt +o default 2> /dev/null ;;
      *) COMPREPLY+=("\${line#--*=}") ;;
    esac
  done < <(${program} __complete "\${words[@]:1}" 2> /dev/null)
}
complete -o default -F _${program} ${program}`,

  zsh: (program: string): string => `#compdef ${program}
_${program}() {
  local -a lines
  lines=("\${(@f)$(${program} __complete "\${(@)words[2,CURRENT]}" 2> /dev/null)}")
  if [[ $lines[-1] == :0 ]]; then _files; return; fi
  lines=("\${(@)lines[1,-2]/$'\\t'/:}")
  _describe ${program} lines
}
compdef _${program} ${program}`,

  fish: (program: string): string => `function __${program}_complete
  set -l current (commandline -ct)
  set -l lines (${program} __complete (commandline -opc)[2..] "$current" 2> /dev/null)
  if test "$lines[-1]" = :0
    __fish_complete_path "$current"
  else
    string match -v -- ':*' $lines
  end
end
complete -c ${program} -f -a '(__${program}_complete)'`,
};
