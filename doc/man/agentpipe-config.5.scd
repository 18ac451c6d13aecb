agentpipe-config(5)

# NAME

agentpipe-config - the settings files of agentpipe

# DESCRIPTION

A config file is a JSON object. Its keys are the long flags of *agent-run*(1), with
underscores in place of hyphens. A switch is *true* or *false*, and a repeatable
flag is a list. *~/* at the start of a path is the home directory.

```
{
  "model": "compat/qwen3",
  "base_url": "http://127.0.0.1:8080/v1",
  "timeout": "30m",
  "trusted_workspaces": ["~/src/mine"]
}
```

An unknown key or a bad value is exit 3. So is a flag that describes a single run,
such as *--cwd*, *--session* or *--scratch*. _share/agentpipe/schemas/config.json_
lists all the keys.

Some keys have no flag. *profiles*, *providers*, *prices* and *trusted_workspaces*
are described below. *bridges* adds or changes the adapters of *agent-bridge*(1),
which takes nothing else from a config.

# PRECEDENCE

A setting comes from the first of these that gives it. Lists that can only restrict
a run, such as *hide*, are combined instead.

. a flag
. an *options* event in the stream, for the model and the effort
. the profile that *--profile* names
. the environment
. the file that *--config* names
. _.agent/config.json_, in the workspace or above it, up to the repository's root
. _$XDG_CONFIG_HOME/agentpipe/config.json_, by default in _~/.config_

*system_prompt* and *system_prompt_file* are one setting, and so are the two forms
of *append_system_prompt*. *agent-exec status* shows where each value came from.

# TRUST

Anyone can put a file in a repository. So a checkout's _.agent/config.json_,
including its profiles, may only lower limits, restrict rights and set *no_deltas*.
Anything else in it is ignored with a warning. In particular:

- It cannot choose the model or the effort, or set *providers*, *prices* or
  *bridges*.
- It cannot lower *idle_timeout* or *context_window*, because the retries and
  compactions would raise your bill. It can lower *max_output_tokens* only if you
  have set that.
- What it lists under *hide* is hidden from the model, but not from a check.
- *agent-exec review* ignores the whole file.

The file is trusted in full when *--config* names it, or when the checkout is in or
below a directory that your own config lists under *trusted_workspaces*.

# PROFILES

A profile is a named group of settings, which *--profile* _NAME_ chooses. It may
hold any key but *profiles* and *trusted_workspaces*. What it leaves out comes from
the rest of the config. If several files have a profile of that name, all of them
apply, in the order of precedence. If no file has it, the run exits with 3.

```
{
  "profiles": {
    "auditor": {
      "system_prompt": "You audit C code for memory errors.",
      "model": "anthropic/claude-sonnet-4-5",
      "sandbox": "readonly",
      "max_cost": 2
    },
    "writer": {"append_system_prompt_file": "~/style.md", "no_tools": true}
  }
}
```

# PROVIDERS

Each entry of *providers* adds a provider, or overrides a preset of
*agentpipe-providers*(7) field by field. *null* removes a field.

```
{
  "providers": {
    "anthropic": {"key_command": "pass show anthropic"},
    "bedrock": {"region": "eu-west-1"},
    "gateway": {
      "api": "anthropic",
      "base_url": "https://llm.example.com/v1",
      "key_variable": "GATEWAY_TOKEN",
      "key_header": "Authorization",
      "headers": {"X-Team": "build"},
      "models": {"gpt-*": {"api": "responses"}}
    }
  }
}
```

*api*
	One of *chat* (the default), *responses*, *anthropic*, *gemini* and
	*vertex-anthropic*.

*models*
	An object whose keys are globs for a model's name, and whose values override
	the other fields. Every entry that matches applies, in order.

*base_url*
	The server's URL, up to the API's version. A query is kept, and *{region}*,
	*{project}* and *{resource}* are filled in.

*region*, *project*, *resource*
	The values for those placeholders. They override the environment.

*base_url_variable*, *base_url_suffix*
	A variable that gives the URL if you configured no *base_url*, and a path to
	add to that URL.

*key_variable*, *key_optional*
	The variable that holds the key, or a list of variables to try in order.
	Setting it makes a key required, unless *key_optional* is true.

*token_variable*
	The same for a bearer token, which is tried after the key.

*credential_variables*
	Other variables to mask and to keep from tools, in a run that uses this
	provider.

*key_command*, *key_command_timeout*
	A shell command that prints the key, and how long it may take (default 30s).

*key_header*
	The header for the key, if it is not the API's usual one. *Authorization*
	sends the key as a bearer token.

*headers*
	Headers to add to each request. They replace ours of the same name.

*body*
	A JSON merge patch for each request. It adds fields, and *null* removes one.

*efforts*
	The levels that *--effort* may name.

*states_cost*
	True if each reply states its cost, so that *--max-cost* needs no price.

The following fields apply only to the *chat* API.
_share/agentpipe/schemas/providers.json_ also describes a few fields that only the
presets need.

*cap_field*
	The request field that caps a reply: *max_tokens* (the default) or
	*max_completion_tokens*.

*lacks*
	A list of features that the server does not have:

	- *tool_choice*: tools are left out of a request when none may be called.
	- *json_schema*: *json_object* is sent instead.
	- *stream_options*: that field is left out.
	- *user_after_tool*: a short assistant message is put between a tool's
	  result and a user message.
	- *long_call_ids*: call ids are given nine characters.

*reasoning_required*
	True to add *reasoning_content* to assistant messages that have none.

*think_tags*
	A leading *<think>* block is treated as reasoning, unless this is false.

*cache_mark_prefix*
	Models whose names start with this text get *cache_control* marks.

# PRICES

Each entry of *prices* describes one model. Prices are in US dollars for a million
tokens.

```
{
  "prices": {
    "gateway/large": {"input": 3, "output": 15, "cache_read": 0.3},
    "ollama/qwen3": {"input": 0, "output": 0, "context_window": 32768}
  }
}
```

*input*, *output*
	Together, these replace the whole built-in price.

*cache_read*, *cache_write*
	The prices of cached tokens. They default to *input*.

*long*
	Another price, for requests whose prompt has more tokens than its *above*
	field.

*next*
	Another price, which applies from the day in its *from* field.

*tiers*
	The factor by which each service tier multiplies the price. The defaults are 0.5
	for *flex*, 2 for *priority* and *fast*, and 6 for *ultrafast*.

*context_window*
	The default for *--context-window*.

*efforts*
	The levels of effort that the model takes, or *[]* for none.

*thinking_budget*
	True if the model takes a number of tokens in place of a level of effort.

# SEE ALSO

*agent-run*(1), *agent-exec*(1), *agentpipe-providers*(7), *agentpipe*(7)
