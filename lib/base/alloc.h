/* Allocation that cannot fail, and variables that free themselves at the end of their scope. */
#pragma once

#include <stdarg.h>
#include <stddef.h>
#include <sys/param.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, format_index + 1)))

/* Input is bounded, so running out of memory is not a user's error: these exit with 70. */
void *xmalloc(size_t size) __attribute__((malloc, returns_nonnull));
void *xcalloc(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
void *xreallocarray(void *old, size_t count, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *text) __attribute__((malloc, returns_nonnull));
char *xstrndup(const char *text, size_t length) __attribute__((malloc, returns_nonnull));
char *xasprintf(const char *format, ...) PRINTF_LIKE(1) __attribute__((returns_nonnull));
char *xvasprintf(const char *format, va_list arguments)
	__attribute__((format(printf, 1, 0), returns_nonnull));

/* Adds one zeroed element to a heap array and gives its address. The array must have been grown
 * by this macro alone, since its capacity is implied by its count. */
#define PUSH(array, count) \
	((array) = array_grow(array, count, sizeof(__typeof__(*(array)))), &(array)[(count)++])
void *array_grow(void *array, size_t count, size_t element_size) __attribute__((returns_nonnull));

#define AUTO(cleanup_function) __attribute__((cleanup(cleanup_function)))
#define AUTO_FREE AUTO(free_pointee)
#define AUTO_CLOSE AUTO(close_fd)
void free_pointee(void *address_of_pointer);
/* Closes *fd unless it is negative, and sets it to -1. Keeps errno. */
void close_fd(int *fd);

/* Hand a pointer or a descriptor out of its AUTO variable. */
#define TAKE(pointer) \
	({ \
		__typeof__(pointer) taken = (pointer); \
		(pointer) = NULL; \
		taken; \
	})
#define TAKE_FD(fd) \
	({ \
		int taken = (fd); \
		(fd) = -1; \
		taken; \
	})
