/* Opening, listing and removing sessions. They are the command line's own. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "acp/saved_permissions.h"
#include "acp/server.h"
#include "base/file.h"
#include "base/text.h"
#include "store/session.h"
#include "store/session_dir.h"

#define PAGE_SIZE 100

enum opening { OPEN_NEW, OPEN_LOAD, OPEN_RESUME, OPEN_FORK };

static const char *session_named(const cJSON *request)
{
	return json_string(parameter(request, "sessionId")) ?: "";
}

static char *resolve_workspace(const struct server *server, const cJSON *request, struct error *why)
{
	const char *given = json_string(parameter(request, "cwd")) ?: "";
	AUTO_FREE char *workspace = realpath(given, NULL);
	struct stat status;

	if (*given != '/')
		error_set(why, FAULT_BAD_INPUT, "\"cwd\" must be an absolute path");
	else if (!workspace || stat(workspace, &status) < 0 || !S_ISDIR(status.st_mode))
		error_set(why, FAULT_BAD_INPUT, "\"cwd\": %s is not a folder", given);
	else if (server->fence && !path_is_within(workspace, server->fence))
		error_set(why, FAULT_BAD_INPUT, "%s is outside --cwd %s", workspace, server->fence);
	else
		return TAKE(workspace);
	return NULL;
}

static bool is_stored_within(const char *path, const char *fence)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	AUTO_JSON cJSON *header = fd >= 0 && fence ? store_read_header(fd) : NULL;

	return fence ? path_is_within(json_get_string_or(header, "workspace", ""), fence) : fd >= 0;
}

/* Refuses the request unless the session is open, or stored. */
static bool is_known(struct server *server, const cJSON *request)
{
	const char *id = session_named(request);
	struct error ignored;
	AUTO_FREE char *path = store_path(id, &ignored);

	if (find_dialog(server, id) || (path && is_stored_within(path, server->fence)))
		return true;
	editor_refuse(&server->editor, request, ACP_NOT_FOUND, "there is no session '%.200s'", id);
	return false;
}

static void tell_history(struct dialog *dialog, enum narration manner)
{
	AUTO_JSON cJSON *events = TAKE(dialog->history);

	dialog->narrator.manner = manner;
	JSON_EACH(event, events)
		narrate(&dialog->narrator, event);
	narrate_turn_end(&dialog->narrator);
	dialog_report_usage(dialog);
	dialog->narrator.manner = NARRATE_LIVE;
}

static void confirm_opening(struct dialog *dialog, const cJSON *request)
{
	bool is_new = !text_equal(session_named(request), dialog->id);
	cJSON *result = is_new ? about_session(dialog->id) : cJSON_CreateObject();

	tell_history(dialog, NARRATE_SILENTLY);
	describe_choices(dialog, result);
	dialog->is_open = true;
	editor_reply(dialog->editor, request, result);
	announce_commands(dialog);
}

static void confirm_loading(struct dialog *dialog, const cJSON *request)
{
	tell_history(dialog, NARRATE_REPLAY);
	confirm_opening(dialog, request);
}

/* Only now, so that a fork that cannot start leaves nothing behind. */
static void confirm_fork(struct dialog *dialog, const cJSON *request)
{
	struct error why;

	if (!dialog->history->child ||
	    session_copy(dialog->history, dialog->id, dialog->workspace, &why) == 0) {
		dialog_store_rights(dialog);
		confirm_opening(dialog, request);
		return;
	}
	editor_fail(dialog->editor, request, &why);
	dialog->is_over = true;
}

static int recall(struct dialog *dialog, const struct dialog *open, const char *id,
		  enum opening kind, struct error *why)
{
	if (dialog->launch.settings.no_session)
		return error_set(why, FAULT_BAD_INPUT, "with --no-session nothing can be taken up");
	if (open && open->running && kind != OPEN_FORK)
		return error_set(why, FAULT_SESSION_BUSY, "the session is in the middle of a turn");
	if (!(dialog->history = agent_recall(&dialog->agent, id, why)))
		return -1;
	const char *home = json_get_string_or(dialog->history->child, "workspace",
					      open ? open->workspace : dialog->workspace);

	if (kind != OPEN_FORK && !text_equal(home, dialog->workspace))
		return error_set(
			why, FAULT_BAD_INPUT,
			"the session belongs to the workspace %s; open it there, or fork it", home);
	return restraint_apply(id, &dialog->wanted, why);
}

/* To pass over these would be to mislead the user about what the model sees. */
static int refuse_unoffered(const cJSON *request, struct error *why)
{
	static const char *const names[] = { "systemPrompt", "additionalDirectories" };

	for (size_t i = 0; i < COUNT_OF(names); i++)
		if (json_first(parameter(request, names[i])))
			return error_set(why, FAULT_BAD_INPUT, "\"%s\" is not supported", names[i]);
	return 0;
}

static int try_opening(struct server *server, const cJSON *request, enum opening kind,
		       struct error *why)
{
	static dialog_handler *const confirmations[] = { [OPEN_NEW] = confirm_opening,
							 [OPEN_LOAD] = confirm_loading,
							 [OPEN_RESUME] = confirm_opening,
							 [OPEN_FORK] = confirm_fork };
	const char *named = session_named(request);
	bool is_new = kind == OPEN_NEW || kind == OPEN_FORK;
	struct dialog *open = kind == OPEN_NEW ? NULL : find_dialog(server, named);
	AUTO_FREE char *workspace = resolve_workspace(server, request, why);

	if (!workspace || refuse_unoffered(request, why) < 0)
		return -1;
	struct dialog *dialog =
		dialog_new(&server->editor, is_new ? random_id().text : named, workspace,
			   server->flags, parameter(request, "mcpServers"), why);

	if (!dialog)
		return -1;
	if (kind != OPEN_NEW && recall(dialog, open, named, kind, why) < 0) {
		dialog_free(dialog);
		return -1;
	}
	if (open) {
		dialog->wanted = open->wanted;
		dialog->agent.options = cJSON_Duplicate(open->agent.options, true);
	}
	if (open && !is_new)
		dialog_close(open);
	dialog->next = server->dialogs;
	server->dialogs = dialog;
	dialog_await(dialog, request, confirmations[kind]);
	return 0;
}

static void open_session(struct server *server, const cJSON *request, enum opening kind)
{
	struct error why;

	if ((kind == OPEN_NEW || is_known(server, request)) &&
	    try_opening(server, request, kind, &why) < 0)
		editor_fail(&server->editor, request, &why);
}

void new_session(struct server *server, const cJSON *request)
{
	open_session(server, request, OPEN_NEW);
}

void load_session(struct server *server, const cJSON *request)
{
	open_session(server, request, OPEN_LOAD);
}

void resume_session(struct server *server, const cJSON *request)
{
	open_session(server, request, OPEN_RESUME);
}

void fork_session(struct server *server, const cJSON *request)
{
	open_session(server, request, OPEN_FORK);
}

void close_session(struct dialog *dialog, const cJSON *request)
{
	dialog_close(dialog);
	editor_reply(dialog->editor, request, NULL);
}

/* Under its lock, so that no run is writing it. */
static int remove_stored(const char *id, struct error *why)
{
	AUTO(session_close) struct session session = { 0 };
	AUTO_FREE char *path = store_path(id, why);

	if (!path || access(path, F_OK) < 0)
		return 0;
	return session_open(&session, path, IF_RUNNING_FAIL, why) ?: session_remove(path, why);
}

void delete_session(struct server *server, const cJSON *request)
{
	struct dialog *open = find_dialog(server, session_named(request));
	struct error why;

	if (!is_known(server, request))
		return;
	if (open)
		dialog_close(open);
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
		      const char *fence)
{
	AUTO_CLOSE int fd = open(entry->path, O_RDONLY | O_CLOEXEC);
	AUTO_JSON cJSON *header = fd < 0 ? NULL : store_read_header(fd);
	const char *workspace = json_get_string(header, "workspace");
	char changed[64];
	struct tm time;

	if (!workspace || (only_in && !text_equal(workspace, only_in)) ||
	    (fence && !path_is_within(workspace, fence)))
		return false;
	cJSON *info = json_add(list, NULL, about_session(entry->id));

	json_add_string(info, "cwd", workspace);
	json_add_string(info, "title", json_get_string(header, "title"));
	if (gmtime_r(&entry->changed.tv_sec, &time) &&
	    strftime(changed, sizeof changed, "%FT%TZ", &time) > 0)
		json_add_string(info, "updatedAt", changed);
	return true;
}

static cJSON *list_page(const struct server *server, const cJSON *request, struct error *why)
{
	AUTO(store_listing_release) struct store_listing listing = { 0 };
	const char *cursor = json_string(parameter(request, "cursor"));
	const char *dir = json_string(parameter(request, "cwd"));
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
			count += add_entry(list, &listing.entries[i], resolved ?: dir,
					   server->fence);
	AUTO_FREE char *next = i < listing.count ? cursor_of(&listing.entries[i - 1]) : NULL;

	json_add_string(result, "nextCursor", next);
	return result;
}

void list_sessions(struct server *server, const cJSON *request)
{
	struct error why;
	cJSON *page = list_page(server, request, &why);

	if (page)
		editor_reply(&server->editor, request, page);
	else
		editor_fail(&server->editor, request, &why);
}
