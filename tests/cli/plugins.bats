#!/usr/bin/env bats
# From a stranger's source to a loaded plugin: the tutorial, the first ABI, and archives.
# shellcheck disable=SC2016,SC2128,SC2154 # commands expand inside the sandbox; bats sets $stderr
load helpers
load tools

setup_file() {
	local source=$BATS_TEST_DIRNAME/../plugins/abi1
	mkdir "$BATS_FILE_TMPDIR/abi1"
	cp "$source/plugin.json" "$BATS_FILE_TMPDIR/abi1"
	cc -shared -fPIC -o "$BATS_FILE_TMPDIR/abi1/abi1.so" "$source/abi1.c"
	tar -C "$BATS_FILE_TMPDIR" -czf "$BATS_FILE_TMPDIR/abi1.tgz" abi1
}

OLD=$BATS_FILE_TMPDIR/abi1
STORE=.cache/agentpipe/archives

loads() { answer --plugin "$@" < <(call old_echo '{}') && equal "$TEXT" 'old_echo{}'; }
# tutorial N: the Nth block of the man page's example.
tutorial() { awk -v n="$1" '/^```$/ { fences++; next } fences == 2 * n - 1' "$ROOT/doc/man/agentpipe-plugins.7.scd"; }

# pack FILE PYTHON: makes an archive of the plugin, to which the statements add.
pack() {
	python3 -S - "$1" "$OLD" <<-END
		import io, sys, tarfile, zipfile
		path, plugin = sys.argv[1:]
		is_zip = path.endswith(".zip")
		out = zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) if is_zip else tarfile.open(path, "w")
		def add(name, data=b"", **members):
		    entry = zipfile.ZipInfo(name) if is_zip else tarfile.TarInfo(name)
		    for key, value in (members if is_zip else {"size": len(data)} | members).items():
		        setattr(entry, key, value)
		    out.writestr(entry, data, zipfile.ZIP_DEFLATED, 1) if is_zip else out.addfile(entry, io.BytesIO(data))
		for name in "plugin.json", "abi1.so":
		    add(name, open(f"{plugin}/{name}", "rb").read())
		$2
		out.close()
	END
}

@test "the tutorial's plugin builds against an installed tree, and loads from a directory, a tar and a zip" {
	[[ $BUILD == "$ROOT/build" ]] || skip 'the sanitized build is not for installing'
	make -s -C "$ROOT" -o all install DESTDIR="$T/stage" PREFIX=/opt/agent
	mv "$T/stage/opt/agent" "$T/prefix"
	export PATH=$T/prefix/bin:/usr/bin:/bin PKG_CONFIG_PATH=$T/prefix/share/pkgconfig
	mkdir words
	tutorial 1 >words/plugin.json
	tutorial 2 >words/words.c
	diff -r words "$ROOT/contrib/examples/plugin"
	(($(cat words/* | wc -l) <= 30))
	contains "$(<"$ROOT/doc/extending.md")" "$(tutorial 3)"
	(cd words && eval "$(tutorial 3)")
	tar czf words.tar.gz words
	zip -qr words.zip words
	cp -r words "$(pkg-config --variable=plugindir agentpipe)"
	printf ' one two\nthree' >text
	local plugin
	for plugin in ./words words.tar.gz words.zip words; do
		answer --plugin "$plugin" < <(call count_words '{"path":"text"}' && call count_words '{"path":"no"}')
		equal "${VERDICT[*]} ${TEXT[*]}" 'ok error 3 words cannot read it: No such file or directory'
	done
}

@test "a plugin built against ABI 1 still works" {
	answer --plugin "$OLD" < <(call old_echo '{"a":1},"rules":{"deny":[]}' && call old_failure '{}')
	equal "${VERDICT[*]} ${TEXT[*]}" 'ok error old_echo{"a":1} old_failure{}'
	equal "$(events file_read .path | xargs)" 'old old'
}

@test "archives load as people pack them" {
	tar -C "$OLD" -cf flat.tar .
	tar -C "$OLD/.." -cJf folder.tar.xz ./abi1
	mkdir -p mac/__MACOSX
	cp -r "$OLD" mac/plüg\ in
	touch mac/.DS_Store mac/__MACOSX/._x
	(cd mac && zip -qr ../mac.zip .)
	tar -C mac --format=pax -cf pax.tar .
	pack twice.tar 'add("x"); add("x", b"later")'
	local archive
	for archive in flat.tar folder.tar.xz mac.zip pax.tar twice.tar; do
		LC_ALL=C loads "$archive"
	done
	loads <(cat flat.tar)
	equal "$(find "$HOME/$STORE" -mindepth 1 -maxdepth 1 | wc -l)" 5
}

@test "an archive is unpacked once, whatever its name and however many runs want it" {
	local copy pids=() pid i
	copy=$HOME/$STORE/$(sha256sum <"$OLD.tgz" | cut -c1-64)
	mkdir -p "$HOME/$STORE/partial/left by a killed run"
	for i in {1..8}; do
		LD_DEBUG=files agent-tools --plugin "$OLD.tgz" < <(call old_echo '{}') >"out$i" 2>"log$i" 3>&- &
		pids+=($!)
	done
	for pid in "${pids[@]}"; do wait "$pid"; done
	equal "$(events tool_result .status <(cat out?) | uniq -c | xargs)" '8 ok'
	equal "$(find "$HOME/$STORE" -mindepth 1 | sort | xargs)" "$copy $copy/abi1 $copy/abi1/abi1.so $copy/abi1/plugin.json"
	grep -q libarchive log?

	cp "$OLD.tgz" renamed.bin
	LD_DEBUG=files agent-tools --list --plugin renamed.bin >/dev/null 2>log
	refute grep libarchive log
}

@test "escaping paths, links, excessive size and damage are refused, and leave nothing" {
	bad() {
		[[ -z $3 ]] || pack "$T/$1" "$3"
		refused 2 "$2" --plugin "$T/$1"
		contains "$stderr" "$1"
		equal "$(find "$HOME" "$TMPDIR" . -mindepth 1)" ''
	}
	local kind
	for kind in tar zip; do
		bad "up.$kind" 'leads out' 'add("a/../../../escaped")'
		bad "absolute.$kind" 'leads out' "add('$PWD/escaped')"
		bad "deep.$kind" '32 levels' 'add("a/" * 40 + "x")'
		bad "many.$kind" '10000 entries' 'for i in range(10000): add(str(i))'
	done
	bad windows.zip 'leads out' 'add("..\\escaped")'
	bad link.tar 'is a link' 'add("l", type=tarfile.SYMTYPE, linkname="abi1.so")'
	bad hard.tar 'is a link' 'add("l", type=tarfile.LNKTYPE, linkname="abi1.so")'
	bad fifo.tar 'special file' 'add("l", type=tarfile.FIFOTYPE)'
	bad link.zip 'is a link' 'add("l", b"abi1.so", external_attr=0o120777 << 16)'
	truncate -s 300M "$T/hollow"
	tar -C "$T" -Scf "$T/sparse.tar" hollow
	bad sparse.tar 'more than 256 MiB'
	bad hollow '64 MiB'
	bad sum.zip 'more than 256 MiB' 'for i in range(3): add(str(i), bytes(90 << 20))'
	head -c 1000 "$OLD.tgz" >"$T/cut.tgz"
	bad cut.tgz 'whole tar or zip'
	echo text >"$T/text.zip"
	bad text.zip 'whole tar or zip'
	zip -qjP secret "$T/locked.zip" "$OLD"/*
	bad locked.zip 'whole tar or zip'

	pack "$T/clash.tar" 'add("abi1.so/x")'
	refused 2 'cannot make abi1.so/x' --plugin "$T/clash.tar"
	is_empty "$HOME/$STORE"
}

@test "no tool can write the unpacked copy, and a cache that tools can write is not used" {
	guarded() {
		cp "$OLD.tgz" old.tgz
		own
		loads old.tgz
		local library
		library=$(echo "$HOME/$STORE"/*/abi1/abi1.so)
		fails "echo x >>$library || mv $library $library.old" --plugin old.tgz
		cmp "$library" "$OLD/abi1.so"

		rm -r "$HOME/.cache"
		XDG_CACHE_HOME=$PWD/cache loads old.tgz
		loads old.tgz --writable "$HOME"
		HOME='' loads old.tgz
		equal "$(find "$HOME" "$TMPDIR" . -mindepth 1)" ./old.tgz
	}
	widely guarded
}
