# Loaded by the tests of providers, after helpers.

KEY=sk-not-a-real-key-0123456789

# serve_as PROVIDER/NAME REPLY...: as serve, for a model of that provider.
serve_as() {
	local model=$1
	shift
	serve "$@"
	export AGENT_MODEL=$model AGENT_API_KEY=$KEY
}

# header N NAME: a header of the Nth request.
header() { sed -n "$1p" "$T/server/requests" | jq -r --arg name "$2" '.headers[$name]'; }
path_of() { sed -n "$1p" "$T/server/requests" | jq -r .path; }

# configure JSON: makes it the user's config.
configure() {
	mkdir -p "$HOME/.config/agentpipe"
	printf '%s\n' "$1" >"$HOME/.config/agentpipe/config.json"
}

make_picture() { printf '\211PNG\r\n\032\n0123456789' >dot.png; }

# A history as another server might have left it, with all that a native API would refuse.
foreign_history() {
	cat <<-'END'
		{"type":"message","role":"assistant","content":"Ready."}
		{"type":"message","role":"user","content":"begin"}
		{"type":"message","role":"assistant","content":" \n","provider_state":{"provider":"kimi","message":{"reasoning_content":"private"}}}
		{"type":"tool_call","id":"functions.glob:0","name":"glob","arguments":{"pattern":"*"}}
		{"type":"tool_call","id":"b","name":"no.such tool","arguments":{}}
		{"type":"tool_result","id":"functions.glob:0","status":"ok","content":""}
		{"type":"tool_result","id":"b","status":"error","content":"no such tool"}
		{"type":"message","role":"assistant","content":""}
		{"type":"message","role":"user","content":[{"type":"text","text":""}]}
		{"type":"message","role":"user","content":"go on"}
		{"type":"message","role":"assistant","content":"Once more."}
		{"type":"tool_call","id":"functions.glob:0","name":"glob","arguments":{"pattern":"*"}}
		{"type":"message","role":"user","content":"finish"}
	END
}
