#!/usr/bin/env bats
# Edits lose nothing: not another writer's work, nor a file's metadata or encoding.
load helpers

# event TOOL ARGUMENTS: a tool_call, whose arguments are a jq expression.
event() { jq -cn --arg name "$1" "{type: \"tool_call\", id: \"c\", name: \$name, arguments: ($2)}"; }
reads() { event read_file "{path: \"$1\"}"; }
writes() { event write_file "{path: \"$1\", content: \"$2\"}"; }
edits() { event edit_file "{path: \"$1\", old: \"$2\", new: \"$3\"}"; }
shell() { event run_command "{command: \"$1\"}"; }
statuses() { events tool_result .status | xargs; }
holds() { diff <(od -c "$1") <(printf %b "$2" | od -c); }

# rewrites BEFORE CONTENT AFTER
rewrites() {
	printf %b "$1" >file
	run -0 agent-tools < <(writes file "$2")
	holds file "$3"
}

# set_acl PATH access|default: user 4321 may read and write, and the owning group may not.
set_acl() {
	python3 -c 'import os, struct, sys
entries = (1, 7, -1), (2, 6, 4321), (4, 0, -1), (16, 6, -1), (32, 0, -1)
os.setxattr(sys.argv[1], "system.posix_acl_" + sys.argv[2],
	struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries))' "$@" ||
		skip 'the file system has no ACLs'
}

metadata() {
	stat -c '%a %u %g' "$1"
	python3 -c 'import os, sys
print({name: os.getxattr(sys.argv[1], name) for name in sorted(os.listxattr(sys.argv[1]))})' "$1"
}

@test "runs that edit one file at once lose no edit, across tiers and through links" {
	local tiers=(namespaces landlock landlock) paths=(file link here/file) pids=() i
	seq -f '<%g>' 0 119 >file
	ln -s file link
	ln -s . here
	for i in 0 1 2; do
		jq -cn --arg path "${paths[i]}" "range($i; 120; 3) | {type: \"tool_call\", id: \"c\",
			name: \"edit_file\", arguments: {\$path, old: \"<\(.)>\", new: \"[\(.)]\"}}" |
			AGENT_SANDBOX_TIER=${tiers[i]} agent-tools >"$T/$i.jsonl" 3>&- &
		pids+=($!)
	done
	wait "${pids[@]}"
	diff file <(seq -f '[%g]' 0 119)
	equal "$(cat "$T"/?.jsonl | grep -c '"status":"ok"')" 120
	equal "$(echo .[!.]* *)" '.[!.]* file here link'
}

@test "a lock that is never released fails the edit, and not the run" {
	echo old >file
	run -0 flock -o file agent-tools < <(edits file old new && reads file)
	equal "$(statuses)" 'error ok'
	contains "$output" 'locked by another process'
	holds file 'old\n'
}

@test "write_file refuses a file that has changed since it was read, until it is read again" {
	echo one >file
	ln -s file link
	run -0 agent-tools < <(reads link && shell 'echo two >>file' && writes ./file lost &&
		shell 'grep -q two file' && reads file && writes file three)
	equal "$(statuses)" 'ok ok error ok ok ok'
	contains "$output" 'read it again'
	holds file three
}

@test "the model's own edits, a touch and a removal are no such change" {
	echo one | tee file >unread
	run -0 agent-tools < <(reads file && edits file one two && writes file three &&
		shell 'touch file; chmod +x file' && writes file four && shell 'rm file' &&
		writes file five && writes unread six)
	equal "$(statuses)" 'ok ok ok ok ok ok ok ok'
}

@test "an edit does not hide another's change from a later rewrite, in a small file or a large" {
	for lines in 1 1000000; do
		{ echo one && seq "$lines"; } >file
		run -0 agent-tools < <(reads file && shell 'echo theirs >>file' && edits file one two &&
			writes file lost)
		equal "$(statuses)" 'ok ok ok error'
	done
}

@test "a later run of the session knows what the model has read" {
	echo one | tee changed >same
	serve "$(calls read_file '{"path":"changed"}' read_file '{"path":"same"}')" "$(says read)" \
		"$(calls write_file '{"path":"changed","content":"x"}' write_file '{"path":"same","content":"x"}')" \
		"$(says written)"
	run -0 agent --session s
	echo theirs >>changed
	run -0 agent --session s
	equal "$(statuses)" 'error ok'
	holds changed 'one\ntheirs\n'
}

@test "no hash of a file with a masked secret reaches the stream" {
	echo DB_PASSWORD=made-up-password-1234 >.env
	run -0 agent-tools < <(reads .env)
	equal "$(events tool_result '.seen[]')" withheld
}

@test "a change keeps the ACL, attributes and owner, and takes no default ACL" {
	for AGENT_SANDBOX_TIER in namespaces landlock; do
		export AGENT_SANDBOX_TIER
		mkdir "$T/work/$AGENT_SANDBOX_TIER"
		cd "$T/work/$AGENT_SANDBOX_TIER"
		echo old | tee listed >plain
		chmod 640 plain
		python3 -c 'import os; os.setxattr("listed", "user.note", b"a\0b")'
		set_acl listed access
		set_acl . default
		((EUID != 0)) || chown 1234:1235 listed plain
		before=$(metadata listed && metadata plain)
		run -0 agent-tools < <(edits listed old new && writes plain new)
		equal "$(statuses)" 'ok ok'
		equal "$(metadata listed && metadata plain)" "$before"
	done
}

@test "a file whose owner cannot be given to a new file is written in place" {
	((EUID == 0)) || skip 'only root can make a file of another user'
	echo old >file
	chown 1234:1235 file
	before=$(metadata file)
	run -0 setpriv --bounding-set=-chown agent-tools --sandbox none < <(edits file old new)
	holds file 'new\n'
	equal "$(metadata file)" "$before"
}

@test "a rewrite keeps line endings and the byte order mark" {
	rewrites 'a\r\nb' 'x\ny\r\n\nz' 'x\r\ny\r\n\r\nz'
	rewrites 'a\nb\n' 'x\ny\r\n' 'x\ny\r\n'
	rewrites 'a\r\nb\nc\r\nd\n' 'a\nnew\nb\nd\nend\n' 'a\r\nnew\nb\nd\nend\n'
	rewrites 'a\nb\r\nc\n' 'b\nc\n' 'b\r\nc\n'
	rewrites '\xef\xbb\xbfa\r\n' 'b\n' '\xef\xbb\xbfb\r\n'
	rewrites '\xef\xbb\xbfa' '\ufeffb' '\xef\xbb\xbfb'
	rewrites '\xef\xbb\xbfa\r\n' '' ''
	rewrites '\0\r\n' 'a\n' 'a\n'
}

@test "a rewrite may not put U+FFFD in the place of bytes that are not UTF-8" {
	rewrites 'na\xefve 1' 'na\ufffdve 2' 'na\xefve 1'
	contains "$output" 'use edit_file'
	rewrites 'na\xefve' 'plain' 'plain'
	rewrites '\xef\xbf\xbd 1' '\ufffd 2' '\xef\xbf\xbd 2'
}
