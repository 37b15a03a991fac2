// The inner loops, compiled once for each instruction set. They see arrays of float or double, at
// any alignment.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "kernels/portable/task.h"

namespace samebits::cpu {

using portable::Index;

// Rows of a Map. Within a row, the elements of `out` are adjacent.
struct MapRows {
  struct Input {
    const void* data = nullptr;  // null for the constant
    Index row_step = 0;
    bool repeats = false;  // one element serves the whole row
    double constant = 0;
  };

  std::array<Input, portable::Map::kMostInputs> inputs;
  void* out = nullptr;
  Index row_step = 0;
  Index rows = 1;
  Index columns = 0;
};

using MapLoop = void (*)(const MapRows&);

// Blocks (portable/sum.h) that each lie together in memory.
struct SumRows {
  const void* terms = nullptr;
  const void* factors = nullptr;
  const void* centres = nullptr;  // one for each block, like `totals`
  void* totals = nullptr;
  Index term_step = 0;  // from block to block
  Index factor_step = 0;
  Index blocks = 1;
  Index count = 0;  // of each block's terms
};

// Blocks that lie side by side: term i of block j is terms[term_offsets[i] + j].
struct SumColumns {
  static constexpr Index kMostBlocks = 128;

  SumRows blocks;  // without steps
  const Index* term_offsets = nullptr;
  const Index* factor_offsets = nullptr;
};

struct SumLoops {
  void (*rows)(const SumRows&);
  void (*columns)(const SumColumns&);
};

struct AdamArrays {
  void* p;
  const void* g;
  void* m;
  void* v;
  void* v_max;  // for amsgrad
};

// A block of one product of a Matmul.
struct ProductBlock {
  static constexpr Index kMostRows = 1056;
  static constexpr Index kMostColumns = 256;
  // Up to this many rows, reading b takes longer than the arithmetic, and blocks may be wider.
  static constexpr Index kFewRows = 8;
  static constexpr Index kMostColumnsOfFewRows = 1024;

  Index batch = 0;
  Index top = 0;
  Index rows = 0;
  Index left = 0;
  Index columns = 0;
};

using ProductLoop = void (*)(const portable::Matmul&, const ProductBlock&);

// `wide` says that the arrays hold doubles, and `wide_totals` that the totals and centres do.
struct Loops {
  std::int64_t target;  // as the compiled code itself reports it
  MapLoop (*map)(portable::Formula formula, bool wide);
  SumLoops (*sum)(portable::Terms kind, bool wide, bool wide_totals);
  void (*adam)(const portable::AdamScalars& scalars, const AdamArrays& arrays, Index count,
               bool wide);
  // Words 4 * first and on of a draw, for `count` blocks. `words` has room for 16 blocks more.
  void (*philox)(const portable::Draw& draw, Index first, Index count, std::uint32_t* words);
  ProductLoop product;
};

// Throws unless this processor has the instruction set.
Loops loops_for(std::string_view isa);
ProductLoop product_loop_for(std::int64_t target);

std::string highway_version();

}  // namespace samebits::cpu
