#!/usr/bin/env bash
# install.sh name: sets the outputs by which a build of this source is cached.
# install.sh install: downloads or builds the bundle, and puts its programs on the job's PATH.
# shellcheck source=contrib/action/common.sh
. "${0%/*}/common.sh"

source=$(realpath "${0%/*}/../..")
archive=$RUNNER_TEMP/agentpipe-built.tar.gz

# The action's ref may be a branch, so the key comes from the files.
name() {
	local sum
	sum=$(cd "$source" && find GNUmakefile cmd contrib lib plugins schemas -type f -print0 |
		LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum)
	set_output key "agentpipe-$(uname -m)-${sum%% *}"
	set_output archive "$archive"
}

download() {
	# The whole line of a .sha256 file will do.
	read -r expected _ <<<"${BUNDLE_SHA256,,}"
	[[ $expected ]] || die 'bundle-url needs bundle-sha256'
	archive=$RUNNER_TEMP/agentpipe-downloaded.tar.gz
	curl --silent --show-error --fail --location --retry 3 --max-time 300 --output "$archive" --url "$BUNDLE_URL"
	[[ $(sha256 "$archive") == "$expected" ]] || die "the bundle's SHA-256 is $(sha256 "$archive"), not $expected"
}

# The job's variables, such as CC, CFLAGS and BUILD, are meant for its own project. And a warning
# that is new in the runner's compiler must not fail the job.
build() {
	local name kept=(WERROR=)
	for name in PATH HOME {http,https,no}_proxy {HTTP,HTTPS,NO}_PROXY; do
		[[ ! -v $name ]] || kept+=("$name=${!name}")
	done
	env -i "${kept[@]}" "$source/contrib/setup" bundle
	cp "$source"/build/agentpipe-*-linux-"$(uname -m)".tar.gz "$archive"
}

install() {
	local top
	if [[ $BUNDLE_URL ]]; then
		download
	elif [[ ! -e $archive ]]; then
		build
	fi
	top=$(mktemp -d "$RUNNER_TEMP/agentpipe-XXXXXX")
	tar -C "$top" --strip-components=1 --no-same-owner -xzf "$archive"
	"$top/bin/agent-exec" --version
	echo "$top/bin" >>"$GITHUB_PATH"
}

"$1"
