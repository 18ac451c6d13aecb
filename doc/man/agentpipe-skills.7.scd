agentpipe-skills(7)

# NAME

agentpipe-skills - instructions that the model loads when it needs them

# DESCRIPTION

A skill is a directory with a file _SKILL.md_, and any scripts or reference files
that it needs. The format is the one that other agents read:

```
---
name: release
description: Cut a release. Use when asked to tag or publish a version.
---
Run scripts/bump.sh with the new version, then follow checklist.md.
```

The system prompt lists only the name and description of each skill. The model calls
the tool *skill* to get the instructions, and is told where the skill's files are. A
skill in the workspace is at its relative path. Any other is at _$TMPDIR/skills/NAME_,
which tools can read but not write.

If there are no skills, the model is not offered that tool. Under
*--permission listed*, add *--allow skill*.

# WHERE SKILLS ARE FOUND

If two skills have the same name, the one that comes first in this list is used.

. The skills of *--skill* _PATH_, starting with the last flag. _PATH_ is a skill, its
  _SKILL.md_, a directory of skills, or an archive of a skill or of such a directory.
  *agentpipe-plugins*(7) has the rules for archives.
. The skills in _skills/_ under _.agents_, _.agent_, _.claude_, _.codex_, _.gemini_,
  _.github_, _.cursor_ and _.opencode_, from the workspace up to the top of its
  repository.
. The skills in _$XDG_CONFIG_HOME/agentpipe/skills_, and in _skills/_ under _~/.agents_,
  _~/.claude_, _~/.codex_, _~/.gemini_, _~/.copilot_, _~/.cursor_ and
  _~/.config/opencode_.

Skills may be grouped in up to three levels of category directories.

*--no-skills* leaves out the last two items of the list, so that a request does not
depend on which user makes it.

Skills are read inside the sandbox. So *--hide* hides them, and a link from a checkout
to a file outside it is not followed. Links in the skill directories of your home
directory are followed.

# FRONT MATTER

*name*
	The name is cut at 64 bytes, and spaces and punctuation become hyphens. The
	default is the name of the directory or archive.

*description*
	The text may be plain, quoted or a YAML block, on any number of lines, and may
	hold a colon. It is cut at 2 KiB. The default is the first paragraph of the file.

*disable-model-invocation*
	If this is *true*, the skill is offered only when *--skill* names that very skill.

Other keys are ignored. In particular, *allowed-tools* grants no permission.

# ERRORS

A _SKILL.md_ is invalid if it is empty, is not UTF-8, is larger than 1 MiB, or lacks
the closing *---*. If *--skill* named it, the run exits with 2. Otherwise the skill is
left out with a warning. Skills after the 200th are left out in the same way.

# SEE ALSO

*agent-tools*(1), *agentpipe-plugins*(7)
