#pragma once

/* Defines `const char name[]` as a file's bytes and a NUL. The path starts at the project's root;
 * the makefile rebuilds a part when schemas/ or a data file in the part's own directory changes. */
#define EMBED(name, path) \
	__asm__(".pushsection .rodata\n" #name ": .incbin \"" path "\"\n.byte 0\n.popsection"); \
	extern const char name[] __attribute__((visibility("hidden")))
