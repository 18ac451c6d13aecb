/*
 * The entry point of each program in the bundle. The kernel finds a program's loader only by an
 * absolute path, so these programs name none. This code maps the bundle's own loader, and enters it
 * as the kernel would have. There is no second exec, and /proc/self/exe is still the program.
 *
 * Nothing is relocated yet: there is no C library here, and no pointer in static data.
 */
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/error.h"

#define RUNTIME "/lib/agentpipe/runtime"
#define LOADER "/ld.so"
#define HIDDEN __attribute__((visibility("hidden")))

enum { SEGMENTS_MAX = 24 };

/* NOLINTBEGIN(*-reserved-identifier,cert-dcl*,performance-no-int-to-ptr) */
extern const Elf64_Ehdr __ehdr_start HIDDEN;
void _start(void) HIDDEN;
long raw_syscall(long a, long b, long c, long d, long e, long f, long number) HIDDEN;
Elf64_Addr prepare_loader(const long *stack) HIDDEN;

/* The loader gets the stack exactly as the kernel made it. */
#if defined(__x86_64__)
__asm__(".pushsection .text\n"
	".globl bundle_start\n"
	"bundle_start: mov %rsp, %rdi; call prepare_loader; jmp *%rax\n"
	"raw_syscall: mov %rcx, %r10; mov 8(%rsp), %rax; syscall; ret\n"
	".popsection");
#elif defined(__aarch64__)
__asm__(".pushsection .text\n"
	".balign 4\n"
	".globl bundle_start\n"
	"bundle_start: mov x0, sp; bl prepare_loader; mov x16, x0; mov x30, 0; br x16\n"
	"raw_syscall: mov x8, x6; svc 0; ret\n"
	".popsection");
#else
#error "the bundle has no entry point for this architecture"
#endif

static char runtime[PATH_MAX], loader_path[PATH_MAX];
static Elf64_Phdr program_segments[SEGMENTS_MAX];

/* What path_bundled reads, in programs and in plugins. Using this name would take a relocation. */
extern char agentpipe_runtime[PATH_MAX] __attribute__((alias("runtime"), visibility("default")));

/* Returns the end of the copy. */
static char *copy_text(char *to, const char *from)
{
	while ((*to = *from++))
		to++;
	return to;
}

static _Noreturn void fail(const char *problem, const char *path)
{
	char line[2 * PATH_MAX];
	char *end = copy_text(copy_text(copy_text(line, "agentpipe: "), problem), path);

	*end++ = '\n';
	raw_syscall(2, (long)line, end - line, 0, 0, 0, SYS_write);
	raw_syscall(EXIT_CONFIG, 0, 0, 0, 0, 0, SYS_exit_group);
	__builtin_unreachable();
}

static _Noreturn void fail_to_load(void)
{
	fail("keep the bundle's bin and lib together, and link to a program instead of copying it; "
	     "cannot load ",
	     loader_path);
}

/* The program is PREFIX/bin/NAME. */
static void find_runtime(void)
{
	long room = PATH_MAX - sizeof(RUNTIME LOADER);
	long end = raw_syscall(AT_FDCWD, (long)"/proc/self/exe", (long)runtime, room, 0, 0,
			       SYS_readlinkat);

	if (end <= 0 || end == room)
		fail("/proc must be mounted; cannot find this program through ", "/proc/self/exe");
	for (int slashes = 0; end > 0 && slashes < 2;)
		slashes += runtime[--end] == '/';
	copy_text(runtime + end, RUNTIME);
	copy_text(copy_text(loader_path, runtime), LOADER);
}

static Elf64_Addr map(Elf64_Addr at, size_t size, int access, int flags, long fd, size_t offset)
{
	long mapped = raw_syscall((long)at, (long)size, access, MAP_PRIVATE | flags, fd,
				  (long)offset, SYS_mmap);

	if (mapped < 0)
		fail_to_load();
	return (Elf64_Addr)mapped;
}

static void map_segment(const Elf64_Phdr *segment, Elf64_Addr base, long fd, size_t page)
{
	size_t lead = segment->p_vaddr % page;
	Elf64_Addr start = base + segment->p_vaddr, end = start + segment->p_filesz;
	int access = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
		     (segment->p_flags & PF_X ? PROT_EXEC : 0);

	map(start - lead, lead + segment->p_filesz, access, MAP_FIXED, fd,
	    segment->p_offset - lead);
	/* The zeroed data begins in the file's last page. */
	for (; segment->p_memsz > segment->p_filesz && end % page; end++)
		*(char *)end = 0;
}

static const Elf64_Ehdr *map_loader(size_t page)
{
	static struct {
		Elf64_Ehdr header;
		Elf64_Phdr segments[SEGMENTS_MAX];
	} file;
	long fd = raw_syscall(AT_FDCWD, (long)loader_path, O_RDONLY, 0, 0, 0, SYS_openat);
	size_t size = 0;

	if (raw_syscall(fd, (long)&file, sizeof file, 0, 0, 0, SYS_read) != sizeof file ||
	    file.header.e_phoff != sizeof file.header || file.header.e_phnum > SEGMENTS_MAX)
		fail_to_load();
	const Elf64_Phdr *end = file.segments + file.header.e_phnum;

	for (const Elf64_Phdr *segment = file.segments; segment < end; segment++)
		if (segment->p_type == PT_LOAD)
			size = segment->p_vaddr + segment->p_memsz;
	Elf64_Addr base = map(0, size, PROT_READ | PROT_WRITE, MAP_ANONYMOUS, -1, 0);

	for (const Elf64_Phdr *segment = file.segments; segment < end; segment++)
		if (segment->p_type == PT_LOAD)
			map_segment(segment, base, fd, page);
	raw_syscall(fd, 0, 0, 0, 0, 0, SYS_close);
	return (const Elf64_Ehdr *)base;
}

/* The loader takes the program's address and its own name from two segments that the file lacks.
 * Returns the number of segments. */
static size_t describe_program(void)
{
	Elf64_Addr base = (Elf64_Addr)&__ehdr_start;
	const Elf64_Phdr *own = (const Elf64_Phdr *)(base + __ehdr_start.e_phoff);
	size_t count = 0;

	program_segments[count++] =
		(Elf64_Phdr){ .p_type = PT_PHDR, .p_vaddr = (Elf64_Addr)program_segments - base };
	program_segments[count++] =
		(Elf64_Phdr){ .p_type = PT_INTERP, .p_vaddr = (Elf64_Addr)loader_path - base };
	for (size_t i = 0; i < __ehdr_start.e_phnum && count < SEGMENTS_MAX; i++)
		if (own[i].p_type != PT_PHDR)
			program_segments[count++] = own[i];
	return count;
}

/* On the stack are the number of arguments, the arguments and the environment, each ending in NULL,
 * and then the auxiliary vector. The kernel gives every entry that is asked for here. */
static uint64_t *auxiliary(const long *stack, uint64_t type)
{
	const long *word = stack + 1 + stack[0] + 1;

	while (*word)
		word++;
	Elf64_auxv_t *entry = (Elf64_auxv_t *)(word + 1);

	while (entry->a_type != type)
		entry++;
	return &entry->a_un.a_val;
}

/* Returns the loader's entry point. */
Elf64_Addr prepare_loader(const long *stack)
{
	find_runtime();
	const Elf64_Ehdr *loader = map_loader(*auxiliary(stack, AT_PAGESZ));

	*auxiliary(stack, AT_BASE) = (Elf64_Addr)loader;
	*auxiliary(stack, AT_ENTRY) = (Elf64_Addr)_start;
	*auxiliary(stack, AT_PHDR) = (Elf64_Addr)program_segments;
	*auxiliary(stack, AT_PHNUM) = describe_program();
	return (Elf64_Addr)loader + loader->e_entry;
}
/* NOLINTEND(*-reserved-identifier,cert-dcl*,performance-no-int-to-ptr) */
