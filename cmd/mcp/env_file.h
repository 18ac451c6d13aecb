/* The `envFile` of a server, in the syntax that the loaders of .env have in common. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Adds each NAME=VALUE, in order. No value is expanded, and no error quotes one. */
int env_file_read(const char *path, struct strings *variables, struct error *why);
