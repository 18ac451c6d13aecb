# Usage: PROGRAM --help | awk -v shell=bash|zsh|fish -f generate.awk
# Writes a program's completions. --help is printed from the option tables, so the two agree.

# For single quotes, in any of the three shells.
function quoted(text) {
	gsub(/\\/, "", text)
	gsub(/'/, "'\"'\"'", text)
	return "'" text "'"
}

# What completes a value, by its name in --help: "directory", "file", "words" or "nothing".
function kind_of(name) {
	if (name ~ /^[-a-z0-9|]+$/)
		return "words"
	if (name == "DIR")
		return "directory"
	return name ~ /FILE|PATH|STREAM|SCHEMA/ ? "file" : "nothing"
}

function words_of(name) {
	gsub(/\|/, " ", name)
	return name
}

function write_bash(    i, names, flags, reply) {
	reply["directory"] = "_filedir -d"
	reply["file"] = "_filedir"
	reply["nothing"] = ":"
	print "_" program "() {"
	print "\tlocal cur prev words cword split"
	print "\t_init_completion -s || return"
	print "\tcase $prev in"
	for (i = 1; i <= count; i++) {
		names = "--" flag[i] (letter[i] ? "|-" letter[i] : "")
		flags = flags " --" flag[i]
		reply["words"] = "COMPREPLY=($(compgen -W " quoted(words_of(value[i])) " -- \"$cur\"))"
		if (value[i] != "")
			print "\t" names ") " reply[kind_of(value[i])] "; return ;;"
	}
	print "\tesac"
	print "\tif [[ $cur == -* ]]; then"
	print "\t\tCOMPREPLY=($(compgen -W " quoted(flags) " -- \"$cur\"))"
	print "\telif ((cword == 1)); then"
	print "\t\tCOMPREPLY=($(compgen -W " quoted(verbs) " -- \"$cur\"))"
	print "\tfi"
	print "\t[[ $cur == -* || ${#COMPREPLY[@]} != 0 ]] || _filedir"
	print "} && complete -F _" program " " program
}

function write_zsh(    i, action, text, tail) {
	action["directory"] = "_files -/"
	action["file"] = "_files"
	action["nothing"] = " "
	print "#compdef " program
	print "_arguments -S \\"
	for (i = 1; i <= count; i++) {
		text = help[i]
		gsub(/\[/, "(", text)
		gsub(/\]/, ")", text)
		action["words"] = "(" words_of(value[i]) ")"
		tail = "[" text "]" (value[i] == "" ? "" : ":" value[i] ":" action[kind_of(value[i])])
		print "\t" quoted("*--" flag[i] (value[i] == "" ? "" : "=") tail) " \\"
		if (letter[i])
			print "\t" quoted("*-" letter[i] (value[i] == "" ? "" : "+") tail) " \\"
	}
	if (verbs)
		print "\t" quoted("1:command:(" verbs ")") " \\"
	print "\t'*:file:_files'"
}

function write_fish(    i, how) {
	how["directory"] = " -x -a '(__fish_complete_directories)'"
	how["file"] = " -r -F"
	how["nothing"] = " -x"
	if (verbs)
		print "complete -c " program " -n __fish_use_subcommand -f -a " quoted(verbs)
	for (i = 1; i <= count; i++) {
		how["words"] = " -x -a " quoted(words_of(value[i]))
		print "complete -c " program " -l " flag[i] (letter[i] ? " -s " letter[i] : "") \
			(value[i] == "" ? "" : how[kind_of(value[i])]) " -d " quoted(help[i])
	}
}

function add_flag(name, text) {
	flag[++count] = name
	help[count] = text
}

# In the usage lines, a word in lower case is a subcommand.
/^Usage: / { program = $2 }
/^(Usage:|      ) agent-/ {
	for (i = 2; i <= NF; i++)
		if ($i ~ /^[a-z][a-z|]*$/)
			verbs = verbs (verbs ? " " : "") words_of($i)
	next
}

/^  -/ {
	parts = split(substr($0, 3), column, /  +/)
	short = column[1] ~ /^-., / ? substr(column[1], 2, 1) : ""
	split(substr(column[1], short ? 7 : 3), head, " ")
	add_flag(head[1], parts > 1 ? column[2] : "")
	value[count] = head[2]
	letter[count] = short
}

# The help of a long flag is on a line of its own.
/^    / && count && help[count] == "" {
	sub(/^ +/, "")
	help[count] = $0
}

END {
	if (!program)
		exit 1
	add_flag("help", "show the options")
	add_flag("version", "show the version")
	if (shell == "bash")
		write_bash()
	else if (shell == "zsh")
		write_zsh()
	else
		write_fish()
}
