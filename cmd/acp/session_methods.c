/* Opening, listing and removing sessions, in the store that the other programs use too. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "acp/choices.h"
#include "acp/saved_permissions.h"
#include "acp/server.h"
#include "acp/turns.h"
#include "base/file.h"
#include "base/text.h"
#include "store/session.h"
#include "store/session_dir.h"

#define PAGE_SIZE 100
#define ROOTS_MAX 100

enum open_method { OPEN_NEW, OPEN_LOAD, OPEN_RESUME, OPEN_FORK };

static const char *session_named(const cJSON *request)
{
	return json_string(editor_param(request, "sessionId")) ?: "";
}

/* `value` is the parameter of that name, or an item of it. */
static char *resolve_root(const struct acp_server *server, const cJSON *value, const char *name,
			  struct error *why)
{
	const char *given = json_string(value) ?: "";
	AUTO_FREE char *workspace = realpath(given, NULL);
	struct stat status;

	if (*given != '/')
		error_set(why, FAULT_BAD_INPUT, "\"%s\" must be an absolute path", name);
	else if (!workspace || stat(workspace, &status) < 0 || !S_ISDIR(status.st_mode))
		error_set(why, FAULT_BAD_INPUT, "\"%s\": %s is not a directory", name, given);
	else if (server->root && !path_is_within(workspace, server->root))
		error_set(why, FAULT_BAD_INPUT, "%s is outside --cwd %s", workspace, server->root);
	else
		return TAKE(workspace);
	return NULL;
}

static bool is_stored_within(const char *path, const char *root)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	AUTO_JSON cJSON *header = fd >= 0 && root ? store_read_header(fd) : NULL;

	return root ? path_is_within(json_get_string_or(header, "workspace", ""), root) : fd >= 0;
}

/* Refuses the request unless the session is open, or stored. */
static bool is_known(struct acp_server *server, const cJSON *request)
{
	const char *id = session_named(request);
	struct error ignored;
	AUTO_FREE char *path = store_path(id, &ignored);

	if (server_find_session(server, id) || (path && is_stored_within(path, server->root)))
		return true;
	editor_refuse(&server->editor, request, ACP_NOT_FOUND, "there is no session '%.200s'", id);
	return false;
}

static void send_history(struct acp_session *session, enum update_mode mode)
{
	AUTO_JSON cJSON *events = TAKE(session->history);

	session->updates.mode = mode;
	JSON_EACH(event, events)
		updates_send_event(&session->updates, event);
	updates_end_turn(&session->updates);
	acp_session_send_usage(session);
	session->updates.mode = UPDATES_LIVE;
}

static void confirm_opening(struct acp_session *session, const cJSON *request)
{
	bool is_new = !text_equal(session_named(request), session->id);
	cJSON *result = is_new ? editor_session_params(session->id) : cJSON_CreateObject();

	send_history(session, UPDATES_SILENT);
	choices_describe(session, result);
	session->is_open = true;
	editor_reply(session->editor, request, result);
	turns_send_commands(session);
	JSON_EACH(warning, json_get(session->agent.ready, "warnings"))
		updates_send_notice(&session->updates, json_string(warning) ?: "");
}

static void confirm_loading(struct acp_session *session, const cJSON *request)
{
	send_history(session, UPDATES_REPLAY);
	confirm_opening(session, request);
}

/* The copy is stored only once the child is ready, so a fork that fails leaves no file. */
static void confirm_fork(struct acp_session *session, const cJSON *request)
{
	struct error why;

	if (!session->history->child ||
	    session_copy(session->history, session->id, session->workspace, &why) == 0) {
		acp_session_save_rights(session);
		confirm_opening(session, request);
		return;
	}
	editor_fail(session->editor, request, &why);
	session->is_closed = true;
}

static int load_history(struct acp_session *session, const struct acp_session *open, const char *id,
			enum open_method kind, struct error *why)
{
	if (session->settings.run.no_session)
		return error_set(why, FAULT_BAD_INPUT, "with --no-session nothing can be taken up");
	if (open && open->running && kind != OPEN_FORK)
		return error_set(why, FAULT_SESSION_BUSY, "the session is in the middle of a turn");
	if (!(session->history = agent_load_session(&session->agent, id, why)))
		return -1;
	const char *home = json_get_string_or(session->history->child, "workspace",
					      open ? open->workspace : session->workspace);

	if (kind != OPEN_FORK && !text_equal(home, session->workspace))
		return error_set(
			why, FAULT_BAD_INPUT,
			"the session belongs to the workspace %s; open it there, or fork it", home);
	return saved_permissions_apply(id, &session->wanted, why);
}

static int add_roots(const struct acp_server *server, struct acp_session *session,
		     const cJSON *request, struct error *why)
{
	static const char name[] = "additionalDirectories";
	const cJSON *roots = editor_param(request, name);

	if (roots && !cJSON_IsNull(roots) &&
	    (!cJSON_IsArray(roots) || cJSON_GetArraySize(roots) > ROOTS_MAX))
		return error_set(why, FAULT_BAD_INPUT, "\"%s\" must be a list of up to %d paths",
				 name, ROOTS_MAX);
	JSON_EACH(root, roots) {
		AUTO_FREE char *dir = resolve_root(server, root, name, why);

		if (!dir)
			return -1;
		acp_settings_add_root(&session->settings, dir);
	}
	return 0;
}

static int try_opening(struct acp_server *server, const cJSON *request, enum open_method kind,
		       struct error *why)
{
	static session_handler *const confirmations[] = { [OPEN_NEW] = confirm_opening,
							  [OPEN_LOAD] = confirm_loading,
							  [OPEN_RESUME] = confirm_opening,
							  [OPEN_FORK] = confirm_fork };
	const char *named = session_named(request);
	bool is_new = kind == OPEN_NEW || kind == OPEN_FORK;
	struct acp_session *open = kind == OPEN_NEW ? NULL : server_find_session(server, named);
	AUTO_FREE char *workspace = resolve_root(server, editor_param(request, "cwd"), "cwd", why);

	if (!workspace)
		return -1;
	/* If we ignored this parameter, the user would be wrong about what the model sees. */
	if (json_first(editor_param(request, "systemPrompt")))
		return error_set(why, FAULT_BAD_INPUT, "\"systemPrompt\" is not supported");
	struct acp_session *session =
		acp_session_new(&server->editor, is_new ? random_id().text : named, workspace,
				server->flags, editor_param(request, "mcpServers"), why);

	if (!session)
		return -1;
	if (add_roots(server, session, request, why) < 0 ||
	    (kind != OPEN_NEW && load_history(session, open, named, kind, why) < 0)) {
		acp_session_free(session);
		return -1;
	}
	if (open) {
		session->wanted = open->wanted;
		session->agent.options = cJSON_Duplicate(open->agent.options, true);
	}
	if (open && !is_new)
		acp_session_close(open);
	session->next = server->sessions;
	server->sessions = session;
	acp_session_answer_when_ready(session, request, confirmations[kind]);
	return 0;
}

static void open_session(struct acp_server *server, const cJSON *request, enum open_method kind)
{
	struct error why;

	if ((kind == OPEN_NEW || is_known(server, request)) &&
	    try_opening(server, request, kind, &why) < 0)
		editor_fail(&server->editor, request, &why);
}

void acp_new_session(struct acp_server *server, const cJSON *request)
{
	open_session(server, request, OPEN_NEW);
}

void acp_load_session(struct acp_server *server, const cJSON *request)
{
	open_session(server, request, OPEN_LOAD);
}

void acp_resume_session(struct acp_server *server, const cJSON *request)
{
	open_session(server, request, OPEN_RESUME);
}

void acp_fork_session(struct acp_server *server, const cJSON *request)
{
	open_session(server, request, OPEN_FORK);
}

void acp_close_session(struct acp_session *session, const cJSON *request)
{
	acp_session_close(session);
	editor_reply(session->editor, request, NULL);
}

/* Takes the session's lock first, so that no run is writing the file. */
static int remove_stored(const char *id, struct error *why)
{
	AUTO(session_close) struct session session = { 0 };
	AUTO_FREE char *path = store_path(id, why);

	if (!path || access(path, F_OK) < 0)
		return 0;
	return session_open(&session, path, IF_RUNNING_FAIL, why) ?: session_remove(path, why);
}

void acp_delete_session(struct acp_server *server, const cJSON *request)
{
	struct acp_session *open = server_find_session(server, session_named(request));
	struct error why;

	if (!is_known(server, request))
		return;
	if (open)
		acp_session_close(open);
	if (remove_stored(session_named(request), &why) < 0)
		editor_fail(&server->editor, request, &why);
	else
		editor_reply(&server->editor, request, NULL);
}

/* A place in the listing, which stays good while sessions are added. */
static char *cursor_of(const struct store_entry *entry)
{
	return xasprintf("%012jd.%09ld/%s", (intmax_t)entry->changed.tv_sec, entry->changed.tv_nsec,
			 entry->id);
}

static bool comes_after(const struct store_entry *entry, const char *cursor)
{
	AUTO_FREE char *own = cursor_of(entry);
	int by_time = strncmp(own, cursor, strcspn(own, "/"));

	return by_time < 0 || (by_time == 0 && strcmp(own, cursor) > 0);
}

static bool add_entry(cJSON *list, const struct store_entry *entry, const char *only_in,
		      const char *root)
{
	AUTO_CLOSE int fd = open(entry->path, O_RDONLY | O_CLOEXEC);
	AUTO_JSON cJSON *header = fd < 0 ? NULL : store_read_header(fd);
	const char *workspace = json_get_string(header, "workspace");
	char changed[64];
	struct tm time;

	if (!workspace || (only_in && !text_equal(workspace, only_in)) ||
	    (root && !path_is_within(workspace, root)))
		return false;
	cJSON *info = json_add(list, NULL, editor_session_params(entry->id));

	json_add_string(info, "cwd", workspace);
	json_add_string(info, "title", json_get_string(header, "title"));
	if (gmtime_r(&entry->changed.tv_sec, &time) &&
	    strftime(changed, sizeof changed, "%FT%TZ", &time) > 0)
		json_add_string(info, "updatedAt", changed);
	return true;
}

static cJSON *list_page(const struct acp_server *server, const cJSON *request, struct error *why)
{
	AUTO(store_listing_release) struct store_listing listing = { 0 };
	const char *cursor = json_string(editor_param(request, "cursor"));
	const char *dir = json_string(editor_param(request, "cwd"));
	AUTO_FREE char *resolved = dir ? realpath(dir, NULL) : NULL;
	size_t count = 0, i = 0;

	if ((dir && *dir != '/') || (cursor && !strchr(cursor, '/'))) {
		error_set(why, FAULT_BAD_INPUT,
			  "\"cwd\" must be an absolute path, and \"cursor\" a nextCursor");
		return NULL;
	}
	if (store_list(&listing, why) < 0)
		return NULL;
	cJSON *result = cJSON_CreateObject(), *list = json_add_array(result, "sessions");

	for (; i < listing.count && count < PAGE_SIZE; i++)
		if (!cursor || comes_after(&listing.entries[i], cursor))
			count +=
				add_entry(list, &listing.entries[i], resolved ?: dir, server->root);
	AUTO_FREE char *next = i < listing.count ? cursor_of(&listing.entries[i - 1]) : NULL;

	json_add_string(result, "nextCursor", next);
	return result;
}

void acp_list_sessions(struct acp_server *server, const cJSON *request)
{
	struct error why;
	cJSON *page = list_page(server, request, &why);

	if (page)
		editor_reply(&server->editor, request, page);
	else
		editor_fail(&server->editor, request, &why);
}
