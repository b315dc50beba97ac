// CUDA ends in exit handlers that it registers while it starts. Since it starts late, those
// would run before the destructors of older static objects, which may still need the GPU.
// So its calls of atexit come here, and the handlers run when its library is finalized.

extern void __cxa_finalize(void *library);

static struct handler {
	void (*run)(void *), *arg;
	struct handler *next;
} *_Atomic held; // newest first

static int hold_handler(void (*run)(void *), void *arg, void *library __attribute__((unused))) {
	struct handler *h = malloc(sizeof *h);
	if (!h) return -1;
	*h = (struct handler){run, arg, held};
	while (!atomic_compare_exchange_weak(&held, &h->next, h));
	return 0;
}

static void run_handlers(void *library) {
	for (struct handler *h = atomic_exchange(&held, NULL), *next; h; h = next) {
		h->run(h->arg);
		next = h->next;
		free(h);
	}
	__cxa_finalize(library);
}

static const Elf64_Phdr *segment(const struct dl_phdr_info *library, Elf64_Word type) {
	for (int i = 0; i < library->dlpi_phnum; i++)
		if (library->dlpi_phdr[i].p_type == type) return library->dlpi_phdr + i;
	return NULL;
}

// point writes an entry of a library's table of imports, which the dynamic linker may have made read-only.
static bool point(const struct dl_phdr_info *library, Elf64_Addr offset, uintptr_t to) {
	const Elf64_Phdr *sealed = segment(library, PT_GNU_RELRO);
	uintptr_t size = (uintptr_t)getpagesize(), start = offset & -size;
	bool is_sealed = sealed && start >= (sealed->p_vaddr & -size) && start + size <= sealed->p_vaddr + sealed->p_memsz;
	void *page = (void *)(library->dlpi_addr + start);
	if (is_sealed && mprotect(page, size, PROT_READ | PROT_WRITE)) return false;
	*(_Atomic uintptr_t *)(library->dlpi_addr + offset) = to;
	if (is_sealed) mprotect(page, size, PROT_READ);
	return true;
}

// redirect sends one library's calls of a function elsewhere, and says whether it found any.
static bool redirect(const struct dl_phdr_info *library, const char *name, uintptr_t to) {
	uintptr_t tags[DT_NUM] = {0}; // glibc has added the library's base to the addresses among them
	for (const Elf64_Dyn *d = (void *)(library->dlpi_addr + segment(library, PT_DYNAMIC)->p_vaddr); d->d_tag != DT_NULL; d++)
		if (d->d_tag >= 0 && d->d_tag < DT_NUM) tags[d->d_tag] = d->d_un.d_val;
	if (tags[DT_SYMTAB] < library->dlpi_addr) return false; // unless that segment is read-only
	bool found = false;
	const int lists[][2] = {{DT_RELA, DT_RELASZ}, {DT_JMPREL, DT_PLTRELSZ}};
	for (int i = 0; i < 2; i++)
		for (const Elf64_Rela *r = (void *)tags[lists[i][0]], *end = r + tags[lists[i][1]] / sizeof *r; r < end; r++) {
			if (ELF64_R_TYPE(r->r_info) != R_X86_64_GLOB_DAT && ELF64_R_TYPE(r->r_info) != R_X86_64_JUMP_SLOT) continue;
			const Elf64_Sym *symbol = (const Elf64_Sym *)tags[DT_SYMTAB] + ELF64_R_SYM(r->r_info);
			if (!strcmp((const char *)tags[DT_STRTAB] + symbol->st_name, name)) found |= point(library, r->r_offset, to);
		}
	return found;
}

static int hold_if_at(struct dl_phdr_info *library, size_t size __attribute__((unused)), void *base) {
	if (library->dlpi_addr != (uintptr_t)base) return 0;
	if (redirect(library, "__cxa_finalize", (uintptr_t)run_handlers)) redirect(library, "__cxa_atexit", (uintptr_t)hold_handler);
	return 1;
}

// hold_handlers does this for the library that has a function.
static void hold_handlers(void *function) {
	Dl_info library;
	if (dladdr(function, &library)) dl_iterate_phdr(hold_if_at, library.dli_fbase);
}

static intptr_t holds_handlers(void) { return held != NULL; }
