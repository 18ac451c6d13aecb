agentpipe-config(5)

# NAME

agentpipe-config - the settings files of agentpipe

# DESCRIPTION

A config file is a JSON object. Its keys are the long flags of *agent-run*(1)
with underscores. A switch is *true* or *false*, a repeatable flag is a list,
and *~/* at the start of a path is the home folder. An unknown key or a bad value
is exit 3. So is a flag that describes one run, such as *--cwd*, *--session* or
*--scratch*; _share/agentpipe/schemas/config.json_ lists the keys.

```
{
  "model": "compat/qwen3",
  "base_url": "http://127.0.0.1:8080/v1",
  "timeout": "30m",
  "trusted_workspaces": ["~/src/mine"]
}
```

# PRECEDENCE

The first of these to give a setting wins. Lists that can only tighten, such as
*hide*, are added up instead.

. a flag
. an *options* event in the stream, for the model and the effort
. the profile that *--profile* names
. the environment
. the file named by *--config*
. _.agent/config.json_, in the workspace or above it, up to the repository's root
. _$XDG_CONFIG_HOME/agentpipe/config.json_, by default in _~/.config_

*system_prompt* and *system_prompt_file* are one setting, and so are the two forms
of *append_system_prompt*. *agent-exec status* shows where each value came from.

# PROFILES

A profile is a named agent, chosen by *--profile* _NAME_. It may hold any key but
*profiles* and *trusted_workspaces*; what it leaves out comes from the rest of the
config. If several files have a profile of that name, each applies, in the order
above. A name that none has is exit 3.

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

# PROVIDERS AND PRICES

Three keys have no flag, and count only in a trusted file. *providers* adds or
overrides providers: their API, base URL, key and headers. *prices* gives a
model's price, context window and efforts. See _doc/providers.md_, and the schema
in _share/agentpipe/schemas/providers.json_. *bridges* adds or changes the
adapters of *agent-bridge*(1), which takes nothing else from a config.

# TRUST

Anyone can put a file in a repository, so a checkout's _.agent/config.json_ may
only lower limits, tighten rights and set *no_deltas*. Anything else in it is
ignored with a warning. The same holds for its profiles.

- It cannot choose the model or the effort. It cannot lower *idle_timeout* or
  *context_window*, since the retries and compactions would raise the bill. It can
  lower *max_output_tokens* only if you have set that.
- What it lists under *hide* is hidden from the model, but not from a check.
- *agent-exec review* ignores the whole file.

The file counts in full when *--config* names it, or when the checkout is in or below
a folder that the user's own file lists under *trusted_workspaces*.

# SEE ALSO

*agent-run*(1), *agent-exec*(1), *agentpipe*(7), and the schema in _share/agentpipe/schemas/config.json_
