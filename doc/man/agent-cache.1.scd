agent-cache(1)

# NAME

agent-cache - measure and prune a cache of a model's replies

# SYNOPSIS

*agent-cache stats* _DIR_ [*--json*]++
*agent-cache prune* _DIR_ [*--max-size* _SIZE_] [*--older-than* _D_] [*--dry-run*] [*--json*]++
*agent-cache forget* _STREAM_|*-*

# DESCRIPTION

*agent-run --cache* _DIR_ keeps each whole reply under the hash of its request.
Tools still run, and their output is part of the next request, so a hit is never
stale. A run that fails by its replies takes them out again, so that the next one
asks anew. Any number of runs, and these commands, may use _DIR_ at once.

*stats*
	Print how many replies there are, and their size on disk. With *--json*, one
	object with *replies* and *bytes*.

*prune*
	Remove the least recently used replies until the rest take no more than
	*--max-size*, and those not used for *--older-than*. One of the two must be
	given. _SIZE_ is in bytes, or has K, M, G or T for powers of 1024. What killed
	runs left half-written goes after a day, and no other file is touched.
	*--dry-run* removes nothing. *--json* adds *removed_replies* and
	*removed_bytes* to the object of *stats*.

*forget*
	Remove the replies on which the successes in this output, journal or session
	rest. It is for an answer that turns out to be bad. *agent-validate*(1) does
	the same when it rejects one.

# FILES

_DIR/AB/KEY.reply_, one a reply. Nothing but *prune* bounds their size. Whoever can
write there chooses the model's answers and calls, so share _DIR_ only with those
you trust.

# EXIT STATUS

0; 2 for a bad flag or a missing folder; 4 if a reply cannot be removed, or
_STREAM_ has no result. See *agentpipe*(7) for the rest.

# EXAMPLES

```
agent-prompt task.txt | agent-run --cache ~/.cache/replies >run.jsonl
agent-render run.jsonl | ./lint || agent-cache forget run.jsonl
agent-cache prune ~/.cache/replies --max-size 500M --older-than 30d
```

# SEE ALSO

*agent-run*(1), *agent-budget*(1), *agentpipe*(7)
