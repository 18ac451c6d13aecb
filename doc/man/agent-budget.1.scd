agent-budget(1)

# NAME

agent-budget - show or reset what runs have spent of a shared budget

# SYNOPSIS

*agent-budget show* _FILE_ [*--json*]++
*agent-budget reset* _FILE_

# DESCRIPTION

A budget caps what many runs spend together. You write it as a JSON file with any
of these fields, and pass it as *--budget* _FILE_ to *agent-run*(1), *agent-exec*(1) or
*agent-graph*(1). The cost is in US dollars.

```
{"max_steps": 100, "max_total_tokens": 2000000, "max_cost": 5}
```

A run reads the caps when it starts, and never writes _FILE_. What has been spent is
kept in a second file, so editing _FILE_ does not reset it.

Once a cap is reached, a run that needs another request exits with 7
(BUDGET_SPENT). If the run has a journal, it can resume after you raise the cap. The
model is told to finish shortly before a cap is reached. It is not told under
*--cache*, because that notice would make later runs miss the cache.

*max_cost* needs a price for the model. *max_cost* and *max_total_tokens* need a server
that reports usage. Without those, the run exits with 2.

# COMMANDS

*show*
	Print what is spent, the caps, what is left, and how many requests are in flight.
	With *--json*, print one object with the fields *caps*, *spent*, *in_flight* and
	*is_spent*. This command writes no file.

*reset*
	Set the spending to zero. You may do this while runs are working. Their requests
	in flight then count toward the new total.

# HOW SPENDING IS COUNTED

Before a request, a run takes one step from the budget and reserves tokens. It
reserves one and a half times its estimate of the prompt, plus *--max-output-tokens*
or else 8,192. After the request, it replaces the reservation with the provider's
count.

If other runs have reserved all that is left, the run waits. If none of their
requests ends within *--idle-timeout*, it exits with 75.

So the cap on steps is exact. The caps on tokens and cost are exceeded by at most
one request, as long as each request stays within its reservation.

- A request that is answered costs a step and its usage. That includes the requests
  for summaries and those of delegates.
- A request that is refused with an HTTP error, or never sent, costs nothing.
- A request that is cut or cancelled costs a step, and its usage or an estimate.
- A retry of a request that was already charged costs only its usage.
- A request whose run gets SIGKILL costs a step and the estimate of its prompt. Its
  reservation is released at once.

# FILES

_FILE_.spent holds what has been spent. The first run creates it beside _FILE_, or
beside its target if _FILE_ is a symbolic link. It is not synced to disk, so a power
cut can lose the last few seconds of spending.

The sandbox keeps tools from writing either file. The *landlock* tier can do that
only outside the workspace, so keep the budget outside it. In that tier, any change
to the caps during a run fails the run, even a change that you make.
_share/agentpipe/schemas/budget.json_ is the schema of _FILE_.

# SHARED FILE SYSTEMS

To share a budget between machines, the file system must offer three things:

- POSIX record locks (*fcntl*(2)) that hold across all the machines. Otherwise each
  machine spends the whole budget.
- Fresh data after a lock is taken, and a flush before it is released.
- The release of a dead machine's locks. Otherwise its reservations stay, and near
  the cap other runs wait and then exit with 75.

NFS, CephFS, GPFS and Lustre are designed to offer these, but agentpipe's tests
cover only local file systems.

NFS
	Do not mount with *nolock*, *local_lock=posix* or *local_lock=all*. With NFS 4, a
	crashed machine's locks last until its lease ends. NFS 3 needs lockd and statd,
	and a crashed machine's locks last until it restarts.

Lustre
	Mount with *flock*, not *localflock*.

sshfs, synced directories, and most mounts of object stores
	These cannot hold a shared budget.

If a file system refuses locks, the run fails before its first request. If it
grants locks that hold only on one machine, agentpipe cannot detect that. To test
yours, start this command in a shared directory on one machine, and within ten
seconds on another. The second must fail.

```
python3 -c 'import fcntl, time; f = open("lock", "w")
fcntl.lockf(f, fcntl.LOCK_EX | fcntl.LOCK_NB); time.sleep(10)'
```

Each request takes the lock twice. Each time, it writes 256 bytes, and reads 256
bytes for each request of the largest number that have been in flight at once.

# EXIT STATUS

*0*
	The command succeeded, even if the budget is spent.

*2*
	A flag or the file is wrong.

*75*
	_FILE_.spent stayed locked for a minute.

*agentpipe*(7) has the other codes.

# EXAMPLES

Spend at most five dollars each night:

```
echo '{"max_cost": 5}' >~/budget.json
agent-budget reset ~/budget.json
parallel 'agent-prompt {} | agent-run --budget ~/budget.json |
	agent-render -o {.}.md' ::: tasks/*.txt
agent-budget show ~/budget.json
```

# SEE ALSO

*agent-run*(1), *agent-cache*(1), *agent-batch*(1), *agentpipe*(7)
