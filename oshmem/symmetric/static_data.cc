#include "oshmem/symmetric/static_data.h"

#include <link.h>

#include "opal/memory/mapping.h"

namespace sluice::shmem {

std::vector<Pages> find_static_data() {
  dl_phdr_info program{};
  const auto keep_first = [](dl_phdr_info* object, size_t /*bytes*/, void* kept) {
    *static_cast<dl_phdr_info*>(kept) = *object;
    return 1;
  };
  dl_iterate_phdr(keep_first, &program);
  const std::span headers(program.dlpi_phdr, program.dlpi_phnum);

  std::vector<Pages> found;
  for (const auto& header : headers) {
    if (header.p_type != PT_LOAD || !(header.p_flags & PF_W)) continue;
    uint64_t start = header.p_vaddr;
    const uint64_t end = start + header.p_memsz;
    for (const auto& sealed : headers) {
      if (sealed.p_type == PT_GNU_RELRO && sealed.p_vaddr >= start && sealed.p_vaddr < end) {
        start = sealed.p_vaddr + sealed.p_memsz;  // read-only since relocation
      }
    }
    if (start >= end) continue;
    start -= start % page_bytes();
    found.emplace_back(reinterpret_cast<std::byte*>(program.dlpi_addr + start),
                       round_up(end, page_bytes()) - start);
  }
  return found;
}

}  // namespace sluice::shmem
