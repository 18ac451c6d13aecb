#include "html.h"

#include <libxml/HTMLparser.h>
#include <stdlib.h>

#include "base/text.h"
#include "http/pool.h"

/* libxml2 stops at 256 levels, which also bounds the recursion here. */
enum { DEPTH_MAX = 255, INDENT_MAX = 8, LINK_MAX = 500 };

static const char unseen[] = "script style noscript template svg canvas iframe object select";
static const char paragraphs[] = "title p table blockquote dl hr figure section article main "
				 "header footer nav aside form details address";
static const char lines[] = "div tr dt dd caption figcaption summary fieldset";

struct writer {
	struct buf *out;
	char *base;
	/* What separates the next word from the last: it is written only if a word comes. */
	int breaks;
	bool space;
	struct buf opening; /* marks that wait for a word too */

	int depth, list_depth;
	long number; /* of the next item, in a numbered list; else -1 */
	bool is_verbatim, is_too_deep;
};

static void write_children(struct writer *writer, const xmlNode *parent);

static bool is(const xmlNode *node, const char *name)
{
	return text_equal((const char *)node->name, name);
}

static bool is_among(const xmlNode *node, const char *names)
{
	return word_is_listed((const char *)node->name, names);
}

static const char *attribute(const xmlNode *node, const char *name)
{
	const xmlAttr *found = xmlHasProp(node, (const xmlChar *)name);

	if (!found)
		return NULL;
	return found->children ? (const char *)found->children->content : "";
}

static void ask_for_breaks(struct writer *writer, int count)
{
	writer->breaks = MAX(writer->breaks, count);
}

static void write_word(struct writer *writer, const char *word, size_t length)
{
	struct buf *out = writer->out;

	if (out->length > 0)
		buf_append(out, writer->breaks ? "\n\n" : " ",
			   (size_t)writer->breaks ?: writer->space);
	buf_puts(out, buf_text(&writer->opening));
	buf_append(out, word, length);
	buf_truncate(&writer->opening, 0);
	writer->breaks = 0;
	writer->space = false;
}

static void write_text(struct writer *writer, const char *text)
{
	if (writer->is_verbatim) {
		for (; *text; text++)
			if (*text != '\r')
				buf_putc(writer->out, *text);
		return;
	}
	while (*text) {
		size_t length = strcspn(text, " \t\r\n\f");

		if (length > 0)
			write_word(writer, text, length);
		else
			writer->space = true;
		text += length ?: 1;
	}
}

/* The marks are left out if there is no text between them. */
static void write_marked(struct writer *writer, const xmlNode *node, const char *before,
			 const char *after)
{
	size_t waiting = writer->opening.length, written = writer->out->length;

	buf_puts(&writer->opening, before);
	write_children(writer, node);
	if (writer->out->length > written)
		buf_puts(writer->out, after);
	else
		buf_truncate(&writer->opening, waiting);
}

static void write_line(struct writer *writer, const xmlNode *node, const char *mark, int breaks)
{
	ask_for_breaks(writer, breaks);
	write_marked(writer, node, mark, "");
	ask_for_breaks(writer, breaks);
}

static void write_link(struct writer *writer, const xmlNode *node)
{
	const char *link = attribute(node, "href") ?: "";
	AUTO_FREE char *url = *link && *link != '#' ? http_url_resolve(writer->base, link) : NULL;
	bool is_useful = url && strlen(url) <= LINK_MAX;
	AUTO_FREE char *target = is_useful ? xasprintf("](%s)", url) : NULL;

	write_marked(writer, node, target ? "[" : "", target ?: "");
}

static void write_verbatim(struct writer *writer, const xmlNode *node)
{
	struct buf *out = writer->out;

	ask_for_breaks(writer, 2);
	write_word(writer, "```\n", strlen("```\n"));
	writer->is_verbatim = true;
	write_children(writer, node);
	writer->is_verbatim = false;
	buf_puts(out, out->data[out->length - 1] == '\n' ? "```" : "\n```");
	ask_for_breaks(writer, 2);
}

static void write_list(struct writer *writer, const xmlNode *node)
{
	long outer = writer->number;
	int breaks = writer->list_depth++ > 0 ? 1 : 2;

	writer->number =
		is(node, "ol") ? (int)strtol(attribute(node, "start") ?: "1", NULL, 10) : -1;
	write_line(writer, node, "", breaks);
	writer->list_depth--;
	writer->number = outer;
}

static void write_item(struct writer *writer, const xmlNode *node)
{
	int indent = 2 * MIN(MAX(writer->list_depth - 1, 0), INDENT_MAX);
	AUTO_FREE char *mark = writer->number < 0 ?
				       xasprintf("%*s- ", indent, "") :
				       xasprintf("%*s%ld. ", indent, "", writer->number++);

	write_line(writer, node, mark, 1);
}

static void write_cell(struct writer *writer, const xmlNode *node)
{
	if (xmlPreviousElementSibling((xmlNode *)node))
		write_text(writer, " | ");
	write_children(writer, node);
}

static void write_image(struct writer *writer, const xmlNode *node)
{
	const char *alt = attribute(node, "alt") ?: "";
	AUTO_FREE char *text = xasprintf("[image: %s]", alt);

	if (!text_is_blank(alt))
		write_text(writer, text);
}

static void write_break(struct writer *writer, const xmlNode *node)
{
	(void)node;
	writer->breaks = MIN(writer->breaks + 1, 2);
}

static void write_code(struct writer *writer, const xmlNode *node)
{
	write_marked(writer, node, "`", "`");
}

static void take_base(struct writer *writer, const xmlNode *node)
{
	char *base = http_url_resolve(writer->base, attribute(node, "href") ?: "");

	if (base) {
		free(writer->base);
		writer->base = base;
	}
}

static void write_element(struct writer *writer, const xmlNode *node)
{
	static const struct {
		const char *name;
		void (*write)(struct writer *, const xmlNode *);
	} special[] = {
		{ "a", write_link },	{ "pre", write_verbatim }, { "ul", write_list },
		{ "ol", write_list },	{ "li", write_item },	   { "td", write_cell },
		{ "th", write_cell },	{ "img", write_image },	   { "br", write_break },
		{ "code", write_code }, { "base", take_base },
	};
	const char *name = (const char *)node->name;

	for (size_t i = 0; i < COUNT_OF(special); i++) {
		if (is(node, special[i].name)) {
			special[i].write(writer, node);
			return;
		}
	}
	if (name[0] == 'h' && name[1] >= '1' && name[1] <= '6' && !name[2])
		write_line(writer, node, &"###### "['6' - name[1]], 2);
	else
		write_line(writer, node, "",
			   is_among(node, paragraphs) ? 2 : is_among(node, lines));
}

static void write_children(struct writer *writer, const xmlNode *parent)
{
	writer->is_too_deep |= ++writer->depth > DEPTH_MAX;
	for (const xmlNode *node = parent->children; node; node = node->next) {
		if (node->type == XML_TEXT_NODE || node->type == XML_CDATA_SECTION_NODE)
			write_text(writer, (const char *)node->content ?: "");
		if (node->type != XML_ELEMENT_NODE || is_among(node, unseen) ||
		    attribute(node, "hidden"))
			continue;
		if (!writer->is_verbatim)
			write_element(writer, node);
		else if (is(node, "br"))
			write_text(writer, "\n");
		else
			write_children(writer, node);
	}
	writer->depth--;
}

void html_append_text(struct buf *out, const struct buf *page, bool is_utf8, const char *url)
{
	int options = HTML_PARSE_RECOVER | HTML_PARSE_NOERROR | HTML_PARSE_NOWARNING |
		      HTML_PARSE_NONET | (is_utf8 ? HTML_PARSE_IGNORE_ENC : 0);
	xmlDoc *document = htmlReadMemory(page->data, (int)page->length, NULL,
					  is_utf8 ? "UTF-8" : NULL, options);
	struct writer writer = { .out = out, .base = xstrdup(url), .number = -1 };

	if (document)
		write_children(&writer, (const xmlNode *)document);
	if (writer.is_too_deep)
		buf_puts(out, "\n[the page nests too deeply to be read further; `raw` gives all]");
	if (out->length > 0)
		buf_putc(out, '\n');
	xmlFreeDoc(document);
	buf_release(&writer.opening);
	free(writer.base);
}
