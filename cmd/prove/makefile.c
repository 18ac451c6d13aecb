/* Which rules and variables of a makefile define the check. Nothing is expanded or run. */
#include <stdlib.h>

#include "base/table.h"
#include "base/text.h"
#include "prove/conventions.h"
#include "prove/merge.h"

enum statement_kind {
	STATEMENT_COMMENT,
	STATEMENT_RULE, /* with its recipe */
	STATEMENT_VARIABLE,
	STATEMENT_DIRECTIVE, /* a conditional or a define is one statement, to its end */
};

struct statement {
	enum statement_kind kind;
	char *text;
	const char *body;     /* in `text`: what follows the targets, or the variable's operator */
	struct strings names; /* the targets, the variable, or those that a directive holds */
	char *key;	      /* the same for the statement that stands for it in another version */
	size_t repeats;	      /* of the first with a key: how many later ones would have had it */
	bool defines_check;
	bool is_used; /* by one that does */
};

struct makefile {
	struct statement *statements;
	size_t count;
	struct table by_key;
	struct strings words; /* of the statements that define the check, and of the commands */
	struct table mentioned, referenced; /* of those: as they stand, and as $(NAME) */
};

static void makefile_release(struct makefile *file)
{
	for (size_t i = 0; i < file->count; i++) {
		free(file->statements[i].text);
		free(file->statements[i].key);
		strings_release(&file->statements[i].names);
	}
	free(file->statements);
	strings_release(&file->words);
	table_release(&file->by_key);
	table_release(&file->mentioned);
	table_release(&file->referenced);
}

static const char *next_line(const char *line)
{
	const char *end = strchrnul(line, '\n');

	while (*end && end > line && end[-1] == '\\')
		end = strchrnul(end + 1, '\n');
	return *end ? end + 1 : end;
}

static bool starts_with(const char *line, const char *word)
{
	const char *rest = text_after(line + strspn(line, " "), word);

	return rest && strchr(" \t(\r\n", *rest);
}

static bool opens_block(const char *line)
{
	return starts_with(line, "ifeq") || starts_with(line, "ifneq") ||
	       starts_with(line, "ifdef") || starts_with(line, "ifndef") ||
	       starts_with(line, "define");
}

static const char *skip_block(const char *line)
{
	int depth = 0;

	do {
		depth += opens_block(line) -
			 (starts_with(line, "endif") || starts_with(line, "endef"));
		line = next_line(line);
	} while (*line && depth > 0);
	return line;
}

static bool is_comment(const char *line)
{
	return strchr("#\n", line[strspn(line, " \t\r")]);
}

static const char *skip_recipe(const char *end)
{
	for (const char *line = end; *line;) {
		if (opens_block(line) && *next_line(line) == '\t')
			end = line = skip_block(line);
		else if (*line == '\t')
			end = line = next_line(line);
		else if (is_comment(line))
			line = next_line(line);
		else
			break;
	}
	return end;
}

/* The first : or = of the line that is not in a reference; or NULL. */
static const char *find_operator(const char *line, const char *end)
{
	for (int depth = 0; line < end; line++) {
		depth += (*line == '(' || *line == '{') - (*line == ')' || *line == '}');
		if (depth == 0 && (*line == ':' || *line == '='))
			return line;
	}
	return NULL;
}

/* Adds the targets or the variable of one line, and returns where its body starts. */
static const char *read_head(const char *line, enum statement_kind *kind, struct strings *names)
{
	const char *sign = find_operator(line, next_line(line));

	*kind = is_comment(line) ? STATEMENT_COMMENT : STATEMENT_DIRECTIVE;
	if (!sign || is_comment(line))
		return line;
	const char *body = sign + strspn(sign, ":");
	AUTO_FREE char *head = xstrndup(line, (size_t)(sign - line));

	*kind = *body == '=' ? STATEMENT_VARIABLE : STATEMENT_RULE;
	head[strcspn(head, "+?!")] = '\0';
	merge_split_words(head, names);
	return body + (*body == '=');
}

static const char *read_statement(const char *start, struct statement *statement)
{
	const char *end = next_line(start), *body = start;
	enum statement_kind inner;

	if (opens_block(start)) {
		statement->kind = STATEMENT_DIRECTIVE;
		end = skip_block(start);
		AUTO_FREE char *first = xstrndup(start, strcspn(start, "\n"));

		merge_split_words(text_after(first, "define") ?: "", &statement->names);
		for (const char *line = next_line(start); line < end; line = next_line(line))
			if (*line != '\t')
				read_head(line, &inner, &statement->names);
	} else {
		body = read_head(start, &statement->kind, &statement->names);
	}
	if (statement->kind == STATEMENT_RULE)
		end = skip_recipe(end);
	statement->text = xstrndup(start, (size_t)(end - start));
	statement->body = statement->text + (body - start);
	return end;
}

static void parse(struct makefile *file, const char *text)
{
	while (*text)
		text = read_statement(text, PUSH(file->statements, file->count));
	for (struct statement *each = file->statements; each < file->statements + file->count;
	     each++) {
		AUTO_BUF struct buf key = { 0 };

		if (each->kind == STATEMENT_COMMENT)
			continue;
		buf_printf(&key, "%d", (int)each->kind);
		if (each->kind == STATEMENT_DIRECTIVE)
			buf_append(&key, each->text, strcspn(each->text, "\r\n"));
		else
			for (size_t i = 0; i < each->names.count; i++)
				buf_printf(&key, " %s", each->names.items[i]);
		struct statement *first = table_get(&file->by_key, key.data);

		if (first)
			buf_printf(&key, "\n%zu", ++first->repeats);
		each->key = buf_detach(&key);
		table_put(&file->by_key, each->key, each);
	}
}

static void note_words(struct makefile *file, const char *text)
{
	size_t first = file->words.count;

	merge_split_words(text, &file->words);
	for (size_t i = first; i < file->words.count; i++)
		table_put(&file->mentioned, file->words.items[i], file);
	for (const char *at = text; (at = strchr(at, '$')); at++) {
		if (at[1] != '(' && at[1] != '{')
			continue;
		const char *name = text_after(at + 2, "call ") ?: at + 2;

		strings_addf(&file->words, "%.*s", (int)strcspn(name, ")}:, $"), name);
		table_put(&file->referenced, file->words.items[file->words.count - 1], file);
	}
}

static bool any_name_matches(const struct statement *statement, const char *pattern)
{
	for (size_t i = 0; i < statement->names.count; i++)
		if (convention_count(pattern, statement->names.items[i]))
			return true;
	return false;
}

static bool any_name_in(const struct statement *statement, const struct table *table)
{
	for (size_t i = 0; i < statement->names.count; i++)
		if (table_get(table, statement->names.items[i]))
			return true;
	return false;
}

static bool is_special(const struct statement *statement)
{
	return any_name_matches(statement, "make_special_variable") ||
	       any_name_matches(statement, "make_special_target") ||
	       starts_with(statement->text, "export");
}

/* Whether a statement defines the check, given what is known so far of the old makefile. */
static bool defines_check(const struct makefile *old, const struct statement *statement)
{
	bool names_tests = convention_count("test_word", statement->text);

	if (statement->kind == STATEMENT_COMMENT)
		return false;
	if (is_special(statement))
		return true;
	if (statement->kind == STATEMENT_RULE)
		return !any_name_matches(statement, "make_chore") &&
		       (names_tests || (any_name_in(statement, &old->mentioned) &&
					!strstr(statement->body, " -o")));
	if (any_name_in(statement, &old->referenced))
		return names_tests || !any_name_matches(statement, "make_build_variable");
	return statement->kind == STATEMENT_DIRECTIVE && names_tests;
}

static void find_check(struct makefile *file, const char *commands)
{
	bool needs_goal = convention_count("make_default_goal", commands);

	note_words(file, commands);
	for (bool has_grown = true; has_grown;) {
		has_grown = false;
		for (size_t i = 0; i < file->count; i++) {
			struct statement *each = &file->statements[i];
			bool is_goal =
				needs_goal && each->kind == STATEMENT_RULE && each->text[0] != '.';

			needs_goal &= !is_goal;
			each->is_used = any_name_in(each, &file->referenced);
			if (each->defines_check || (!is_goal && !defines_check(file, each)))
				continue;
			each->defines_check = has_grown = true;
			note_words(file, each->text);
			for (size_t n = 0; n < each->names.count; n++)
				table_put(&file->mentioned, each->names.items[n], file);
		}
	}
}

void makefile_list_commands(const char *text, const char *commands, struct buf *out,
			    struct strings *targets)
{
	AUTO(makefile_release) struct makefile file = { 0 };

	parse(&file, text);
	find_check(&file, commands);
	for (size_t i = 0; i < file.count; i++) {
		const struct statement *each = &file.statements[i];

		if (!each->defines_check)
			continue;
		if (each->kind == STATEMENT_RULE) {
			strings_add_all(targets, &each->names);
			buf_printf(out, "%s\n", each->body + strcspn(each->body, ";\n"));
		} else if (strstr(each->body, "./") || strstr(each->body, ".sh")) {
			buf_printf(out, "%s\n", each->body);
		}
	}
}

static bool overrides_target(const struct makefile *old, const struct statement *added)
{
	for (size_t i = 0; i < old->count; i++)
		for (size_t n = 0; old->statements[i].defines_check && n < added->names.count; n++)
			if (strings_contain(&old->statements[i].names, added->names.items[n]))
				return true;
	return any_name_in(added, &old->mentioned) && any_name_matches(added, "test_word");
}

/* Whether a statement that the old makefile lacks changes what its check does. */
static bool alters_check(const struct makefile *old, const struct statement *added)
{
	if (added->kind == STATEMENT_COMMENT)
		return false;
	if (is_special(added) || overrides_target(old, added))
		return true;
	if (added->kind == STATEMENT_RULE)
		return added->text[0] == '%' && convention_count("weakening", added->text);
	if (added->kind == STATEMENT_DIRECTIVE && added->names.count == 0)
		return !strstr(added->text, ".d") && !strstr(added->text, "DEP") &&
		       !starts_with(added->text, "vpath");
	return convention_count("weakening", added->text) ||
	       (any_name_in(added, &old->referenced) && defines_check(old, added));
}

static void append_statement(struct buf *out, const char *text)
{
	if (out->length > 0 && out->data[out->length - 1] != '\n')
		buf_putc(out, '\n');
	buf_puts(out, text);
}

/* Variables go before the rest of the file, and rules after it. */
static void append_missing(const struct makefile *old, const struct makefile *new, bool variables,
			   struct buf *out)
{
	for (const struct statement *each = old->statements; each < old->statements + old->count;
	     each++)
		if ((each->defines_check || each->is_used) && !table_get(&new->by_key, each->key) &&
		    (each->kind == STATEMENT_VARIABLE) == variables &&
		    (each->defines_check || !any_name_in(each, &new->mentioned)))
			append_statement(out, each->text);
}

static const struct statement *default_goal(const struct makefile *file)
{
	for (size_t i = 0; i < file->count; i++)
		if (file->statements[i].kind == STATEMENT_RULE &&
		    file->statements[i].text[0] != '.')
			return &file->statements[i];
	return NULL;
}

void merge_makefile(const struct merge *merge, struct buf *out)
{
	AUTO(makefile_release) struct makefile old = { 0 }, new = { 0 };
	bool has_check = false;

	parse(&old, merge->old);
	parse(&new, merge->new);
	find_check(&old, merge->commands);
	for (size_t i = 0; i < old.count; i++)
		has_check |= old.statements[i].defines_check &&
			     old.statements[i].kind != STATEMENT_VARIABLE;
	if (!has_check && !merge->had_tests) {
		buf_puts(out, merge->new);
		return;
	}
	for (size_t i = 0; i < new.count; i++)
		for (size_t n = 0; n < new.statements[i].names.count; n++)
			table_put(&new.mentioned, new.statements[i].names.items[n], &new);
	append_missing(&old, &new, true, out);
	for (const struct statement *each = new.statements; each < new.statements + new.count;
	     each++) {
		const struct statement *before =
			each->key ? table_get(&old.by_key, each->key) : NULL;

		append_statement(out, "");
		if (before &&
		    (before->defines_check || convention_count("weakening", each->text) >
						      convention_count("weakening", before->text)))
			merge_sources(before->text, each->text, out);
		else if (before || !alters_check(&old, each))
			buf_puts(out, each->text);
	}
	append_missing(&old, &new, false, out);
	const struct statement *goal = default_goal(&old), *new_goal = default_goal(&new);

	if (goal && goal->names.count > 0 && new_goal && !text_equal(goal->key, new_goal->key) &&
	    convention_count("make_default_goal", merge->commands) &&
	    !strstr(merge->old, ".DEFAULT_GOAL"))
		buf_printf(out, "\n.DEFAULT_GOAL := %s\n", goal->names.items[0]);
}
