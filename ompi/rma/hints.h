// A window's info keys: read as people type them, and reported in their standard spelling.
#pragma once

#include <span>
#include <string>

#include "opal/base/settings.h"

namespace sluice::rma {

struct HintInfo {
  const char* key;
  const char* values;
  const char* help;
};

class Hints {
 public:
  static std::span<const HintInfo> table();

  explicit Hints(const Settings& settings);

  // Ignores an unknown key, a value that makes no sense, and after freeze() a key that only
  // creation can use.
  void set(std::string_view key, std::string_view typed);
  void freeze() { frozen_ = true; }
  // Lasts until the next call. Null for an unknown key.
  const char* get(std::string_view key);

  bool no_locks;
  bool same_size = false;
  bool same_disp_unit = false;
  bool same_op = false;
  unsigned ordering;  // zero: none
  bool alloc_shared_noncontig = false;
  bool acc_single_intrinsic;
  uint64_t alignment = 1;
  uint64_t granularity = 0;

 private:
  bool* flag(std::string_view key);

  bool frozen_ = false;
  std::string shown_;
};

}  // namespace sluice::rma
