/* A library calls another's function through a slot that the dynamic linker fills. Its relocations
 * say which slot belongs to which name. */
#include "ompi/mpi/preload/imports.h"

#include <link.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct search {
  uintptr_t inside;
  const char* name;
  void* replacement; /* null only to look */
  bool found;
};

static bool has_part(const struct dl_phdr_info* library, uint32_t type, uintptr_t address) {
  for (int i = 0; i < library->dlpi_phnum; i++) {
    const Elf64_Phdr* part = &library->dlpi_phdr[i];
    if (part->p_type == type && address - library->dlpi_addr - part->p_vaddr < part->p_memsz)
      return true;
  }
  return false;
}

static uintptr_t dynamic_value(const struct dl_phdr_info* library, int64_t tag) {
  for (int i = 0; i < library->dlpi_phnum; i++) {
    if (library->dlpi_phdr[i].p_type != PT_DYNAMIC) continue;
    const Elf64_Dyn* entry = (const Elf64_Dyn*)(library->dlpi_addr + library->dlpi_phdr[i].p_vaddr);
    for (; entry->d_tag != DT_NULL; entry++) {
      if (entry->d_tag == tag) return entry->d_un.d_val;
    }
  }
  return 0;
}

/* Only some dynamic linkers add the library's base to these. */
static const void* dynamic_address(const struct dl_phdr_info* library, int64_t tag) {
  const uintptr_t value = dynamic_value(library, tag);
  return (const void*)(value < library->dlpi_addr ? library->dlpi_addr + value : value);
}

/* The dynamic linker has made the whole pages of PT_GNU_RELRO read-only. */
static bool fill_slot(const struct dl_phdr_info* library, uintptr_t slot, void* function) {
  const uintptr_t page_bytes = (uintptr_t)sysconf(_SC_PAGESIZE);
  void* page = (void*)(slot & -page_bytes);
  const bool read_only = has_part(library, PT_GNU_RELRO, slot | (page_bytes - 1));
  if (read_only && mprotect(page, page_bytes, PROT_READ | PROT_WRITE) != 0) return false;
  __atomic_store_n((void**)slot, function, __ATOMIC_RELEASE);
  if (read_only) mprotect(page, page_bytes, PROT_READ);
  return true;
}

static void search_relocations(const struct dl_phdr_info* library, int64_t table_tag,
                               int64_t size_tag, struct search* search) {
  const Elf64_Sym* symbols = dynamic_address(library, DT_SYMTAB);
  const char* names = dynamic_address(library, DT_STRTAB);
  const Elf64_Rela* table = dynamic_address(library, table_tag);
  const size_t count = dynamic_value(library, size_tag) / sizeof *table;
  for (size_t i = 0; i < count; i++) {
    const Elf64_Sym* symbol = &symbols[ELF64_R_SYM(table[i].r_info)];
    if (symbol == symbols || symbol->st_shndx != SHN_UNDEF ||
        strcmp(names + symbol->st_name, search->name) != 0)
      continue;
    search->found |=
        !search->replacement ||
        fill_slot(library, library->dlpi_addr + table[i].r_offset, search->replacement);
  }
}

static int search_library(struct dl_phdr_info* library, size_t size, void* data) {
  (void)size;
  struct search* search = data;
  if (!has_part(library, PT_LOAD, search->inside)) return 0;
  search_relocations(library, DT_JMPREL, DT_PLTRELSZ, search);
  search_relocations(library, DT_RELA, DT_RELASZ, search);
  return 1;
}

bool redirect_import(const void* inside, const char* name, void* replacement) {
  struct search search = {(uintptr_t)inside, name, replacement, false};
  dl_iterate_phdr(search_library, &search);
  return search.found;
}

bool imports(const void* inside, const char* name) { return redirect_import(inside, name, NULL); }
