agent-budget(1)

# NAME

agent-budget - show or reset what runs have spent of a shared budget

# SYNOPSIS

*agent-budget show* _FILE_ [*--json*]++
*agent-budget reset* _FILE_

# DESCRIPTION

*agent-run --budget* _FILE_ holds all the runs that name _FILE_ to one set of
caps. You write the file, with any of these keys:

```
{"max_steps": 100, "max_total_tokens": 2000000, "max_cost": 5}
```

A run reserves before each request and settles after it. Once a cap is reached,
a run that needs another request ends with exit 7. The cap on steps is exact.
Those on tokens and cost, in US dollars, can be passed by the last request. A run
that is killed is charged its step and its prompt, and blocks nobody.

A run reads the caps when it starts. Writing _FILE_ again does not reset what is
spent.

*show*
	Print what is spent, the caps, what is left, and how many requests are in
	flight. With *--json*, one object with *caps*, *spent*, *in_flight* and
	*is_spent*. It writes no file.

*reset*
	Set what is spent to nothing. Runs may be under way; their requests in flight
	count toward the new start.

# FILES

_FILE_.spent, beside the file that _FILE_ leads to, has what is spent. The first
run makes it. Its file system must give POSIX record locks that hold among all the
machines that use it.

# EXIT STATUS

0, also when the budget is spent; 2 for a bad flag or file; 75 if _FILE_.spent
stays locked for a minute. See *agentpipe*(7) for the rest.

# EXAMPLES

Five dollars a night:

```
echo '{"max_cost": 5}' >budget.json
agent-budget reset budget.json
parallel 'agent-prompt {} | agent-run --budget budget.json |
	agent-render -o {.}.md' ::: tasks/*.txt
agent-budget show budget.json
```

# SEE ALSO

*agent-run*(1), *agent-cache*(1), *agentpipe*(7)
