#include "proc/environment.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool environment_is_listed(const char *names, const char *variable)
{
	size_t wanted = strcspn(variable, "=");

	for (size_t length; *(names += strspn(names, " ")); names += length) {
		length = strcspn(names, " ");
		if (names[length - 1] == '*' ?
			    strncmp(variable, names, length - 1) == 0 :
			    length == wanted && !strncmp(variable, names, length))
			return true;
	}
	return false;
}

void environment_inherit_if(struct strings *environment,
			    bool (*keep)(const void *context, const char *variable),
			    const void *context)
{
	for (char **variable = environ; *variable; variable++)
		if (keep(context, *variable))
			strings_add(environment, *variable);
}

static bool is_listed(const void *names, const char *variable)
{
	return environment_is_listed(names, variable);
}

void environment_inherit(struct strings *environment, const char *names)
{
	environment_inherit_if(environment, is_listed, names);
}

void environment_set(struct strings *environment, const char *name, const char *value)
{
	AUTO_STRINGS struct strings before = *environment;
	size_t length = strlen(name);

	*environment = (struct strings){ 0 };
	for (size_t i = 0; i < before.count; i++)
		if (strncmp(before.items[i], name, length) != 0 || before.items[i][length] != '=')
			strings_add(environment, before.items[i]);
	strings_addf(environment, "%s=%s", name, value);
}

const char *environment_get(const struct strings *environment, const char *name)
{
	size_t length = strlen(name);

	for (size_t i = environment->count; i-- > 0;)
		if (!strncmp(environment->items[i], name, length) &&
		    environment->items[i][length] == '=')
			return environment->items[i] + length + 1;
	return NULL;
}
