#include "tools/skills.h"

#include <dirent.h>
#include <libgen.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "tools/startup.h"

enum { SKILLS_MAX = 200, CATEGORIES_MAX = 3 };

/* Each may hold a directory named skills. */
static const char *const in_workspace[] = { SKILL_PARENTS };
static const char *const in_home[] = { ".agents",  ".claude", ".codex",		 ".gemini",
				       ".copilot", ".cursor", ".config/opencode" };

struct skill_source {
	char *dir;  /* absolute */
	char *name; /* if the directory may itself be a skill: its name, should it give none */
	const char *given; /* to --skill */
};

static void add_source(struct skills *skills, const char *dir, const char *name, const char *given)
{
	*PUSH(skills->sources, skills->source_count) =
		(struct skill_source){ xstrdup(dir), name ? xstrdup(name) : NULL, given };
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

/* Lets tools read the skills to which a directory or its categories have links. */
static void grant_linked_skills(struct sandbox *sandbox, const char *dir, int depth)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(dir, &entries, is_visible, NULL);

	for (int i = 0; i < count; i++) {
		AUTO_FREE struct dirent *entry = entries[i];
		AUTO_FREE char *inner = path_join(dir, entry->d_name);
		AUTO_FREE char *skill_file = path_join(inner, "SKILL.md");
		bool is_skill = access(skill_file, F_OK) == 0;

		if (is_skill && entry->d_type != DT_DIR)
			sandbox_add_readable(sandbox, inner);
		else if (!is_skill && entry->d_type == DT_DIR && depth < CATEGORIES_MAX &&
			 !plugin_dirs_is_untrusted(sandbox, inner))
			grant_linked_skills(sandbox, inner, depth + 1);
	}
}

/* Lets tools read a skills directory of the user's, and the targets of the links in it. One that
 * the checkout or a tool controls gets no such grant, since its links could lead anywhere. */
static void make_readable(struct sandbox *sandbox, const char *dir)
{
	AUTO_FREE char *own = path_join(dir, "SKILL.md");
	AUTO_FREE char *real = realpath(dir, NULL);

	if (real && !plugin_dirs_is_untrusted(sandbox, dir) &&
	    !plugin_dirs_is_untrusted(sandbox, real) && sandbox_add_readable(sandbox, dir) &&
	    access(own, F_OK) < 0)
		grant_linked_skills(sandbox, dir, 0);
}

static bool is_link_out(const struct sandbox *sandbox, const char *path, const char *real)
{
	AUTO_FREE char *current = getcwd(NULL, 0);
	AUTO_FREE char *absolute = path_join(current ?: "", path);

	return sandbox_is_link_out(sandbox, absolute, real);
}

static int add_named(struct skills *skills, const char *given, struct plugin_dirs *dirs,
		     struct error *why)
{
	AUTO_FREE char *copy = xstrdup(given);
	const char *slash = strrchr(given, '/');
	bool is_skill_file = strcasecmp(slash ? slash + 1 : given, "SKILL.md") == 0;
	const char *path = is_skill_file ? dirname(copy) : given;
	AUTO_FREE char *real = realpath(path, NULL);
	AUTO_FREE char *dir = plugin_dirs_resolve(dirs, path, why);

	if (!dir)
		return error_prefix(why, "--skill");
	bool is_archive = !text_equal(real, dir);
	AUTO_FREE char *name = xstrdup(strrchr(real ?: dir, '/') + 1);

	if (!is_archive && is_link_out(dirs->sandbox, path, dir))
		return error_set(
			why, FAULT_BAD_INVOCATION,
			"--skill %s is a link out of the workspace; if you mean %s, name that",
			given, dir);
	if (is_archive && *name)
		name[strcspn(name + 1, ".") + 1] = '\0';
	make_readable(dirs->sandbox, dir);
	if (!is_archive)
		strings_add(&dirs->sandbox->agent_files, dir);
	add_source(skills, dir, *name ? name : "skill", given);
	return 0;
}

/* Reading skills takes a worker. Codex leaves a directory that holds only a hidden one. */
static bool has_visible_entry(const char *dir)
{
	AUTO_FREE struct dirent **entries = NULL;
	int count = scandir(dir, &entries, is_visible, NULL);

	for (int i = 0; i < count; i++)
		free(entries[i]);
	return count > 0;
}

static void add_usual(struct skills *skills, struct sandbox *sandbox, const char *parent,
		      const char *name, bool is_users)
{
	AUTO_FREE char *dir =
		name ? xasprintf("%s/%s/skills", parent, name) : path_join(parent, "skills");

	if (!has_visible_entry(dir) || sandbox_hides(sandbox, dir))
		return;
	if (is_users)
		make_readable(sandbox, dir);
	add_source(skills, dir, NULL, NULL);
}

int skills_plan(struct skills *skills, const struct tool_settings *settings,
		struct plugin_dirs *dirs, struct error *why)
{
	struct sandbox *sandbox = dirs->sandbox;
	AUTO_FREE char *level = xstrdup(sandbox->workspace);
	AUTO_FREE char *config = path_user_dir(USER_CONFIG);

	for (size_t i = settings->skills.count; i-- > 0;)
		if (add_named(skills, settings->skills.items[i], dirs, why) < 0)
			return -1;
	if (settings->no_skills)
		return 0;
	for (; *level && path_is_within(level, sandbox->repository); *strrchr(level, '/') = '\0')
		for (size_t i = 0; i < COUNT_OF(in_workspace); i++)
			add_usual(skills, sandbox, level, in_workspace[i], false);
	if (config)
		add_usual(skills, sandbox, config, NULL, true);
	for (size_t i = 0; sandbox->home && i < COUNT_OF(in_home); i++)
		add_usual(skills, sandbox, sandbox->home, in_home[i], true);
	return 0;
}

/* Fails with the error if the user named the source, and else only warns. */
static int reject_skill(const struct skill_source *source, const char *dir, struct error *why)
{
	if (source->given || error_is_interruption(why))
		return error_prefix(why, "--skill %s%s", source->given ?: "",
				    text_after(dir, source->dir) ?: "");
	log_warn("leaving out %s: %s", dir, why->text);
	return 0;
}

static int take_skill(struct skills *skills, const cJSON *skill, struct error *why)
{
	const char *name = json_get_string_or(skill, "name", "");

	if (json_get_string(skill, "error"))
		return error_set(why, FAULT_BAD_INPUT, "%s", json_get_string(skill, "error"));
	if (strchr(name, '/') || strchr(".", name[0]))
		return error_set(why, FAULT_BAD_INPUT, "its SKILL.md needs a name");
	if (json_get(skills->found, name))
		return 0;
	if (cJSON_GetArraySize(skills->found) >= SKILLS_MAX)
		return error_set(why, FAULT_BAD_INPUT, "a run takes at most %d skills", SKILLS_MAX);
	json_add_copy(skills->found, name, skill);
	return 0;
}

static int read_source(struct skills *skills, const struct skill_source *source,
		       struct worker *reader, struct error *why)
{
	AUTO_JSON cJSON *request = cJSON_CreateObject();

	json_add_string(request, "folder", source->dir);
	json_add_string(request, "name", source->name);
	json_add_bool(request, "named", source->given);
	AUTO_FREE char *arguments = json_print(request);
	AUTO_JSON cJSON *answers = startup_ask(reader, arguments, "SKILL.md", why);

	if (!answers)
		return reject_skill(source, source->dir, why);
	if (source->given && !json_first(answers))
		return error_set(
			why, FAULT_BAD_INPUT,
			"--skill %s: tools see no SKILL.md in it, nor one in its directories "
			"without disable-model-invocation",
			source->given);
	JSON_EACH(skill, answers)
		if (take_skill(skills, skill, why) < 0 &&
		    reject_skill(source, json_get_string_or(skill, "folder", ""), why) < 0)
			return -1;
	return 0;
}

int skills_find(struct skills *skills, const struct sandbox *sandbox, struct catalog *catalog,
		struct error *why)
{
	if (skills->source_count == 0)
		return 0;
	AUTO(worker_stop) struct worker reader = { 0 };
	AUTO_FREE char *dir = path_installed("lib/agentpipe/plugins/skill", why);

	if (!dir)
		return -1;
	AUTO_FREE char *real = realpath(dir, NULL);
	AUTO_FREE char *library = path_join(real ?: dir, "skill.so");
	struct sandbox_job job = { .rights = RIGHT_READ, .code = real };

	skills->found = cJSON_CreateObject();
	for (size_t i = 0; i < skills->source_count; i++)
		if ((!worker_is_running(&reader) &&
		     worker_start(&reader, sandbox, job,
				  &(struct worker_code){ .library = library }, why) < 0) ||
		    read_source(skills, &skills->sources[i], &reader, why) < 0)
			return -1;
	if (!json_first(skills->found) || catalog_find(catalog, "skill"))
		return 0;
	return catalog_add_own(catalog, dir, why);
}

cJSON *skills_describe(const struct skills *skills)
{
	cJSON *list = json_first(skills->found) ? cJSON_CreateArray() : NULL;

	JSON_EACH(skill, skills->found) {
		cJSON *item = json_add_object(list, NULL);

		json_add_string(item, "name", skill->string);
		json_add_string(item, "description", json_get_string_or(skill, "description", ""));
		if (json_get_bool(skill, "in_category"))
			json_add_bool(item, "in_category", true);
	}
	return list;
}

int skills_link(const struct skills *skills, const struct temp *temp, struct error *why)
{
	if (json_first(skills->found))
		mkdirat(temp->fd, "skills", 0700);
	JSON_EACH(skill, skills->found) {
		AUTO_FREE char *link = xasprintf("skills/%s", skill->string);

		if (symlinkat(json_get_string_or(skill, "folder", ""), temp->fd, link) < 0)
			return error_sys(why, FAULT_WRITE_FAILED, "cannot make %s/%s", temp->path,
					 link);
	}
	return 0;
}

void skills_release(struct skills *skills)
{
	for (size_t i = 0; i < skills->source_count; i++) {
		free(skills->sources[i].dir);
		free(skills->sources[i].name);
	}
	free(skills->sources);
	json_release(&skills->found);
}
