#include "opal/memory/cursor.h"

#include <algorithm>

namespace sluice {

Cursor::Cursor(Shape shape) {
  if (shape.bytes() == 0) return;
  steps_ = shape.layout->steps();
  run_ = steps_[0].run;
  if (steps_.size() == 1 && run_.repeat(shape.count, shape.layout->extent())) return;
  frames_[depth_++] = {0, steps_.size(), shape.count, shape.layout->extent(), 0};
  next_run();
}

void Cursor::next_run() {
  while (depth_ > 0) {
    Frame& frame = frames_[depth_ - 1];
    if (step_ == frame.end) {
      if (--frame.rounds_left == 0) {
        --depth_;
      } else {
        frame.shift += frame.apart;
        step_ = frame.first;
      }
      continue;
    }
    const Layout::Step& step = steps_[step_++];
    if (step.body == 0) {
      run_ = step.run;
      run_.offset += frame.shift;
      return;
    }
    frames_[depth_++] = {step_, step_ + step.body, step.run.blocks, step.run.stride, frame.shift};
  }
}

Run Cursor::take(uint64_t most) {
  Run piece = peek();
  if (piece.block > most) {
    within_ += most;
    return {piece.offset, most};
  }
  if (piece.bytes() > most) piece.blocks = most / piece.block;
  within_ = 0;
  run_.blocks -= piece.blocks;
  if (run_.blocks == 0) {
    next_run();
  } else {
    run_.offset += static_cast<int64_t>(piece.blocks) * run_.stride;
  }
  return piece;
}

void Cursor::skip(uint64_t bytes) {
  while (bytes > 0) bytes -= take(bytes).bytes();
}

void Cursor::gather(const std::byte* base, std::byte* packed, uint64_t bytes) {
  while (bytes > 0) {
    const Run run = take(bytes);
    for_each_block(base, run, [=](const std::byte* block, uint64_t done) {
      copy_bytes(packed + done, block, run.block);
    });
    packed += run.bytes();
    bytes -= run.bytes();
  }
}

void Cursor::scatter(std::byte* base, const std::byte* packed, uint64_t bytes) {
  while (bytes > 0) {
    const Run run = take(bytes);
    scatter_run(base, run, packed);
    packed += run.bytes();
    bytes -= run.bytes();
  }
}

void scatter_run(std::byte* base, Run run, const std::byte* packed) {
  for_each_block(base, run, [=](std::byte* block, uint64_t done) {
    copy_bytes(block, packed + done, run.block);
  });
}

}  // namespace sluice
