// The tables of parameters and counters, for registration.
#include "opal/api/c_api.h"
#include "opal/base/failure.h"
#include "opal/base/settings.h"
#include "opal/stats/counters.h"

using namespace sluice;

bool sluice_describe_parameter(size_t index, sluice_parameter* parameter) {
  if (index >= parameters().size()) return false;
  const Parameter& row = parameters()[index];
  *parameter = {row.name, row.fallback, {}, row.help};
  row.range().copy(parameter->range, sizeof parameter->range - 1);
  return true;
}

bool sluice_describe_counter(size_t index, sluice_counter* counter) {
  static_assert(SLUICE_TIME == +CounterInfo::kTime && SLUICE_PEAK == +CounterInfo::kPeak);
  if (index >= kCounterTable.size()) return false;
  const CounterInfo& row = kCounterTable[index];
  *counter = {row.name, static_cast<sluice_counter_kind>(row.kind), row.help};
  return true;
}

const char* sluice_nearest_parameter(const char* name) {
  return nearest_parameter(plain_word(name)).name;
}

int sluice_parse_priority(const char* typed) {
  Settings settings;
  try {
    if (typed) find_parameter("priority")->assign(settings, typed);
  } catch (const Failure&) {
    return static_cast<int>(Settings().priority);
  }
  return static_cast<int>(settings.priority);
}

int64_t sluice_read_setting(const char* name) {
  const Parameter& parameter = *find_parameter(name);
  Settings settings;
  try {
    if (const char* typed = parameter.in_environment()) parameter.assign(settings, typed);
  } catch (const Failure&) {
    // The refusal comes with the first window.
  }
  return settings.*parameter.number;
}
