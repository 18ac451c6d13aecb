#include "prove/merge.h"

#include <stdlib.h>

#include "base/table.h"
#include "base/text.h"
#include "prove/conventions.h"

#define AUTO_TABLE AUTO(table_release)

void merge_split_words(const char *text, struct strings *words)
{
	static const char separators[] = " \t\r\n\\;&|\"'";

	while (*(text += strspn(text, separators))) {
		size_t length = strcspn(text, separators);

		strings_addf(words, "%.*s", (int)length, text);
		text += length;
	}
}

/* Adds the blanks before each word, and then the word; and last the blanks at the end. The end of
 * a line is a word, unless the line is continued. So is a parenthesis that is not make's. */
static void split_keeping_blanks(const char *text, struct strings *pieces)
{
	for (size_t open = 0;;) {
		const char *word = text, *end;

		while (*(word += strspn(word, " \t\r")) == '\\' && word[1] == '\n')
			word += 2;
		strings_addf(pieces, "%.*s", (int)(word - text), text);
		if (!*word)
			return;
		for (end = word; !strchr(" \t\r\n", *end) && (*end != ')' || open > 0); end++)
			open += (size_t)(text_after(end, "$(") != NULL) - (*end == ')');
		text = MAX(end, word + 1);
		strings_addf(pieces, "%.*s", (int)(text - word), word);
	}
}

static bool is_source_word(const char *word)
{
	return convention_count("source_word", word) && !convention_count("test_word", word);
}

/* The end of the sources that start at the word `at`. */
static size_t skip_sources(const struct strings *pieces, size_t at)
{
	while (at < pieces->count && is_source_word(pieces->items[at]))
		at += 2;
	return at;
}

static bool differ_only_in_sources(const struct strings *old, const struct strings *new)
{
	size_t o = 1, n = 1;

	for (; o = skip_sources(old, o), n = skip_sources(new, n), o < old->count && n < new->count;
	     o += 2, n += 2)
		if (!text_equal(old->items[o], new->items[n]))
			return false;
	return o >= old->count && n >= new->count;
}

static void index_words(const struct strings *pieces, struct table *words)
{
	for (size_t i = 1; i < pieces->count; i += 2)
		table_put(words, pieces->items[i], pieces->items[i]);
}

void merge_sources(const char *old_text, const char *new_text, struct buf *out)
{
	AUTO_STRINGS struct strings old = { 0 }, new = { 0 }, added = { 0 };
	AUTO_TABLE struct table in_old = { 0 }, in_new = { 0 }, followers = { 0 };
	const char *anchor = NULL;

	split_keeping_blanks(old_text, &old);
	split_keeping_blanks(new_text, &new);
	if (differ_only_in_sources(&old, &new)) {
		buf_puts(out, new_text);
		return;
	}
	index_words(&old, &in_old);
	index_words(&new, &in_new);
	/* A new source goes after the old word that it follows. */
	for (size_t i = 1; i < new.count; i += 2) {
		const char *word = new.items[i];

		if (table_get(&in_old, word)) {
			anchor = text_equal(word, "\n") ? NULL : word;
		} else if (anchor && is_source_word(word)) {
			const char *earlier = table_get(&followers, anchor) ?: "";

			if (strstr(earlier, word))
				continue;
			strings_addf(&added, "%s %s", earlier, word);
			table_put(&followers, anchor, added.items[added.count - 1]);
		}
	}
	for (size_t i = 1; i < old.count; i += 2) {
		const char *word = old.items[i];

		buf_puts(out, old.items[i - 1]);
		if (table_get(&in_new, word) || !is_source_word(word) || added.count == 0)
			buf_puts(out, word);
		buf_puts(out, table_get(&followers, word) ?: "");
	}
	buf_puts(out, old.items[old.count - 1]);
}

/* The matches of a pattern in the old text. */
struct parts {
	struct strings keys, texts; /* a key starts with the count of the earlier ones like it */
	struct table by_key;
	struct table repeats; /* from a key without its count to the latest with it */
};

static void parts_release(struct parts *parts)
{
	strings_release(&parts->keys);
	strings_release(&parts->texts);
	table_release(&parts->by_key);
	table_release(&parts->repeats);
}

static void add_part(struct parts *parts, const struct search *search)
{
	AUTO_FREE char *key = search_key(search);
	const char *latest = table_get(&parts->repeats, key);

	strings_addf(&parts->keys, "%lu %s", latest ? strtoul(latest, NULL, 10) + 1 : 0, key);
	latest = parts->keys.items[parts->keys.count - 1];
	table_put(&parts->repeats, strchr(latest, ' ') + 1, latest);
	strings_addf(&parts->texts, "%.*s", (int)(search->end - search->start),
		     search->text + search->start);
	table_put(&parts->by_key, parts->keys.items[parts->keys.count - 1],
		  parts->texts.items[parts->texts.count - 1]);
}

static bool equal_but_for_last_blanks(const char *a, const char *b)
{
	while (*a && *a == *b)
		a++, b++;
	return text_is_blank(a) && text_is_blank(b);
}

/* False if the parts cannot be put in their places. */
static bool restore_parts(const struct merge *merge, struct buf *out)
{
	const char *pattern = json_get_string(merge->convention, "parts");
	struct search in_old = { pattern, merge->old, strlen(merge->old) };
	struct search in_new = { pattern, merge->new, strlen(merge->new) };
	AUTO(parts_release) struct parts old = { 0 }, new = { 0 };
	size_t copied = 0;

	while (search_next(&in_old))
		add_part(&old, &in_old);
	while ((merge->had_tests || old.keys.count > 0) && search_next(&in_new)) {
		add_part(&new, &in_new);
		const char *before = table_get(&old.by_key, new.keys.items[new.keys.count - 1]);
		const char *after = new.texts.items[new.texts.count - 1];

		buf_append(out, merge->new + copied, in_new.start - copied);
		copied = in_new.end;
		if (before && json_get_bool(merge->convention, "takes_sources"))
			merge_sources(before, after, out);
		else if (before)
			buf_puts(out, equal_but_for_last_blanks(before, after) ? after : before);
	}
	buf_puts(out, merge->new + copied);
	for (size_t i = 0; i < old.keys.count; i++) {
		if (table_get(&new.by_key, old.keys.items[i]))
			continue;
		if (!json_get_bool(merge->convention, "appends"))
			return false;
		buf_printf(out, "\n%s\n", old.texts.items[i]);
	}
	return !in_old.gave_up && !in_new.gave_up;
}

static void restore_examples(const struct merge *merge, const char *text, struct buf *out)
{
	const char *pattern = json_get_string(merge->convention, "examples");
	struct search in_old = { pattern, merge->old, strlen(merge->old) };
	struct search in_new = { pattern, text, strlen(text) };
	AUTO(parts_release) struct parts old = { 0 }, new = { 0 };
	size_t copied = 0;

	while (search_next(&in_old))
		add_part(&old, &in_old);
	while (search_next(&in_new)) {
		add_part(&new, &in_new);
		const char *before = table_get(&old.by_key, new.keys.items[new.keys.count - 1]);

		/* An inner comment and an outer one cannot stand for each other. */
		if (!before || strstr(text, before) ||
		    strncmp(before, text + in_new.start, strspn(before, " \t/!")) != 0)
			continue;
		buf_append(out, text + copied, in_new.start - copied);
		buf_puts(out, before);
		copied = in_new.end;
	}
	buf_puts(out, text + copied);
}

static void remove_forbidden(const struct merge *merge, const char *text, struct buf *out)
{
	const char *pattern = json_get_string(merge->convention, "forbidden");
	struct search in_old = { pattern, merge->old, strlen(merge->old) };
	struct search in_new = { pattern, text, strlen(text) };
	AUTO_STRINGS struct strings allowed = { 0 };
	size_t copied = 0;

	while (search_next(&in_old))
		strings_addf(&allowed, "%.*s", (int)(in_old.end - in_old.start),
			     merge->old + in_old.start);
	while (search_next(&in_new)) {
		AUTO_FREE char *match = xstrndup(text + in_new.start, in_new.end - in_new.start);
		AUTO_FREE char *key = search_key(&in_new);
		bool is_allowed = !text_equal(key, match) && !strstr(merge->old, key);

		/* Each match in the old text allows one in the new. */
		for (size_t i = 0; i < allowed.count && !is_allowed; i++)
			if (text_equal(allowed.items[i], match)) {
				allowed.items[i][0] = '\0';
				is_allowed = true;
			}
		if (is_allowed)
			continue;
		buf_append(out, text + copied, in_new.start - copied);
		copied = in_new.end;
	}
	buf_puts(out, text + copied);
}

void merge_by_patterns(const struct merge *merge, struct buf *out)
{
	AUTO_BUF struct buf with_parts = { 0 }, with_examples = { 0 };

	if (!restore_parts(merge, &with_parts)) {
		buf_puts(out, merge->old);
		return;
	}
	restore_examples(merge, with_parts.data, &with_examples);
	remove_forbidden(merge, with_examples.data, out);
}

static cJSON *parse_package(const char *text)
{
	text = text_after(text, UTF8_BOM) ?: text;
	return json_parse(text, strlen(text), JSON_STRICT, &(struct error){ 0 });
}

/* Adds the scripts that the commands lead to, with those that npm runs before and after them. */
static void find_scripts(const cJSON *scripts, const char *commands, struct strings *names)
{
	AUTO_STRINGS struct strings words = { 0 };

	merge_split_words(commands, &words);
	strings_add(&words, "test");
	JSON_EACH(script, scripts) {
		const char *name = script->string, *command = json_string(script);

		if (!name || !command || strings_contain(names, name) ||
		    convention_count("no_test_script", command) ||
		    (!strings_contain(&words, name) && !text_after(name, "test:")))
			continue;
		strings_add(names, name);
		strings_addf(names, "pre%s", name);
		strings_addf(names, "post%s", name);
		AUTO_FREE char *before = xasprintf("pre%s", name),
			       *after = xasprintf("post%s", name);

		find_scripts(scripts, command, names);
		find_scripts(scripts, json_get_string_or(scripts, before, ""), names);
		find_scripts(scripts, json_get_string_or(scripts, after, ""), names);
	}
}

void package_list_commands(const char *text, const char *commands, struct buf *out)
{
	AUTO_JSON cJSON *package = parse_package(text);
	const cJSON *scripts = json_get(package, "scripts");
	AUTO_STRINGS struct strings names = { 0 };

	find_scripts(scripts, commands, &names);
	for (size_t i = 0; i < names.count; i++)
		buf_printf(out, "%s\n", json_get_string_or(scripts, names.items[i], ""));
}

/* Returns whether the field had changed. */
static bool restore_field(const cJSON *old, cJSON *new, const char *name)
{
	const cJSON *before = json_get(old, name), *after = json_get(new, name);

	if ((!before && !after) || cJSON_Compare(before, after, true))
		return false;
	json_remove(new, name);
	json_add_copy(new, name, before);
	return true;
}

void merge_package(const struct merge *merge, struct buf *out)
{
	AUTO_JSON cJSON *old = parse_package(merge->old), *new = parse_package(merge->new);
	AUTO_STRINGS struct strings names = { 0 };
	bool has_changed = false;

	if (!cJSON_IsObject(new)) {
		buf_puts(out, merge->old);
		return;
	}
	cJSON *scripts = (cJSON *)json_get(new, "scripts");

	if (!cJSON_IsObject(scripts))
		scripts = json_set(new, "scripts", cJSON_CreateObject());
	find_scripts(json_get(old, "scripts"), merge->commands, &names);
	for (size_t i = 0; i < names.count; i++)
		has_changed |= restore_field(json_get(old, "scripts"), scripts, names.items[i]);
	JSON_EACH(field, merge->had_tests ? json_get(merge->convention, "fields") : NULL)
		has_changed |= restore_field(old, new, json_string(field));
	if (has_changed)
		json_write(out, new);
	else
		buf_puts(out, merge->new);
}
