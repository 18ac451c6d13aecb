agentpipe-sessions(7)

# NAME

agentpipe-sessions - how runs are stored, resumed and compacted

# DESCRIPTION

*agent-run*(1) stores each conversation while it happens. A *session* is stored under
an id in your state directory. A *journal* is the same thing in a file that you name
with *--journal*. *agent-session*(1) works on both.

Keep a journal outside the workspace, or in a directory that git ignores.
Otherwise the model's searches find it, and *git add* picks it up.

# RESUMING

A run with *--journal* or *--session* resumes the last stored turn if that turn has
the same prompt and did not succeed. So you resume by giving the same command
again, even after *kill -9*. Flags may change between the two runs: you can raise a
limit, or choose another provider. The text of *--system-prompt* and
*--append-system-prompt* counts as part of the prompt.

What the next run does depends on where the last one stopped:

During a request, or while storing the reply
	The request is sent again.

During a tool call
	The model is told that the call was interrupted and may have taken effect, and
	that the later calls of that step were not run. agentpipe never runs a stored
	call a second time.

After the answer, or at a failed check or schema
	The answer is checked again, and the model has all of *--max-fixes* again.

At *give_up* or an empty answer
	The model is asked to continue.

With PROTECTED_FILE_CHANGED
	The run fails in the same way, until you remove the journal.

Background jobs and the contents of *$TMPDIR* do not survive an interruption.

The output of a resumed run repeats what the turn had already done, so that it
reads as one run. *steps*, *usage* and the limits count only the new invocation.

# STORED FORMAT

A session or journal is the stream of *agentpipe*(7) without its *delta* events, in a
file of mode 0600. *tail -f* and *agent-render*(1) can read it. Each event is stored
before it is written to stdout. A turn consists of:

. a *turn* event, with the session's id, its workspace, a title, and the prompt's
  hash and number of events;
. the events of the prompt;
. for each invocation, a *run_start* event, the events of its work and, unless it was
  killed, a *result*.

The writer holds a POSIX record lock, which the kernel releases when the writer
dies. The next writer removes a half-written line, prompt or set of calls from the
end of the file. If the file is damaged anywhere else, the run exits with 2, names
the line, and leaves the file as it is.

Events are not synced to disk one by one. A killed process loses nothing, but a
power cut can lose the last few seconds. The model may then ask again for a call
that had finished.

# COMPACTION

Compaction shortens the conversation that the model sees. *agent-run* compacts when
the provider says that a request is too long, or when the next request would leave
too little of the context window for the reply. It keeps a fifth of the window for
the reply, or the cap on a reply if that is more, but never more than half.

Some models have a higher price for long prompts. Unless you set a window, the
size at which that price starts is used as the window. That is not done if the
task and the tools alone take half of that size.

*agent-run* tries these methods in order, and stops when it has freed enough. The
name of each is the *method* of a *compaction* event.

*trim*
	The output of old tool calls is removed, except the answers to *ask_user*.

*summary*
	Old steps are replaced with the model's own summary of them. The request for the
	summary allows no tool call. It counts toward tokens and cost, but not as a step.

*drop*
	Old steps are removed without a summary. This happens only if the request for a
	summary is refused, or gives none in three tries. A spent quota or a failing
	server ends the run instead, so that an outage does not cost the history.
	Steps that are too long to summarise at once are summarised in parts.

*clip*
	The middle of the latest step's output is removed, if that step alone is too
	large. As a last resort, the latest step is summarised too.

Two more methods are used only when a provider refuses an image. *images* and
*old_images* replace the images of the latest step, or of the earlier steps, with a note.

The system prompt, the latest prompt and any *steer* since are always kept word for
word. So is the first message of a session, if it has at most 4 KB. A call is never separated from
its result. If the request still does not fit, or the provider refuses one request
five times, the run exits with 4 (CONTEXT_OVERFLOW).

A *compaction* event only says what to leave out, and the earlier events stay
stored. So a resumed run sees the same history, and a transcript is complete.
Between compactions, each request only appends to the one before, which lets the
provider's prompt cache work.

agentpipe has no tokeniser. It estimates four bytes for a token, or fewer once the
provider has reported usage. If your server cuts long prompts without reporting
it, pass *--context-window*.

# SEE ALSO

*agent-run*(1), *agent-session*(1), *agentpipe-undo*(7), *agentpipe*(7)
