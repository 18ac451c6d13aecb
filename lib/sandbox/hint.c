/* Guesses from a failure's text whether the sandbox caused it, and which flag would help. */
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "sandbox/broker.h"
#include "sandbox/internal.h"

enum { PATHS_EXAMINED = 50 };

/* Phrases match in any case, but errno's names exactly: ModuleNotFoundError is no ENOTFOUND. */
static bool mentions(const char *text, const char *phrases)
{
	AUTO_FREE char *copy = xstrdup(phrases);

	for (char *rest = copy, *phrase; (phrase = strsep(&rest, "|"));)
		if (phrase[0] == 'E' ? strstr(text, phrase) : strcasestr(text, phrase))
			return true;
	return false;
}

/* Whether the text names a file that exists, but that tools are not given. */
static bool names_withheld_file(const struct sandbox *sandbox, const char *text)
{
	static const char breaks[] = " \t\n'\"`:,()[]\u2018\u2019";
	int left = PATHS_EXAMINED;

	for (const char *at = text; *at && left > 0;) {
		size_t length = strcspn(at, breaks);
		AUTO_FREE char *word = at[0] == '/' ? xstrndup(at, length) : NULL;
		AUTO_FREE char *path = word && left-- ? realpath(word, NULL) : NULL;

		if (path &&
		    !sandbox_rules_cover(sandbox, path, PATH_RULE_SYSTEM, PATH_RULE_HIDDEN) &&
		    !path_is_within(path, "/dev") && !path_is_within(path, "/proc") &&
		    !path_is_within(sandbox->workspace, path) && !strstr(path, "/agentpipe-"))
			return true;
		at += length + strspn(at + length, breaks);
	}
	return false;
}

static bool hides_anything(const struct sandbox *sandbox)
{
	for (size_t i = 0; i < sandbox->rule_count; i++)
		if (sandbox->rules[i].kind == PATH_RULE_HIDDEN)
			return true;
	return false;
}

static const char *network_hint(const struct sandbox *sandbox, const char *text)
{
	bool landlock = sandbox->tier == TIER_LANDLOCK;

	if (landlock && mentions(text, "address family not supported|EAFNOSUPPORT"))
		return "this kind of socket needs the namespaces tier; see agent-tools --probe";
	if (sandbox->network ||
	    !mentions(
		    text,
		    "network is unreachable|ENETUNREACH|not resolve host|"
		    "n't resolve host|name resolution|EAI_AGAIN|couldn't connect to server|ENOTFOUND|"
		    "connectivity is disabled|network was disabled|you're using offline mode"))
		return NULL;
	if (landlock && !broker_is_available())
		return "tools have no network, not even loopback; the user can allow it with --network";
	return "tools have only a loopback of their own; the user can allow more with --allow-host";
}

static const char *file_hint(const struct sandbox *sandbox, const char *text)
{
	bool denied = mentions(text, "permission denied|EACCES");

	if (sandbox->tier == TIER_LANDLOCK && denied)
		return sandbox->mode == SANDBOX_READONLY ?
			       "with --sandbox readonly, tools write only $TMPDIR; the user can let "
			       "them read more with --readable" :
			       "if it refused a path, use $TMPDIR (not /tmp), or the user can allow "
			       "the path with --writable or --readable";
	if (mentions(text, "read-only file system|EROFS|could not write config file"))
		return sandbox->mode == SANDBOX_READONLY ?
			       "with --sandbox readonly, tools write only $TMPDIR" :
			       "that path is read-only; use $TMPDIR, or the user can allow it with "
			       "--writable";
	if (mentions(text, "unsupported file type|can only add regular files") &&
	    hides_anything(sandbox))
		return "git cannot read a file that the user has hidden; name the paths that you mean";
	if (mentions(text, "no such file|not found|ENOENT") && names_withheld_file(sandbox, text))
		return "a path named above is outside it; the user can allow it with --readable";
	return NULL;
}

static const char *git_hint(const char *text)
{
	if (mentions(
		    text,
		    "failed to sign the data|failed to write commit object|unable to sign the tag"))
		return "signing keys and their agents are out of tools' reach; use --no-gpg-sign or "
		       "--no-sign, and tell the user, who can sign afterwards";
	if (mentions(text, "objects/info/alternates|unable to normalize alternate object path"))
		return "this clone borrows objects from a repository that tools cannot read; "
		       "the user can allow that with --readable";
	return NULL;
}

const char *sandbox_hint(const struct sandbox *sandbox, const char *text)
{
	if (sandbox->tier == TIER_NONE)
		return NULL;
	return network_hint(sandbox, text) ?: git_hint(text) ?: file_hint(sandbox, text);
}
