#include "client/flags.h"

#include "base/text.h"

void flags_remove(struct strings *flags, const char *name)
{
	AUTO_STRINGS struct strings before = *flags;

	*flags = (struct strings){ 0 };
	for (size_t i = 0; i < before.count; i++) {
		const char *rest = text_after(text_after(before.items[i], "--") ?: "", name);

		if (!rest || (*rest && *rest != '='))
			strings_add(flags, before.items[i]);
	}
}

void flags_set(struct strings *flags, const char *name, const char *value)
{
	flags_remove(flags, name);
	strings_addf(flags, "--%s=%s", name, value);
}

void flags_set_session(struct strings *flags, const char *id)
{
	if (strings_contain(flags, "--no-session"))
		return;
	flags_remove(flags, "continue");
	flags_set(flags, "session", id);
}
