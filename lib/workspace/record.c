#include "workspace/record.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/digest.h"
#include "base/file.h"
#include "base/io.h"
#include "base/text.h"

#define STORE_MAX (INT64_C(5) << 30)
#define PRUNE_AFTER_BYTES ((int64_t)(64 * MIB))
#define SUFFIX ".json"
enum { FORMAT = 1 };

static const char *const state_names[] = { "done", "undoing", "undone", "redoing" };

/* JSON holds only UTF-8, and a path is any bytes, so each is stored with %XX for the others. */
static void add_path(cJSON *to, const char *key, const char *path)
{
	AUTO_BUF struct buf text = { 0 };

	for (const char *at = path; at && *at; at++)
		if (*at == '%' || *at & 0x80)
			buf_printf(&text, "%%%02X", (unsigned char)*at);
		else
			buf_putc(&text, *at);
	json_add_string(to, key, text.data);
}

static char *parse_path(const cJSON *value)
{
	struct buf path = { 0 };

	for (const char *at = json_string(value); at && *at; at++)
		if (at[0] == '%' && at[1] && at[2]) {
			buf_putc(&path, (char)strtol((char[]){ at[1], at[2], 0 }, NULL, 16));
			at += 2;
		} else {
			buf_putc(&path, *at);
		}
	return path.data;
}

static void add_node(cJSON *to, const char *key, const struct tree_node *node)
{
	const int64_t fields[] = { node->pack, node->offset, node->size,  node->mode,
				   node->uid,  node->gid,    node->flags, node->attributes_size };
	cJSON *array = json_add_array(to, key);

	for (size_t i = 0; i < COUNT_OF(fields); i++)
		json_add_integer(array, NULL, fields[i]);
}

static struct tree_node parse_node(const cJSON *array)
{
	int64_t fields[8];

	for (size_t i = 0; i < COUNT_OF(fields); i++)
		fields[i] = json_integer(cJSON_GetArrayItem(array, (int)i), 0);
	return (struct tree_node){ .pack = fields[0],
				   .offset = fields[1],
				   .size = fields[2],
				   .mode = (uint32_t)fields[3],
				   .uid = (uint32_t)fields[4],
				   .gid = (uint32_t)fields[5],
				   .flags = (uint16_t)fields[6],
				   .attributes_size = (uint16_t)fields[7] };
}

/* As file_replace_private, but it waits for the disk only if `is_durable`. */
static int write_json(const char *path, const cJSON *value, bool is_durable, struct error *why)
{
	AUTO_FREE char *dir = xstrndup(path, (size_t)(basename(path) - path - 1));
	AUTO_FREE char *draft = xasprintf("%s.XXXXXX", path);
	AUTO_BUF struct buf text = { 0 };

	json_write(&text, value);
	buf_putc(&text, '\n');
	mkdir(dir, 0700);
	if (is_durable)
		return file_replace_private(path, text.data, text.length, why);
	AUTO_CLOSE int fd = mkostemp(draft, O_CLOEXEC);

	if (fd >= 0 && io_write(fd, text.data, text.length, why) == 0 && rename(draft, path) == 0)
		return 0;
	error_sys(why, FAULT_WRITE_FAILED, "cannot write in %s", dir);
	unlink(draft);
	return -1;
}

static char *path_of(const struct tree_store *store, const char *id)
{
	return xasprintf("%s/records/%s" SUFFIX, store->dir, id);
}

int record_save(const struct tree_store *store, const struct record *record, struct error *why)
{
	AUTO_JSON cJSON *json = cJSON_CreateObject();
	AUTO_FREE char *path = path_of(store, record->id);

	json_add_integer(json, "format", FORMAT);
	add_path(json, "workspace", record->workspace);
	json_add_string(json, "session_id", record->session_id);
	if (!text_equal(record->turn_id, record->id))
		json_add_string(json, "resumes", record->turn_id);
	json_add_string(json, "run_id", record->run_id);
	json_add_string(json, "program", record->program);
	add_path(json, "git_dir", record->git_dir);
	add_path(json, "git_common", record->git_common);
	add_path(json, "journal", record->journal);
	json_add_integer(json, "started", record->started_ms);
	json_add_integer(json, "ended", record->ended_ms);
	json_add_bool(json, "taken", record->is_taken);
	json_add_string(json, "state", state_names[record->state]);
	cJSON *excluded = json_add_array(json, "excluded"), *roots = json_add_array(json, "roots");

	for (size_t i = 0; i < record->excluded.count; i++)
		add_path(excluded, NULL, record->excluded.items[i]);
	for (size_t i = 0; i < record->root_count; i++) {
		const struct record_root *root = &record->roots[i];
		cJSON *entry = json_add_object(roots, NULL);

		add_path(entry, "path", root->path);
		json_add_bool(entry, "repository", root->is_repository);
		add_node(entry, "before", &root->before);
		add_node(entry, "after", &root->after);
		cJSON *undone = json_add_array(entry, "undone");

		for (size_t k = 0; k < root->undone_count; k++)
			add_node(undone, NULL, &root->undone[k]);
	}
	return write_json(path, json, record->state != RECORD_DONE, why);
}

static char *copy_field(const cJSON *json, const char *key)
{
	const char *text = json_get_string(json, key);

	return text ? xstrdup(text) : NULL;
}

static void parse_root(const cJSON *entry, struct record_root *root)
{
	*root = (struct record_root){ .path = parse_path(json_get(entry, "path")) };
	root->is_repository = json_get_bool(entry, "repository");
	root->before = parse_node(json_get(entry, "before"));
	root->after = parse_node(json_get(entry, "after"));
	JSON_EACH(node, json_get(entry, "undone"))
		*PUSH(root->undone, root->undone_count) = parse_node(node);
}

int record_load(const struct tree_store *store, const char *id, struct record *record,
		struct error *why)
{
	AUTO_FREE char *path = path_of(store, id);

	if (strchr(id, '/') || access(path, F_OK) < 0)
		return error_set(why, FAULT_BAD_INPUT, "there is no snapshot %s", id);
	AUTO_JSON cJSON *json = json_load(path, why);

	if (!json)
		return -1;
	*record = (struct record){ .id = xstrdup(id),
				   .turn_id = xstrdup(json_get_string_or(json, "resumes", id)),
				   .workspace = parse_path(json_get(json, "workspace")),
				   .session_id = copy_field(json, "session_id"),
				   .run_id = copy_field(json, "run_id"),
				   .program = copy_field(json, "program"),
				   .git_dir = parse_path(json_get(json, "git_dir")),
				   .git_common = parse_path(json_get(json, "git_common")),
				   .journal = parse_path(json_get(json, "journal")),
				   .started_ms = json_get_integer(json, "started", 0),
				   .ended_ms = json_get_integer(json, "ended", 0),
				   .is_taken = json_get_bool(json, "taken") };
	for (size_t i = 0; i < COUNT_OF(state_names); i++)
		if (json_member_is(json, "state", state_names[i]))
			record->state = (enum record_state)i;
	JSON_EACH(entry, json_get(json, "excluded")) {
		AUTO_FREE char *excluded = parse_path(entry);

		strings_add(&record->excluded, excluded ?: "");
	}
	JSON_EACH(entry, json_get(json, "roots"))
		if (json_get_string_or(entry, "path", "")[0] == '/')
			parse_root(entry, PUSH(record->roots, record->root_count));
	if (json_get_integer(json, "format", 0) == FORMAT && record->workspace &&
	    record->root_count > 0 && !record->git_dir == !record->git_common)
		return 0;
	record_release(record);
	return error_set(why, FAULT_BAD_INPUT, "%s is damaged, or from a later version", path);
}

static int open_in(struct tree_store *store, enum tree_store_place place, const char *id,
		   struct record *record, struct error *why)
{
	tree_store_close(store);
	if (tree_store_open(store, place, why) < 0 ||
	    tree_store_lock(store, TREE_LOCK_PACKS, LOCK_READER, NEVER, why) < 0)
		return -1;
	return record_load(store, id, record, why);
}

int record_open(struct tree_store *store, const char *id, struct record *record, struct error *why)
{
	if (open_in(store, STORE_APART_IF_PRESENT, id, record, &(struct error){ 0 }) == 0)
		return 0;
	return open_in(store, STORE_IN_STATE, id, record, why);
}

void record_remove(const struct tree_store *store, const char *id)
{
	AUTO_FREE char *path = path_of(store, id);

	unlink(path);
}

void record_release(struct record *record)
{
	free(record->id);
	free(record->turn_id);
	free(record->workspace);
	free(record->session_id);
	free(record->run_id);
	free(record->journal);
	free(record->program);
	free(record->git_dir);
	free(record->git_common);
	strings_release(&record->excluded);
	for (size_t i = 0; i < record->root_count; i++) {
		free(record->roots[i].path);
		free(record->roots[i].undone);
	}
	free(record->roots);
	*record = (struct record){ 0 };
}

static void list_names(const struct tree_store *store, const char *subdir, struct strings *names)
{
	AUTO_FREE char *path = path_join(store->dir, subdir);
	DIR *dir = opendir(path);

	if (!dir)
		return;
	for (const struct dirent *entry; (entry = readdir(dir));)
		if (entry->d_name[0] != '.')
			strings_add(names, entry->d_name);
	closedir(dir);
}

static int latest_first(const void *a, const void *b)
{
	const struct record *one = a, *other = b;

	return (one->started_ms < other->started_ms) - (one->started_ms > other->started_ms);
}

void record_list_read(const struct tree_store *store, struct record_list *list)
{
	AUTO_STRINGS struct strings names = { 0 };

	list_names(store, "records", &names);
	for (size_t i = 0; i < names.count; i++) {
		char *suffix = strrchr(names.items[i], '.');
		struct record record;

		if (!text_equal(suffix, SUFFIX))
			continue;
		*suffix = '\0';
		if (record_load(store, names.items[i], &record, &(struct error){ 0 }) == 0)
			*PUSH(list->items, list->count) = record;
	}
	if (list->count > 0)
		qsort(list->items, list->count, sizeof *list->items, latest_first);
}

void record_list_release(struct record_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		record_release(&list->items[i]);
	free(list->items);
	*list = (struct record_list){ 0 };
}

/* Taking snapshots. latest/DIGEST names the last one of each directory. */

static int take_root(struct record_root *root, struct scan *scan, struct error *why)
{
	struct digest name = digest_of(root->path, strlen(root->path));
	AUTO_FREE char *path = xasprintf("%s/latest/%s", scan->store->dir, name.text);
	AUTO_BUF struct buf boot = { 0 };
	struct error ignored;
	AUTO_JSON cJSON *latest = json_load(path, &ignored), *next = cJSON_CreateObject();
	struct tree_node base = parse_node(json_get(latest, "tree"));

	/* Packs are not synced, so after a restart they may lack what the tree says they have. */
	file_read("/proc/sys/kernel/random/boot_id", &boot, KIB, &ignored);
	scan->rereads = !json_member_is(latest, "boot", buf_text(&boot));
	scan->is_repository = root->is_repository;
	if (scan_tree(scan, root->path, &base, &root->before, why) < 0)
		return -1;
	if (!scan->rereads && memcmp(&base, &root->before, sizeof base) == 0)
		return 0;
	json_add_string(next, "boot", buf_text(&boot));
	add_node(next, "tree", &root->before);
	return write_json(path, next, false, why);
}

int record_take(struct record *record, struct scan *scan, struct error *why)
{
	scan->excluded = &record->excluded;
	for (size_t i = 0; i < record->root_count; i++) {
		struct record_root *root = &record->roots[i];

		/* Runs that start together take turns, so that only the first copies the files. */
		if (tree_store_lock(scan->store, root->path, LOCK_WRITER, NEVER, why) < 0)
			return -1;
		int status = take_root(root, scan, why);

		tree_store_unlock(scan->store, root->path);
		if (status < 0)
			return -1;
		if (root->before.flags & NODE_LEFT_OUT)
			return error_set(why, FAULT_WRITE_FAILED, "cannot read %s", root->path);
	}
	record->is_taken = true;
	return 0;
}

int record_scan(const struct record *record, const struct record_root *root, struct scan *scan,
		struct tree_node *now, struct error *why)
{
	scan->excluded = &record->excluded;
	scan->is_repository = root->is_repository;
	scan->follows_base = true;
	return scan_tree(scan, root->path, &root->before, now, why);
}

int record_scan_after(struct record *record, struct scan *scan, struct error *why)
{
	for (size_t i = 0; i < record->root_count; i++)
		if (record_scan(record, &record->roots[i], scan, &record->roots[i].after, why) < 0)
			return -1;
	return 0;
}

int record_compare(struct tree_store *store, const struct record *record,
		   struct tree_changes *changes, struct error *why)
{
	for (size_t i = 0; i < record->root_count; i++) {
		const struct record_root *root = &record->roots[i];

		if (tree_compare(store, root->path, &root->before, &root->after, changes, why) < 0)
			return -1;
	}
	return 0;
}

const char *record_name(const struct record *record)
{
	return record->journal ?: record->session_id ?: record->run_id ?: record->id;
}

char *record_running_lock(const struct record *record)
{
	return xasprintf("%s runs", record->id);
}

/* Paths. */

const struct record_root *record_root_of(const struct record *record, const char *path)
{
	for (size_t i = 0; i < record->root_count; i++)
		if (path_is_within(path, record->roots[i].path))
			return &record->roots[i];
	return NULL;
}

size_t record_repository_length(const struct record *record, const char *path)
{
	const struct record_root *root = record_root_of(record, path);

	if (!root || root->is_repository)
		return root ? strlen(root->path) : 0;
	for (const char *at = path + strlen(root->path); (at = strstr(at, "/.git"));) {
		at += strlen("/.git");
		if (!*at || *at == '/')
			return (size_t)(at - path);
	}
	return 0;
}

bool record_is_object(const struct record *record, const char *path)
{
	size_t length = record_repository_length(record, path);
	AUTO_FREE char *name = xasprintf("%s/", length > 0 ? path + length : "");

	return strstr(name, "/objects/") && !strstr(name, "/refs/");
}

const char *record_show_path(const struct record *record, const char *path)
{
	const char *rest = text_after(path, record->workspace);

	return rest && *rest == '/' ? rest + 1 : path;
}

int record_find(struct tree_store *store, const struct record *record, const char *path,
		struct tree_node *found, struct error *why)
{
	const struct record_root *root = record_root_of(record, path);

	*found = (struct tree_node){ 0 };
	return root ? tree_find(store, &root->before, path + strlen(root->path), found, why) : 0;
}

/* Pruning. */

struct marks {
	struct tree_store *store;
	struct table seen; /* the names of packs, and the places of listings */
	struct strings keys;
	int64_t size; /* of those packs */
};

static bool mark(struct marks *marks, const char *key)
{
	if (table_get(&marks->seen, key))
		return false;
	strings_add(&marks->keys, key);
	table_put(&marks->seen, marks->keys.items[marks->keys.count - 1], marks);
	return true;
}

static void mark_tree(struct marks *marks, const struct tree_node *node)
{
	AUTO_TREE_LISTING struct tree_listing listing = { 0 };
	struct pack_name pack = tree_pack_name(node->pack);
	struct stat status;

	/* A pack that is still linked from its repository takes no space of its own. */
	if (mark(marks, pack.text) && fstatat(marks->store->packs_fd, pack.text, &status, 0) == 0 &&
	    status.st_nlink == 1)
		marks->size += status.st_size;
	if (!S_ISDIR(node->mode))
		return;
	AUTO_FREE char *place =
		xasprintf("%s %jd %jd", pack.text, (intmax_t)node->offset, (intmax_t)node->size);

	if (mark(marks, place))
		tree_listing_open(&listing, marks->store, node, &(struct error){ 0 });
	for (; listing.name; tree_listing_advance(&listing))
		mark_tree(marks, &listing.node);
}

static void mark_record(struct marks *marks, const struct record *record)
{
	for (size_t i = 0; i < record->root_count; i++) {
		const struct record_root *root = &record->roots[i];

		mark_tree(marks, &root->before);
		mark_tree(marks, &root->after);
		for (size_t k = 0; k < root->undone_count; k++)
			mark_tree(marks, &root->undone[k]);
	}
}

static void prune_records(struct marks *marks, int64_t age_max_ms)
{
	AUTO_RECORD_LIST struct record_list list = { 0 };
	int64_t now = clock_unix_ms();

	record_list_read(marks->store, &list);
	for (size_t i = 0; i < list.count; i++) {
		const struct record *record = &list.items[i];
		int64_t age = now - (record->ended_ms ?: record->started_ms);
		/* One large workspace must not cost the others their latest runs. */
		bool is_due = age > age_max_ms || (marks->size > STORE_MAX && age > HOUR_MS);

		if (is_due && tree_store_lock(marks->store, record->id, LOCK_WRITER, 0,
					      &(struct error){ 0 }) > 0)
			record_remove(marks->store, record->id);
		else
			mark_record(marks, record);
	}
}

/* A directory's latest snapshot is forgotten when no record holds it any more. */
static void prune_latest(struct marks *marks)
{
	AUTO_STRINGS struct strings names = { 0 };

	list_names(marks->store, "latest", &names);
	for (size_t i = 0; i < names.count; i++) {
		AUTO_FREE char *path = xasprintf("%s/latest/%s", marks->store->dir, names.items[i]);
		AUTO_JSON cJSON *latest = json_load(path, &(struct error){ 0 });
		struct tree_node tree = parse_node(json_get(latest, "tree"));

		if (table_get(&marks->seen, tree_pack_name(tree.pack).text))
			mark_tree(marks, &tree);
		else
			unlink(path);
	}
}

void record_prune(struct tree_store *store, int64_t age_max_ms)
{
	AUTO_STRINGS struct strings packs = { 0 };
	struct marks marks = { store };

	if (tree_store_lock(store, TREE_LOCK_PACKS, LOCK_WRITER, 0, &(struct error){ 0 }) <= 0)
		return;
	prune_records(&marks, age_max_ms);
	prune_latest(&marks);
	list_names(store, "packs", &packs);
	for (size_t i = 0; i < packs.count; i++)
		if (!table_get(&marks.seen, packs.items[i]))
			unlinkat(store->packs_fd, packs.items[i], 0);
	futimens(store->lock_fd, NULL);
	tree_store_unlock(store, TREE_LOCK_PACKS);
	table_release(&marks.seen);
	strings_release(&marks.keys);
}

/* The time of the lock file is that of the last pruning. */
void record_prune_if_due(struct tree_store *store, int64_t bytes_stored)
{
	struct stat status;

	if (bytes_stored > PRUNE_AFTER_BYTES ||
	    (fstat(store->lock_fd, &status) == 0 &&
	     clock_unix_ms() - status.st_mtime * SECOND_MS > HOUR_MS))
		record_prune(store, RECORD_AGE_MAX_MS);
}
