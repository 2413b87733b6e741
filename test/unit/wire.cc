// Batches from the writer through the reader and back.
#include "opal/wire/reader.h"
#include "opal/wire/sorted_batch.h"
#include "opal/wire/writer.h"
#include "test/unit/support.h"

namespace sluice::wire {
namespace {

constexpr OpKind kPut{Action::kPut};
constexpr OpKind kGet{Action::kGet};
constexpr OpKind kAdd{Action::kAccumulate, Element::kUint8, Op::kSum};
constexpr OpKind kFetchAdd{Action::kFetchAccumulate, Element::kUint8, Op::kSum};

struct Exchange {
  Exchange() { writer.begin(buffer, 4096); }

  // The body is copied, so that AddressSanitizer sees a read past its end.
  Fault apply(ptrdiff_t cut = 0, ptrdiff_t more_reply = 0) {
    const Memory body(buffer.begin() + sizeof(Header), buffer.begin() + writer.finish() - cut);
    reply.assign(writer.reply_bytes() + more_reply, std::byte{0xee});
    Regions regions(window);
    ReaderState state;
    return apply_batch(body, regions, reply, state);
  }
  void put_byte(uint64_t offset, std::byte value) {
    *writer.add({kPut, Form::kPlain, 1}, offset) = value;
  }

  Dice dice;
  Memory window = dice.bytes(256);
  Memory buffer = Memory(4096);
  Memory reply;
  Writer writer;
};

TEST(Wire, ABatchDoesWhatItsOperationsWouldDoOneByOne) {
  Exchange exchange;
  auto& [dice, window, buffer, reply, writer] = exchange;
  for (int round = 0; round < 300; ++round) {
    constexpr int kRecords = 30;
    constexpr int64_t kSlot = 128;
    Memory expected = window;
    Memory results(kRecords * kSlot);
    Memory expected_results = results;
    OpKind kind = kPut;
    sluice::Run run{0, 1};
    for (int record = 0; record < kRecords; ++record) {
      if (dice.between(0, 1)) {
        kind = std::array{kPut, kGet, kAdd, kFetchAdd}[dice.between(0, 3)];
        run = {0, static_cast<uint64_t>(dice.between(1, 20)),
               static_cast<uint64_t>(dice.between(0, 1) ? 1 : 3), dice.between(-30, 30)};
      }
      run.offset = dice.between(60, 170);
      const Memory operands = dice.bytes(run.bytes());
      std::copy_n(operands.begin(), kind.operand_bytes(run.bytes()), writer.add(kind, run));
      if (kind.fetches())
        writer.expect(results.data(), {record * kSlot, run.block, run.blocks, 32});
      for (size_t i = 0; i < run.bytes(); ++i) {
        std::byte& cell = expected[run.offset + i / run.block * run.stride + i % run.block];
        if (kind.fetches()) {
          expected_results[record * kSlot + i / run.block * 32 + i % run.block] = cell;
        }
        if (kind.action == Action::kPut) cell = operands[i];
        if (kind.atomic()) cell = std::byte(uint8_t(cell) + uint8_t(operands[i]));
      }
      if (dice.between(0, 9) == 0) {
        Memory larger(buffer.size() + 8);
        writer.move_to(larger);
        buffer.swap(larger);
      }
    }
    ASSERT_EQ(exchange.apply(), Fault::kNone);
    deliver(writer.deliveries(), reply.data());
    ASSERT_EQ(window, expected);
    ASSERT_EQ(results, expected_results);
    writer.end();
    writer.begin(buffer, 4096);
  }
}

TEST(Wire, ARepeatedOperationCostsItsOffsetAndOperands) {
  Exchange exchange;
  exchange.writer.add({kAdd, Form::kPlain, 8}, 0);
  const uint32_t first = exchange.writer.bytes();
  exchange.writer.add({kAdd, Form::kPlain, 8}, 64);
  EXPECT_EQ(exchange.writer.bytes() - first, 16);
}

TEST(Wire, WhatFitsNeverOverrunsTheBufferOrTheReply) {
  EXPECT_FALSE(Writer().fits(kPut, 1));
  Memory buffer(256);
  for (uint32_t bytes = 1; bytes < 100; ++bytes) {
    for (const OpKind kind : {kPut, kGet, kFetchAdd}) {
      Writer writer;
      writer.begin(buffer, 100);
      for (uint32_t size = bytes; writer.fits(kind, size); size = size == bytes ? 1 : bytes) {
        writer.add({kind, Form::kPlain, size}, 0);
        if (kind.fetches()) writer.expect(buffer.data(), size);
        ASSERT_LE(writer.bytes() + writer.deliveries().size(), buffer.size());
        ASSERT_LE(writer.reply_bytes(), 100);
      }
      EXPECT_GT(writer.bytes(), sizeof(Header));
    }
  }
}

TEST(Wire, ARoutedBatchIsSortedOnlyIfItsRecordsAddUp) {
  Exchange exchange;
  Writer& writer = exchange.writer;
  for (const uint64_t place : {2, 0, 2}) {
    writer.append(kFetchAdd, place << kPlaceShift | 5, exchange.window.data(),
                  exchange.window.data(), 4);
  }
  const Bytes body = Bytes(exchange.buffer).first(writer.finish()).subspan(sizeof(Header));
  SortedBatch sorted(body, 12, 3);
  ASSERT_EQ(sorted.parts().size(), 2);
  EXPECT_EQ(sorted.parts()[1].place, 2);
  EXPECT_EQ(sorted.parts()[1].body().size(), sizeof(Group) + 2 * (kOffsetBytes + 4));
  EXPECT_EQ(load<uint64_t>(&sorted.parts()[1].body()[sizeof(Group)]), 5);

  EXPECT_TRUE(SortedBatch(body, 12, 2).malformed()) << "a place that the host lacks";
  EXPECT_TRUE(SortedBatch(body, 11, 3).malformed()) << "a reply that is too short";
  for (size_t bytes = 1; bytes < body.size(); ++bytes) {
    const Memory cut(body.begin(), body.begin() + static_cast<ptrdiff_t>(bytes));
    EXPECT_TRUE(SortedBatch(cut, 12, 3).parts().empty()) << bytes;
  }
}

TEST(Wire, OnlyASingleContiguousRecordIsLone) {
  Exchange puts;
  EXPECT_FALSE(puts.writer.lone());
  puts.put_byte(5, std::byte{9});
  const auto lone = puts.writer.lone();
  EXPECT_TRUE(lone && lone->offset == 5 && lone->local().size() == 1 &&
              lone->local()[0] == std::byte{9});
  puts.put_byte(6, {});
  EXPECT_FALSE(puts.writer.lone());
  for (const auto& [kind, blocks] : {std::pair{kAdd, 2U}, {kPut, 2U}}) {
    Exchange other;
    other.writer.add(kind, {0, 8, blocks, 16});
    EXPECT_FALSE(other.writer.lone());
  }
  Exchange scattered;
  scattered.writer.add({kGet, Form::kPlain, 8}, 0);
  scattered.writer.expect(scattered.window.data(), {0, 4, 2, 16});
  EXPECT_FALSE(scattered.writer.lone());
}

TEST(Wire, ARecordOutOfRangeTouchesNothingFetchesZerosAndStopsNoOther) {
  for (const sluice::Run run :
       {sluice::Run{249, 8}, {-1, 8}, {0, 8, 3, 125}, {8, 8, 3, -8}, {0, 8, 3, INT64_MIN}}) {
    Exchange exchange;
    Memory expected = exchange.window;
    std::fill_n(exchange.writer.add(kFetchAdd, run), run.bytes(), std::byte{1});
    exchange.writer.expect(expected.data(), run.bytes());
    exchange.put_byte(255, expected[255] = ~expected[255]);
    EXPECT_EQ(exchange.apply(), Fault::kRange);
    EXPECT_EQ(exchange.window, expected);
    EXPECT_EQ(exchange.reply, Memory(run.bytes()));
  }
}

TEST(Wire, APairsInnerPaddingCountsForItsRangeAndDoesNotTravel) {
  for (const uint64_t offset : {248, 249}) {
    Exchange exchange;
    const Memory before = exchange.window;
    exchange.writer.add({{Action::kFetchAccumulate, Element::kShortInt}, Form::kPlain, 6}, offset);
    exchange.writer.expect(exchange.window.data(), 6);
    EXPECT_EQ(exchange.apply(), offset == 248 ? Fault::kNone : Fault::kRange);
    const Memory packed{before[248], before[249], before[252],
                        before[253], before[254], before[255]};
    EXPECT_EQ(exchange.reply, offset == 248 ? packed : Memory(6));
  }
}

TEST(Wire, AMalformedGroupEndsTheBatch) {
  using enum Element;
  const auto sum = [](Element element) { return OpKind{Action::kAccumulate, element, Op::kSum}; };
  const std::vector<Pattern> patterns{
      {kPut, Form::kPlain, 0},
      {kPut, static_cast<Form>(9), 8},
      {{static_cast<Action>(9)}, Form::kPlain, 8},
      {{Action::kPut, kShortInt}, Form::kPlain, 6},
      {sum(static_cast<Element>(kElements)), Form::kPlain, 8},
      {sum(kDouble), Form::kPlain, 12},
      {{Action::kAccumulate, kDouble, static_cast<Op>(kOps)}, Form::kPlain, 8},
      {{Action::kAccumulate, kDouble, Op::kBitOr}, Form::kPlain, 8},
      {{Action::kAccumulate, kDoubleInt, Op::kMaxLocation}, Form::kPlain, 24},
      {{Action::kCompareSwap, kComplexFloat}, Form::kPlain, 8},
      {{Action::kCompareSwap, kInt32}, Form::kPlain, 8}};
  for (const Pattern& pattern : patterns) {
    SCOPED_TRACE(&pattern - patterns.data());
    Exchange exchange;
    Memory expected = exchange.window;
    exchange.put_byte(0, expected[0] = ~expected[0]);
    exchange.writer.add(pattern, 8);
    if (pattern.kind.fetches()) exchange.writer.expect(expected.data(), pattern.block);
    exchange.put_byte(1, ~expected[1]);
    EXPECT_EQ(exchange.apply(), Fault::kMalformed);
    EXPECT_EQ(exchange.window, expected);
    EXPECT_EQ(exchange.reply, Memory(exchange.reply.size()));
  }
}

TEST(Wire, ABodyCutShortOrAReplyOfTheWrongSizeIsMalformed) {
  for (const uint64_t blocks : {1, 2}) {
    Exchange exchange;
    const Memory before = exchange.window;
    const size_t bytes = 8 * blocks;
    std::fill_n(exchange.writer.add(kFetchAdd, {0, 8, blocks, 16}), bytes, std::byte{1});
    exchange.writer.expect(exchange.window.data(), bytes);
    for (uint32_t cut = 1; cut <= exchange.writer.bytes() - sizeof(Header); ++cut) {
      EXPECT_EQ(exchange.apply(cut), Fault::kMalformed) << cut;
    }
    EXPECT_EQ(exchange.apply(0, -1), Fault::kMalformed);
    EXPECT_EQ(exchange.window, before);
    EXPECT_EQ(exchange.apply(0, 1), Fault::kMalformed);
    EXPECT_EQ(exchange.reply.back(), std::byte{});
  }
}

}  // namespace
}  // namespace sluice::wire
