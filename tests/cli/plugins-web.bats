#!/usr/bin/env bats
# web_fetch and web_search, against a server of our own on loopback.
# shellcheck disable=SC2016,SC2128 # backquotes are Markdown; $TEXT is the first result
load helpers
load tools

setup() {
	common_setup
	WEB=$T/web
	mkdir "$WEB"
	python3 -S "$ROOT/tests/web_server.py" "$WEB" 3>&- &
	# shellcheck disable=SC2034 # teardown ends it
	BYSTANDER=$!
	eventually test -e "$WEB/port"
	WEB_PORT=$(<"$WEB/port")
	SITE=http://127.0.0.1:$WEB_PORT
	RULES='{"allow":["127.0.0.1"],"deny":[]}'
	echo '<p>hello' >"$WEB/page"
}

# get URL [MEMBERS]: prints a call under $RULES.
get() { call web_fetch "{\"url\":$(quote "$1")${2:+,$2}},\"rules\":$RULES"; }
fetch() { answer --plugin web_fetch "$@"; }
search() { answer --plugin web_search --env "SEARXNG_URL=$1" < <(call web_search "${2:-{\"query\":\"x\"\}}"); }

@test "a page comes back as text, in each tier" {
	cat >"$WEB/doc" <<-'END'
		<!DOCTYPE html><html><head><title>The  title</title><style>p {color: red}</style>
		<script>if (a<b) document.write("<p>no</p>")</script></head>
		<body><nav><a href="#top">Top</a> <a href="/"><img src=x></a></nav><!-- no -->
		<h2>Caf&eacute; &amp; <b>t</b>ea &#x2603;</h2><p hidden>no<p>One
		   two<br>three <a href="../b c?x=1&amp;y">link</a>, <code>a&lt;b</code>.
		<ul><li>first<ol start=3><li>inner<li>more</ol><li><img alt="a cat"></ul>
		<pre><code>if (x)
		    <span>y</span>;</code></pre>
		<table><tr><th>A<th>B<tr><td>1<td>2</table>
	END
	reads() {
		fetch < <(get "$SITE/a/doc" && get "$SITE/page" '"raw":true')
		equal "$TEXT" "$(
			cat <<-END
				The title

				Top

				## Café & tea ☃

				One two
				three [link]($SITE/b%20c?x=1&y), \`a<b\`.

				- first
				  3. inner
				  4. more
				- [image: a cat]

				\`\`\`
				if (x)
				    y;
				\`\`\`

				A | B
				1 | 2
			END
		)"
		equal "${TEXT[1]}" '<p>hello'
	}
	in_each_tier reads
}

@test "each encoding gives the same text" {
	printf '<p>café €' >"$WEB/plain"
	printf '\xef\xbb\xbf<p>café €\r\n' >"$WEB/marked"
	printf '<p>caf\xe9 \x80' >"$WEB/western"
	printf '<meta charset="windows-1252"><p>caf\xe9 \x80' >"$WEB/declared"
	printf '<p>café €' | iconv -f utf-8 -t utf-16 >"$WEB/wide"
	fetch < <(for page in plain marked 'plain?gzip=1' 'western?type=text/html;charset=ISO-8859-1' \
		declared 'wide?type=text/html;charset=utf-16' 'plain?type=text/html;charset=nonsense'; do
		get "$SITE/$page"
	done)
	equal "$(printf '%s\n' "${TEXT[@]}" | uniq -c | xargs)" '7 café €'
}

@test "other text is left alone, an image is shown, and the rest is refused" {
	printf '\x89PNG\r\n\x1a\n\0\0\0\rIHDR' >"$WEB/png"
	printf 'a\0b' >"$WEB/binary"
	fetch < <(for page in 'page?type=application/json' 'png?type=image/png' \
		'binary?type=application/zip' 'page?status=404' empty; do get "$SITE/$page"; done)
	equal "${VERDICT[*]}" 'ok ok error error ok'
	equal "${TEXT[0]}" '<p>hello'
	equal "$(jq -r '.[0].media_type' <<<"${TEXT[1]}")" image/png
	contains "${TEXT[2]}" 'but application/zip'
	contains "${TEXT[3]}" $'HTTP status 404\nhello'
	contains "${TEXT[4]}" 'has no text'
}

@test "size, time, depth and redirects are bounded" {
	head -c 20000000 /dev/zero | tr '\0' x >"$WEB/large"
	printf '<div>x%.0s' {1..5000} >"$WEB/deep"
	{ echo '<p' && seq -f 'a%.0f' 400000; } >"$WEB/slow"
	fetch < <(get "$SITE/page?then=repeat&type=text/plain"
		get "$SITE/large?gzip=1&type=text/plain"
		get "$SITE/page?then=hang" '"timeout":0.3'
		get "$SITE/deep"
		get "$SITE/loop?to=self"
		get "$SITE/slow" '"timeout":2')
	equal "${VERDICT[*]}" 'ok ok error ok error error'
	contains "${TEXT[5]}" 'takes too long to parse'
	contains "${TEXT[0]: -100}" 'only the first 5 MiB'
	contains "${TEXT[1]: -100}" 'only the first 5 MiB'
	contains "${TEXT[2]}" 'timed out'
	contains "${TEXT[3]}" 'nests too deeply'
	contains "${TEXT[4]}" 'more than 10 redirects'
	equal "$(grep -c loop "$WEB/requests")" 11
}

@test "the rules hold at each redirect, and only http is followed" {
	echo secret >"$T/file"
	fetch < <(get "$SITE/a/b?to=../page"
		get "$SITE/?to=http://localhost:$WEB_PORT/refused"
		get "$SITE/?to=file://$T/file"
		get "file://$T/file"
		RULES='{"named":["127.0.0.1"],"deny":["localhost"]}' get "$SITE/?to=//LOCALHOST.:$WEB_PORT/refused")
	equal "${VERDICT[*]}" 'ok error error error error'
	equal "${TEXT[0]}" $'hello\n'"[redirected to $SITE/page]"
	contains "${TEXT[1]}" 'needs --allow web_fetch:localhost'
	contains "${TEXT[2]}" 'not an http or https URL'
	contains "${TEXT[3]}" 'not an http or https URL'
	contains "${TEXT[4]}" 'a deny rule covers localhost'
	refute grep '^/refused' "$WEB/requests"
}

@test "the address is judged too, and a proxy is no way round" {
	local by_name=http://localhost:$WEB_PORT
	fetch --env "http_proxy=$SITE" < <(RULES=null get "$SITE/refused"
		RULES=null get "$by_name/refused"
		RULES='{"allow":["localhost"],"deny":["127.0.0.0/8","::1"]}' get "$by_name/refused"
		RULES='{"allow":["127.0.0.1"],"deny":[]}' get "$SITE/page")
	equal "${VERDICT[*]}" 'error error error ok'
	contains "${TEXT[0]}" 'not public; it needs --allow web_fetch:127.0.0.1'
	contains "${TEXT[1]}" 'not public; it needs --allow web_fetch:localhost'
	contains "${TEXT[2]}" 'a deny rule covers its address'
	equal "$(<"$WEB/requests")" /page
}

@test "a run's rules reach the plugin, and the model cannot write its own" {
	local flags
	serve "$(calls web_fetch "{\"url\":\"$SITE/page\",\"rules\":$RULES}")" "$(says fine)"
	run -0 agent --plugin web_fetch --permission full
	contains "$(events tool_result .content)" 'no argument'
	for flags in '' '--allow web_fetch' '--permission full'; do
		serve "$(calls web_fetch "{\"url\":\"$SITE/page\"}")" "$(says fine)"
		# shellcheck disable=SC2086
		run -0 agent --plugin web_fetch $flags --allow "web_fetch:127.0.0.1:$WEB_PORT"
		equal "$(events tool_result .content)" hello
	done
}

@test "web_search asks the user's server, and lists what it found" {
	printf %s '{"results": [{"title": "A\nB", "url": "https://a.example/", "content": "first"},
		{"title": "no URL"}, {"url": "https://b.example/"}, {"url": "https://c.example/"}]}' >"$WEB/search"
	search "$SITE" '{"query":"a&b é","count":2}'
	equal "$TEXT" $'A B\nhttps://a.example/\nfirst\n\nhttps://b.example/'
	search "$SITE/searx/"
	search "$SITE/search?language=de"
	equal "$(xargs <"$WEB/requests")" \
		'/search?format=json&q=a%26b%20%C3%A9 /searx/search?format=json&q=x /search?language=de&format=json&q=x'
}

@test "web_search says what the user must change" {
	answer --plugin web_search < <(call web_search '{"query":"x"}')
	contains "${VERDICT[*]} $TEXT" 'error no search server is set'
	search "$SITE?status=403"
	contains "$TEXT" 'add json to search.formats'
	search "$SITE"
	contains "$TEXT" "not SearXNG's JSON"
	echo '{"results": [], "unresponsive_engines": [["one", "timeout"]]}' >"$WEB/search"
	search "$SITE"
	equal "${VERDICT[*]} $TEXT" 'error no results, and the engine one failed: timeout'
	echo '{"results": []}' >"$WEB/search"
	search "$SITE"
	equal "${VERDICT[*]} $TEXT" 'ok [no results]'
}
