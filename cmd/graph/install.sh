# shellcheck shell=bash disable=SC2154
# Turns the files below $top from one side of the merge that is staged in $merge into the other:
# $from and $to are old and new, or new and old. It runs in the workspace's sandbox.
#
# Each file is replaced by a rename, so wherever this is killed, it can be run again in either
# direction. A file that is neither old nor new is someone's work, and stays.
draft=.agent-graph-draft

# As git sees it, to which a folder is no file.
is_same() {
	if [[ -L $1 || -L $2 ]]; then
		[[ -L $1 && -L $2 && $(readlink "$1") == "$(readlink "$2")" ]]
	elif [[ -f $1 && -f $2 ]]; then
		if [[ -x $1 ]]; then [[ -x $2 ]]; else [[ ! -x $2 ]]; fi && cmp -s "$1" "$2"
	else
		[[ ! -f $1 && ! -f $2 ]]
	fi
}

cd "$top" || exit
for side in old new; do
	mkdir "$TMPDIR/$side" && tar -C "$TMPDIR/$side" -xpf "$merge/$side.tar" || exit
done
mapfile -d '' paths <"$merge/paths" || exit
gone=() put=()
for path in "${paths[@]/#/./}"; do
	[[ ! -e ${path%/*}/$draft && ! -L ${path%/*}/$draft ]] || rm -f "${path%/*}/$draft"
	wanted=$TMPDIR/$to/$path
	if is_same "$path" "$wanted"; then
		continue
	elif ! is_same "$path" "$TMPDIR/$from/$path"; then
		[[ $to == old ]] && continue
		printf '%s was changed meanwhile\n' "${path#./}"
		exit 1
	elif [[ -f $wanted || -L $wanted ]]; then
		put+=("$path")
	else
		gone+=("$path")
	fi
done

# Removals come first, since a folder may take a file's place, or a file a folder's.
for path in "${gone[@]}"; do
	rm -f "$path" || exit
	rmdir -p "${path%/*}" 2>/dev/null
done
for path in "${put[@]}"; do
	[[ -d ${path%/*} ]] || mkdir -p "${path%/*}" || exit
	cp -PT --preserve=mode "$TMPDIR/$to/$path" "${path%/*}/$draft" || exit
	[[ -L $path ]] || [[ ! -d $path ]] || rmdir "$path"
	mv -fT "${path%/*}/$draft" "$path" || exit
done

# The log is about to say that this is so.
for path in "${put[@]}"; do
	[[ -L $path ]] || printf '%s\0' "$path"
	printf '%s\0' "${path%/*}"
done | sort -zu | xargs -0r sync
