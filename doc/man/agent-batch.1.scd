agent-batch(1)

# NAME

agent-batch - run a folder of tasks through GNU parallel or Slurm

# SYNOPSIS

*agent-batch* [_OPTION_]... *parallel* _BATCH_ [_PARALLEL-OPTION_]...++
*agent-batch* [_OPTION_]... *slurm* _BATCH_ [_SBATCH-OPTION_]...++
*agent-batch* [_OPTION_]... *task* _BATCH_ _NAME_++
*agent-batch status* _BATCH_

# DESCRIPTION

Each file in _BATCH/tasks_ is the task of one *agent-run*(1), which works on a
private copy of the workspace. Every machine must see _BATCH_, the workspace and
this script at the same paths.

*parallel*, *slurm*
	Run the tasks that are not done, wait for them, and go on as *status*. What
	follows _BATCH_ goes to *parallel*(1) or *sbatch*(1). A task that exits with
	75 is requeued. One that failed or was interrupted earlier resumes.

*task*
	Run one task here, unless it is done, and exit as it did.

*status*
	List the tasks that are not done, with the reason for each.

A task is done while it has an answer that is not older than its file, and that
is valid under _schema.json_ as that is now.

# OPTIONS

*--cwd* _DIR_
	The workspace. The default is the current folder.

*--jobs* _N_
	Tasks at once: on each host for parallel, in all for Slurm.

*--tries* _N_
	How often to start a task that says to try later. The default is 5.

*--pause* _SECONDS_
	The time between parallel's rounds of such tasks. The default is 120.

# FILES

All are in _BATCH_.

_tasks/NAME_
	A task. Names that start with *.* or end in *~* are passed over.

_config.json_, _budget.json_, _schema.json_
	Where present, each task gets them as *--config*, *--budget* and *--schema*.

_answers/NAME_, _patches/NAME_
	The answer and the changes of a task that succeeded.

_runs/NAME/_
	Its _journal.jsonl_, its _log_ and its exit _status_.

_cache/_
	The model's replies, for *agent-cache*(1) to prune.

_submissions/_
	For each command, its list of tasks and the engine's log.

# EXIT STATUS

0 if every task is done. Otherwise the code of *agentpipe*(7) that the others
share, or 1 if they differ; one that never ended counts as 75. 2 for a bad
invocation, an empty batch, or an engine that refuses it. 130 if interrupted.

# EXAMPLES

```
agent-batch --jobs 8 parallel /shared/audit --sshlogin build1,build2
agent-batch --jobs 200 slurm /shared/audit --partition cpu --time 60
agent-session follow /shared/audit/runs/io/journal.jsonl | agent-render --format pretty
```

# SEE ALSO

*agent-run*(1), *agent-budget*(1), *agent-remote*(1), *agentpipe-config*(5)
