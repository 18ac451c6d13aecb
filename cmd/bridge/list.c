/* --list: what each adapter can honour, and where its program is. */
#include <unistd.h>

#include "base/text.h"
#include "bridge/adapter.h"
#include "bridge/bridge.h"

#define COLUMNS "%-*s  %-5s  %-7s  %-5s  %-5s  %-7s  %-6s  "

static const char *yes_or_no(bool truth)
{
	return truth ? "yes" : "no";
}

static void add_row(struct buf *table, int width, const cJSON *adapter, const char *bin)
{
	AUTO_FREE char *path = adapter_find_program(bin ?: adapter_program(adapter));
	const char *shown = path ?: "not installed";

	buf_printf(table, COLUMNS, width, adapter->string,
		   yes_or_no(adapter_takes(adapter, "{model}")),
		   yes_or_no(adapter_takes(adapter, "{session}")),
		   yes_or_no(adapter_takes(adapter, "{max_steps}")),
		   yes_or_no(adapter_right(adapter, "allow")),
		   adapter_right(adapter, "sandbox") ? "own" : "ours",
		   adapter_takes(adapter, "{prompt}")	   ? "argv" :
		   adapter_takes(adapter, "{prompt_file}") ? "file" :
							     "stdin");
	text_append_visible(table, shown, strlen(shown), TEXT_ONE_LINE);
	buf_putc(table, '\n');
}

int bridge_list(const struct bridge_settings *settings)
{
	struct error why;
	AUTO_JSON cJSON *adapters = adapters_load(settings, &why);
	AUTO_BUF struct buf table = { 0 };
	int width = 0;

	if (!adapters || (settings->name && !adapters_find(adapters, settings->name, &why)))
		return error_report(&why);
	JSON_EACH(adapter, adapters)
		width = MAX(width, (int)strlen(adapter->string));
	buf_printf(&table, COLUMNS "PROGRAM\n", width, "NAME", "MODEL", "SESSION", "STEPS", "ALLOW",
		   "SANDBOX", "PROMPT");
	JSON_EACH(adapter, adapters)
		if (!settings->name || text_equal(adapter->string, settings->name))
			add_row(&table, width, adapter, settings->name ? settings->bin : NULL);
	if (io_write(STDOUT_FILENO, table.data, table.length, &why) < 0)
		return error_report(&why);
	return EXIT_DONE;
}
