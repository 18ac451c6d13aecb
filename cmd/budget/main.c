#include <inttypes.h>
#include <unistd.h>

#include "base/interrupt.h"
#include "base/io.h"
#include "base/options.h"
#include "base/text.h"
#include "json/json.h"
#include "store/budget.h"

struct budget_settings {
	struct strings operands; /* the command, and the budget file */
	bool json;
};

/* A negative amount is a cap that is not set. */
static void describe(cJSON *to, const struct spending *amounts)
{
	if (amounts->steps >= 0)
		json_add_integer(to, "steps", amounts->steps);
	if (amounts->tokens >= 0)
		json_add_integer(to, "tokens", amounts->tokens);
	if (amounts->cost_usd >= 0)
		json_add_double(to, "cost_usd", amounts->cost_usd);
}

static void append_json(struct buf *out, const struct budget *budget)
{
	AUTO_JSON cJSON *object = cJSON_CreateObject();

	describe(json_add_object(object, "caps"), &budget->caps);
	describe(json_add_object(object, "spent"), &budget->balance.spent);
	json_add_integer(object, "in_flight", budget->balance.reserved.steps);
	json_add_bool(object, "is_spent", budget_spent_cap(budget) != NULL);
	json_write(out, object);
	buf_putc(out, '\n');
}

static void append_row(struct buf *out, const char *name, int decimals, double spent, double cap)
{
	buf_printf(out, "%-8s %12.*f", name, decimals, spent);
	if (cap >= 0)
		buf_printf(out, " %12.*f %12.*f\n", decimals, cap, decimals, MAX(cap - spent, 0));
	else
		buf_printf(out, " %12s %12s\n", "-", "-");
}

static void append_table(struct buf *out, const struct budget *budget)
{
	const struct spending *spent = &budget->balance.spent, *caps = &budget->caps;
	int64_t in_flight = budget->balance.reserved.steps;

	buf_printf(out, "%-8s %12s %12s %12s\n", "", "SPENT", "CAP", "LEFT");
	append_row(out, "steps", 0, (double)spent->steps, (double)caps->steps);
	append_row(out, "tokens", 0, (double)spent->tokens, (double)caps->tokens);
	append_row(out, "cost ($)", 4, spent->cost_usd, caps->cost_usd);
	if (in_flight > 0)
		buf_printf(out, "%" PRId64 " request%s in flight\n", in_flight,
			   in_flight == 1 ? "" : "s");
}

static int budget_command(const struct budget_settings *settings, struct error *why)
{
	const struct strings *words = &settings->operands;
	const char *name = words->count == 2 ? words->items[0] : NULL;
	bool resets = text_equal(name, "reset") && !settings->json;
	AUTO_BUDGET struct budget budget = { 0 };
	AUTO_BUF struct buf out = { 0 };

	if (!resets && !text_equal(name, "show"))
		return error_set(
			why, FAULT_BAD_INVOCATION,
			"expected show FILE [--json] or reset FILE; see agent-budget --help");
	if (budget_open(&budget, words->items[1], resets ? LEDGER_WRITE : LEDGER_READ, why) < 0)
		return -1;
	if (resets)
		return budget_reset(&budget, why);
	(settings->json ? append_json : append_table)(&out, &budget);
	return io_print(&out, why);
}

static const struct option_spec specs[] = {
	{ "json", NULL, OPTION_SWITCH, offsetof(struct budget_settings, json),
	  "show: print a JSON object" },
	{ 0 },
};

int main(int argc, char **argv)
{
	struct budget_settings settings = { 0 };
	const struct command command = {
		.usage = "show|reset FILE",
		.summary = "Shows or resets what runs have spent of a --budget file.",
		.example = "agent-budget show budget.json",
		.groups = (struct option_group[]){ { "Options", specs, &settings }, { 0 } },
		.operands = &settings.operands,
	};
	struct error why;

	(void)argc;
	interrupt_catch();
	int status = options_parse(&command, argv, &why) ?: budget_command(&settings, &why);

	strings_release(&settings.operands);
	return interrupt_exit(status < 0 ? error_report(&why) : EXIT_DONE);
}
