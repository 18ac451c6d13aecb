agentpipe-config(5)

# NAME

agentpipe-config - the settings files of agentpipe

# DESCRIPTION

A config file is a JSON object. Its keys are the long flags of *agent-run*(1)
with underscores. A switch is *true* or *false*, a repeatable flag is a list,
and *~/* at the start of a path is the home folder. An unknown key or a bad value
is exit 3.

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
. the environment
. the file named by *--config*
. _.agent/config.json_, in the workspace or above it, up to the repository's root
. _$XDG_CONFIG_HOME/agentpipe/config.json_, by default in _~/.config_

# TRUST

Anyone can put a file in a repository, so a checkout's _.agent/config.json_ may
only name another model of the user's provider, set the effort and
*no_deltas*, lower limits, and tighten rights. Anything else in it is ignored
with a warning.

It counts in full when *--config* names it, or when the checkout is in or below
a folder that the user's own file lists under *trusted_workspaces*.

# SEE ALSO

*agent-run*(1), *agentpipe*(7), and the schema in _share/agentpipe/schemas/config.json_
