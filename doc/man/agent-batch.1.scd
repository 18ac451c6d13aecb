agent-batch(1)

# NAME

agent-batch - run a directory of tasks through GNU parallel or Slurm

# SYNOPSIS

*agent-batch* [_OPTION_]... *parallel* _BATCH_ [_PARALLEL-OPTION_]...++
*agent-batch* [_OPTION_]... *slurm* _BATCH_ [_SBATCH-OPTION_]...++
*agent-batch* [_OPTION_]... *task* _BATCH_ _NAME_++
*agent-batch status* _BATCH_

# DESCRIPTION

Each file in _BATCH/tasks_ is the task of one *agent-run*(1), which works on a
private copy of the workspace. agentpipe has no scheduler and no daemon, so GNU
parallel or Slurm decides where and when a task runs. *agent-batch* is one bash
script, which you can copy and adapt.

Every machine needs bash, and agentpipe on the *PATH* that *ssh* _HOST COMMAND_ gives.
GNU parallel also needs perl there. Every machine must see _BATCH_, the workspace and
this script at the same paths. Keep _BATCH_ outside the workspace, or the tasks can
read each other's answers.

A task is done if it has an answer that is not older than its file, and that is
valid under the current _schema.json_. A change to the workspace or to _config.json_
does not make a task run again. To redo a task, remove its answer.

# COMMANDS

*parallel*, *slurm*
	Run the tasks that are not done, wait for them, and then report as *status* does.
	The arguments after _BATCH_ go to *parallel*(1) or *sbatch*(1).

	A new or edited task starts from the beginning. A task that failed or was
	interrupted earlier resumes, on any machine.

*task*
	Run one task on this machine, unless it is done, and exit with its code. Use this
	command with a scheduler that you drive yourself.

*status*
	List the tasks that are not done, with the reason for each.

# OPTIONS

*--cwd* _DIR_
	The workspace. The default is the current directory.

*--jobs* _N_
	How many tasks run at once. For parallel this is the number on each host, and for
	Slurm it is the total.

*--tries* _N_
	The most times that a task is started. The default is 5. A task is requeued if it
	exits with 75, as after a rate limit or a spent quota. Other failures are not
	retried, because they would cost the same again.

*--pause* _SECONDS_
	The time between parallel's rounds. The default is 120.

# GNU PARALLEL

Requeued tasks start in a new round, *--pause* seconds after the last round has
ended. The tasks of a host that dies are requeued too, and each round leaves out
the hosts that are down. Ctrl-C or SIGTERM stops the tasks.

Each host uses its own key. Do not send a key with parallel's *--env*, which puts it
on a command line.

# SLURM

A requeued task starts when Slurm allows it, by default two minutes later. Slurm
itself requeues the tasks of a host that dies, after its *SlurmdTimeout*. Ctrl-C or
SIGTERM cancels the job array. A batch that is larger than *MaxArraySize* runs as one
array after another.

*sbatch* passes your environment to the tasks, and Slurm stores it with the job. To
keep your key out of it, store the key with *agent-exec login* instead.

# FILES

You write these files in _BATCH_:

_tasks/NAME_
	A task. Names that start with a dot or end in ~ are skipped.

_config.json_
	Optional. The model, the *check*, limits and other settings of
	*agentpipe-config*(5). Put a server's URL in *providers.*_NAME_*.base_url*, so that each
	host's own key for that provider may be sent there.

_budget.json_
	Optional. One budget for all the tasks; see *agent-budget*(1).

_schema.json_
	Optional. A JSON Schema for every answer.

*agent-batch* writes these:

_answers/NAME_, _patches/NAME_
	The answer and the changes of a task that succeeded.

_runs/NAME/_
	The task's _journal.jsonl_, its _log_ of errors and its exit _status_.

_cache/_
	The model's replies, which all tasks share; see *agent-cache*(1).

_submissions/_
	For each command, its list of tasks and the scheduler's log.

The budget and the journals need record locks that hold across the machines.
Without them, two starts of one task can write to the same journal.
*agent-budget*(1) says which file systems qualify, and how to test yours. The cache,
the answers and the patches need only an atomic rename.

The tests run Debian's OpenSSH, parallel and Slurm in namespaces that share one local
file system. No network file system has been tried.

# SCALING

This section is arithmetic, not measurement. Suppose that you run 100,000 tasks a
day, and that a task takes 20 steps of 10 seconds. Each step sends 20,000 tokens,
nine tenths of them from the provider's cache, and gets 500 back. Then 1.2 tasks
start each second, 230 run at any time, and they make 23 requests a second. You
would meet these limits, in this order:

Money
	A day takes 4 billion input tokens, 36 billion cached tokens and 1 billion output
	tokens. At $3, $0.30 and $15 a million, that is $38,000. Set *max_cost* in the budget.

The provider's quota
	A minute takes 1,400 requests, 28 million input tokens and 700,000 output tokens.
	Set *--jobs* to what your quota allows, since further tasks only exit with 75.

The tools
	Each CPU second that a step uses takes 23 cores, so add machines. agentpipe's own
	few milliseconds take a tenth of one core.

The private copies
	Without an overlay or reflinks, each task copies the whole workspace. For 100 MB,
	the file server must deliver 120 MB a second. Allow user namespaces on the nodes,
	so that they can use an overlay.

Slurm's defaults
	*MaxArraySize* is 1001, so there are 100 arrays, and each waits for the slowest task
	of the one before. Raise it and *MaxJobCount*. Every job holds a CPU while it waits
	for the model, so use a partition with *OverSubscribe*.

The budget's lock
	This is the only resource that all tasks wait for in turn. It is taken twice for
	each request, each time for about seven round trips. At 1 ms a trip, it is held a
	third of the time. Near the cap, a waiting run also tests the lock of each request
	in flight. Above three times this load, or on slower storage, split the batch and
	its budget.

Files
	A day makes 2 million cache entries, and 800,000 other files and directories. At
	4 KB an entry and 200 KB a journal, that is 28 GB. Prune the cache, and start a new
	batch each day.

GNU parallel
	It makes 230 logins at the start, but sshd's *MaxStartups* admits 10 at a time, so
	pass *--sshdelay 0.1*. It needs about four file descriptors for each job, so raise
	*ulimit -n*.

# EXIT STATUS

The status is 0 if every task is done. Otherwise it is the code of *agentpipe*(7) that
the unfinished tasks share, or 1 if their codes differ. A task that never ended
counts as 75.

The status is 2 if the invocation is wrong, the batch is empty, or the scheduler
refuses it. It is 130 after a signal.

# EXAMPLES

```
agent-batch --jobs 8 parallel /shared/audit --sshlogin build1,build2
agent-batch --jobs 200 slurm /shared/audit --partition cpu --time 60
agent-session follow /shared/audit/runs/io/journal.jsonl | agent-render --format pretty
```

The next command drives parallel directly. parallel identifies a job by its place
in the list, so start a new log when you add a task.

```
parallel --sshlogin build1,build2 --joblog audit.log --resume-failed \\
	agent-batch --cwd /shared/app task /shared/audit {/} ::: /shared/audit/tasks/*
```

# SEE ALSO

*agent-run*(1), *agent-budget*(1), *agent-remote*(1), *agentpipe-config*(5)
