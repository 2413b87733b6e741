// Settings, quoting, copies, progressions and rank tables; the report; the assist thread's place.
#include <filesystem>
#include <fstream>

#include "opal/base/progression.h"
#include "opal/base/rank_table.h"
#include "opal/progress/placement.h"
#include "opal/stats/reporter.h"
#include "test/unit/support.h"

namespace sluice {
namespace {

bool contains(std::string_view whole, std::string_view part) {
  return whole.find(part) != std::string_view::npos;
}

TEST(Settings, ReadsSizesAndFlagsAsPeopleTypeThem) {
  for (const char* typed : {"65536", "64k", " 64 KiB ", "64KB", "65536b", "0x10000", "0.0625M",
                            "\"64k\"\r", "+65536", "65536.0"}) {
    EXPECT_EQ(parse_size(typed), 65536) << typed;
  }
  EXPECT_EQ(parse_size("3G"), int64_t{3} << 30);
  for (const char* typed : {"", "k", "1.5", "1kk", "65,536", "65 536", "nan", "inf", "8589934592G",
                            "9223372036854775808"}) {
    EXPECT_FALSE(parse_size(typed)) << typed;
  }
  EXPECT_EQ(parse_flag(" Yes\t"), true);
  EXPECT_EQ(parse_flag("OFF"), false);
  EXPECT_FALSE(parse_flag("2").has_value());
}

TEST(Settings, EachKindHasItsOwnSuffixes) {
  using Row = std::array<const char*, 3>;
  Settings settings;
  for (const auto& [name, typed, meant] : {Row{"batch_bytes", "1.5M", "1536k"},
                                           {"buffer_budget", "0.5G", "512M"},
                                           {"batch_age_us", "1.5 ms", "1500"},
                                           {"batch_age_us", "50µs", "50"},
                                           {"batch_age_us", "2k", "2048"},
                                           {"max_outstanding_batches", "1k", "1024"},
                                           {"outstanding_ops_flush_threshold", "1 M", "1048576"},
                                           {"outstanding_ops_flush_threshold", "1G", "1073741824"},
                                           {"transport", " OFI ", "ofi"},
                                           {"read_cache", "1", "true"},
                                           {"read_cache", "Check", "check"},
                                           {"stall_seconds", "2min", "120"},
                                           {"stall_seconds", "3000ms", "3"},
                                           {"batch_bytes", "64k  # measured", "64k"},
                                           {"batch_bytes", "\u00a0 64\u00a0k", "64k"},
                                           {"batch_by_host", "'off'\t#for now", "false"},
                                           {"report", "run #3", "run #3"},
                                           {"report", "run # 3/", "run # 3/"},
                                           {"report", "False", ""},
                                           {"report", " out\r", "out"},
                                           {"report", "./false", "./false"}}) {
    find_parameter(name)->assign(settings, typed);
    EXPECT_EQ(find_parameter(name)->value_in(settings), meant);
  }
  for (const Row& row : {Row{"batch_age_us", "1m", "a time takes"},
                         {"stall_seconds", "1m", "a time takes"},
                         {"stall_seconds", "0.5", "whole number of seconds"},
                         {"batch_bytes", "65,536", "a comma"},
                         {"batch_bytes", "4ms", "a size takes"},
                         {"max_outstanding_batches", "4s", "a count takes"},
                         {"transport", "1", "auto, ucx or ofi"},
                         {"report", "out # for now", "a comment"},
                         {"report", "true", "takes a folder"}}) {
    EXPECT_TRUE(contains(
        failure_of([&] { find_parameter(row[0])->assign(settings, row[1]); }).what(), row[2]))
        << row[1];
  }
}

TEST(Settings, EveryNumberTakesItsBoundsAndNothingBeyond) {
  for (const Parameter& parameter : parameters()) {
    if (!parameter.number || parameter.kind == Parameter::Kind::kChoice) continue;
    SCOPED_TRACE(parameter.name);
    Settings settings;
    for (const int64_t bound : {parameter.least, parameter.most}) {
      parameter.assign(settings, text(bound));
      parameter.assign(settings, parameter.value_in(settings));
      EXPECT_EQ(settings.*parameter.number, bound);
    }
    for (const int64_t beyond : {parameter.least - 1, parameter.most + 1}) {
      const Failure refusal = failure_of([&] { parameter.assign(settings, text(beyond)); });
      EXPECT_TRUE(contains(refusal.what(), parameter.name));
      EXPECT_TRUE(contains(refusal.what(), parameter.range()));
      EXPECT_EQ(settings.*parameter.number, parameter.most);
    }
  }
}

TEST(Settings, AutoAndNeverBelongToFewParameters) {
  Settings settings;
  find_parameter("rdma_threshold")->assign(settings, "Never");
  EXPECT_EQ(settings.rdma_threshold, Settings::kNever);
  EXPECT_CAUSE(Cause::kArgument, find_parameter("workers")->assign(settings, "never"));
  EXPECT_STREQ(
      failure_of([&] { find_parameter("buffer_budget")->assign(settings, "auto"); }).what(),
      R"(osc_sluice_buffer_budget is "auto"; the valid range is 16k to 64G)");
}

TEST(Settings, SuggestsTheNameThatWasMeant) {
  for (const Parameter& parameter : parameters()) {
    EXPECT_EQ(find_parameter(parameter.name), &parameter);
    EXPECT_EQ(find_parameter(parameter.name + 1), nullptr);
    EXPECT_EQ(&nearest_parameter(parameter.name + 1), &parameter);
  }
  EXPECT_STREQ(nearest_parameter("flush_threshold").name, "outstanding_ops_flush_threshold");
}

TEST(Quote, KeepsTextAndDisarmsControls) {
  EXPECT_EQ(quote("größe 窓 🌊"), "\"größe 窓 🌊\"");
  EXPECT_EQ(quote("a\"b\\"), R"("a\"b\\")");
  EXPECT_EQ(quote({"\n\x1b\x7f\xc2\x9b\0", 6}), R"("\u000a\u001b\u007f\u009b\u0000")");
}

TEST(Quote, ReplacesEachByteOfBrokenUnicode) {
  for (const std::string_view broken :
       {"\x80", "\xc0\xaf", "\xe2\x82", "\xed\xa0\x80", "\xf4\x90\x80\x80", "\xff"}) {
    std::string expected = "\"";
    for (size_t i = 0; i < broken.size(); ++i) expected += "\\ufffd";
    EXPECT_EQ(quote(broken), expected + '"');
  }
  EXPECT_EQ(quote("\xe2\"x"), R"("\ufffd\"x")");
}

TEST(Progression, ListsOnlyUnevenValues) {
  for (const uint64_t step : {0L, 1L, -1L, 7L, -4096L, 1L << 32}) {
    for (const size_t odd_one : {0, 1, 8, 9}) {
      const auto value_at = [=](size_t i) { return (1UL << 40) + i * step + (i == odd_one) * 3UL; };
      const Progression values(9, value_at);
      EXPECT_EQ(values.regular(), odd_one == 9);
      for (size_t i = 0; i < 9; ++i) {
        EXPECT_EQ(values[i], value_at(i));
        EXPECT_TRUE(!values.regular() || step == 0 || values.position(values[i]) == i);
      }
    }
  }
}

TEST(Progression, FindsNoValueThatItLacks) {
  const Progression rising(3, [](size_t i) { return 10 + 5 * i; });
  for (const uint64_t value : {5, 11, 19, 25}) EXPECT_FALSE(rising.position(value)) << value;
  EXPECT_FALSE(Progression().position(0));
  const volatile uint64_t other_job = uint64_t{1} << 63;  // keeps the division for run time
  const Progression falling(3, [&](size_t i) { return other_job + 9 - i; });
  EXPECT_FALSE(falling.position(9));
}

std::string json_of(const Report& report) {
  return report.json({{3, 4, "node\"1"}, {}, {}, {}, 77, 0, 1500 * kMillisecond, {}});
}

TEST(RankTable, FindsOnlyWhatWasMadeAmongFewRanksAndMany) {
  for (const Rank ranks : {1U, 400U, 100000U}) {
    RankTable<Rank> table(LockLevel::kLeaf);
    const auto is_made = [=](Rank rank) { return rank % 40 == 0 || rank == ranks - 1; };
    for (Rank rank = 0; rank < ranks; ++rank) {
      if (is_made(rank)) table.find_or_make(rank, [=] { return std::make_unique<Rank>(rank); });
    }
    for (Rank rank = 0; rank < ranks; ++rank) {
      const Rank* found = table.find(rank);
      EXPECT_EQ(found ? *found : ranks, is_made(rank) ? rank : ranks);
    }
  }
}

TEST(Report, KeepsUsersTextAsTextAndNumbersUngrouped) {
  struct Grouping : std::numpunct<char> {
    std::string do_grouping() const override { return "\3"; }
  };
  Report report;
  report.add({"1f", "a\",\n", "create", 4, 1048576, 1, kSecond, {}, {{2, {1000, 8000}}}});
  const std::locale before = std::locale::global({std::locale(), new Grouping});
  const std::string json = json_of(report);
  std::locale::global(before);
  for (const char* part : {R"("job":"77","rank":3,"ranks":4,"host":"node\"1","seconds":1.5)",
                           R"("name":"a\",\u000a")", R"("bytes":1048576,)", "[[2,1000,8000]]"}) {
    EXPECT_TRUE(contains(json, part)) << part << " is not in " << json;
  }
}

TEST(Report, SumsTheWindowsPastItsList) {
  WindowSummary window{"1f", "mine", "create", 2, 100, 1, kSecond, {}, {{1, {1, 8}}}};
  window.totals[Counter::kPuts] = 5;
  Report report;
  for (size_t i = 0; i < Report::kListedWindows; ++i) report.add(window);
  EXPECT_FALSE(contains(json_of(report), "others"));
  for (int i = 0; i < 3; ++i) report.add(window);
  const std::string json = json_of(report);
  const std::string last = json.substr(json.rfind("{\"id\""));
  for (const char* part : {R"("id":"others","name":"")", R"("bytes":300,"instances":3,"seconds":3)",
                           R"("puts":15,)", "[[1,3,24]]"}) {
    EXPECT_TRUE(contains(last, part)) << part << " is not in " << last;
  }
}

TEST(Reporter, MakesItsFolderAndOverwritesOnlyItsOwnFile) {
  std::string folder = testing::TempDir() + "report-XXXXXX";
  ASSERT_TRUE(mkdtemp(folder.data()));
  const auto saved = [&](const char* name) {
    std::string content;
    std::ifstream(folder + "/a b/" + name) >> content;
    return content;
  };
  Bystander quiet;
  for (const std::string run : {"first", "second"}) {
    Reporter reporter(quiet, folder + "/a b", "rank", [=](const Ending& ending) {
      return run + ending.trouble + (ending.finished ? "." : "");
    });
    reporter.note_trouble("-failed", false);
    reporter.note_trouble("-again", false);
    EXPECT_EQ(saved(run == "first" ? "rank.json" : "rank-2.json"), run + "-failed");
  }
  EXPECT_EQ(saved("rank.json"), "first-failed.");
  EXPECT_EQ(std::filesystem::remove_all(folder), 4);
}

TEST(Placement, MovesTheThreadOrNamesTheCpusThatItCannotUse) {
  std::thread([] {
    const auto own = static_cast<uint32_t>(sched_getcpu());
    EXPECT_EQ(place_assist_thread(pthread_self(), std::array{own}), text(own));
    EXPECT_EQ(place_assist_thread(pthread_self(), {}), text(own));
    constexpr std::array<uint32_t, 4> kAbsent{60000, 60001, 60002, 65535};
    EXPECT_TRUE(contains(failure_of([&] { place_assist_thread(pthread_self(), kAbsent); }).what(),
                         "CPU 60000-60002,65535 "));
  }).join();
}

}  // namespace
}  // namespace sluice
