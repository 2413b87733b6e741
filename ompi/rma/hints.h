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

  // Ignores an unknown key. A value that makes no sense, and after freeze() a change that only
  // creation could make, are noted in `ignored`.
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
  int64_t read_cache;  // as in Settings
  uint64_t alignment = 1;
  uint64_t granularity = 0;
  const char* transport = "";
  std::string ignored;

 private:
  bool* flag(std::string_view key);
  bool assign(std::string_view key, const std::string& word);
  void note_ignored(std::string_view key, std::string_view typed, std::string_view reason);

  bool frozen_ = false;
  std::string shown_;
};

}  // namespace sluice::rma
