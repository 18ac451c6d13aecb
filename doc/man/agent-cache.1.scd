agent-cache(1)

# NAME

agent-cache - measure and prune a cache of a model's replies

# SYNOPSIS

*agent-cache stats* _DIR_ [*--json*]++
*agent-cache prune* _DIR_ [*--max-size* _SIZE_] [*--older-than* _D_] [*--dry-run*] [*--json*]++
*agent-cache forget* _STREAM_|*-*

# DESCRIPTION

With *--cache* _DIR_, *agent-run*(1), *agent-exec*(1) and *agent-graph*(1) store each
reply of the model, and reuse it when they would send the same request again. This
works with every provider. *agent-cache* manages that directory. Any number of runs
and of these commands may use it at the same time.

# COMMANDS

*stats*
	Print the number of replies and their size on disk. With *--json*, print one
	object with the fields *replies* and *bytes*.

*prune*
	Remove the replies that have not been used for *--older-than*, and then the least
	recently used until the rest fit in *--max-size*. Give at least one of the two
	flags. _SIZE_ is in bytes, or ends in K, M, G or T for powers of 1024.

	Half-written files of killed runs are removed once they are a day old. No other
	file is touched. *--dry-run* removes nothing. *--json* prints the object of *stats*,
	with *removed_replies* and *removed_bytes* added.

*forget*
	Remove the replies that led to the successful results in _STREAM_, which is the
	output of a run, a journal or a session. Use it when an answer turns out to be
	bad. *agent-validate*(1) does the same when it rejects an answer.

# WHEN A REPLY IS REUSED

The key of a reply is a hash of the provider, the URL and every byte of the
request's body. The body has the model, its settings, the tools and the
conversation so far. Headers, and the password and query of the base URL, are not
part of the key.

Tools and checks always run, and their output is part of the next request. So when
a file has changed, the run uses the cache up to the step that reads the file, and
asks the model from there on. A run that finds every reply in the cache needs no
API key.

agentpipe puts no date, host name, absolute path or random name in a request, so a
cache works across checkouts and days. If a command prints such a thing, as *date*,
*pwd* or a test runner's timings do, every later request misses. If the provider
points a model's name at a newer model, the old replies are still used.

Summaries for compaction, the turns of *--duplex* and the replies of delegates are
cached too. A provider's refusal of a request is not cached. So a request that was
refused for an image, or as too long, is sent again, unless *--context-window*
compacts the conversation first.

A cached reply counts toward *--max-steps*, but not toward a budget or a limit on
tokens or cost. Its *usage* event has counts of zero, and the fields *source* and
*saved*. The *result* has the totals as *reused* and *saved*.

# WHICH REPLIES ARE KEPT

A reply is cached only if it is complete, and only after its tool calls have
finished. So a command that gets the run killed is not served again. If a reply was
cut at the output cap, only that fact is cached.

When a run or turn ends, its outcome decides what happens to all the replies that
it used, including those that it found in the cache and those of its delegates:

It succeeded
	The replies stay.

The replies caused the failure
	The replies are removed, so that the next run asks the model again. This covers
	giving up, a failed check or schema, a loop, a refusal, *--max-steps* and
	*--timeout*.

A server's error outlasted the retries
	The replies stay, except the last one, which may have caused the error.

It failed for another reason
	The replies stay, so that the next run reaches the same point at no cost. This
	covers a lost connection, a spent quota or budget, a rejected key, a limit on
	tokens or cost, and a signal.

# FILES

Each reply is a file _DIR/AB/KEY.reply_, in the format of
_share/agentpipe/schemas/cache-entry.json_. Only *prune* limits their total size.

An entry is written by rename and has a checksum, so the cache needs no locks. A
damaged entry is a miss. Runs that miss the same request at the same moment each
send it. A cache that cannot be written is still read, with a warning.

A shared file system must offer exclusive creation, and an atomic rename within a
directory. If one machine has a stale view of it, that costs only a miss.

# SECURITY

Entries hold what the model said about your files, so only you can read them. If
_DIR_ is setgid or group-writable, its group gets access too, within the umask.

Whoever can write to _DIR_ chooses the model's answers and tool calls, within the
rights of the run. Share a cache only with people whom you trust.

If tools can write to the workspace, keep the cache outside it, because the
*landlock* tier cannot protect it there. Git and ripgrep skip a cache in the
workspace, but *find* does not.

# EXIT STATUS

*0*
	The command succeeded.

*2*
	A flag is wrong, or _DIR_ does not exist.

*4*
	A reply cannot be removed, or _STREAM_ has no result.

*agentpipe*(7) has the other codes.

# EXAMPLES

```
agent-prompt task.txt | agent-run --cache ~/.cache/replies >run.jsonl
agent-render run.jsonl | ./lint || agent-cache forget run.jsonl
agent-cache prune ~/.cache/replies --max-size 500M --older-than 30d
```

# SEE ALSO

*agent-run*(1), *agent-budget*(1), *agentpipe-replay*(7), *agentpipe*(7)
