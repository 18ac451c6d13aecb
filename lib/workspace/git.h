/*
 * The one way to run git. A checkout's git config and attributes can name programs for git to run,
 * so git runs only in a sandbox, and with settings that outrank the checkout's.
 *
 * No setting switches off a filter or a diff driver. Where those matter, pass --no-ext-diff and
 * --no-textconv, or give git a repository of our own, as workspace/snapshot.h does.
 */
#pragma once

#include "proc/capture.h"
#include "proc/temp.h"
#include "sandbox/sandbox.h"

#define GIT_WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct git_command {
	const char *const *arguments;	/* what follows "git", or else the script's $1, $2, ... */
	const char *script;		/* the text of a script for sh, or NULL for git itself */
	const char *const *environment; /* more NAME=VALUE, or NULL */
	const struct temp *temp;	/* the command's $TMPDIR, or NULL */
	bool may_write;			/* in `temp`, and wherever the sandbox lets tools write */
};

/* Runs the command in the sandbox's workspace, with the input and the limits of `capture`. Fails
 * only if it cannot be confined, or when interrupted; `capture` says how the command did. */
int git_run(const struct sandbox *sandbox, const struct git_command *command,
	    struct capture *capture, struct error *why);
/* Fails unless the command ran to its end and exited with 0: with FAULT_BAD_CONFIG if git is not
 * installed, and otherwise with `fault` and the end of what it wrote to stderr. */
int git_check(const struct capture *capture, enum fault fault, struct error *why);

/* Adds our settings to the environment of a git that a process will start once it is confined. */
void git_add_settings(struct strings *environment);

/* For a program without a tool server: plans a zeroed sandbox that is read-only and has no network,
 * and settles its tier. The request's lists may be NULL. If its mode is SANDBOX_NONE, nothing is
 * confined. Release the sandbox even after a failure. */
int git_sandbox_open(struct sandbox *sandbox, const struct sandbox_request *request,
		     struct error *why);
