// The CUDA kernels. Their source also runs on the host, in tests that supply another `Thread`.
//
// A task is cut into jobs by its shapes alone. A thread block takes one job at a time and its
// threads share out the job's slots, so any launch shape gives the same bits.
#pragma once

#include "kernels/portable/task.h"

#ifdef __CUDACC__
#define SAMEBITS_DEVICE __device__
#define SAMEBITS_UNROLL _Pragma("unroll")
#else
#define SAMEBITS_DEVICE
#define SAMEBITS_UNROLL
#endif

// NOLINTBEGIN(*-avoid-c-arrays): device code cannot call std::array's members
namespace samebits::cuda {

using portable::Index;
using portable::lesser;
using portable::pieces;

inline constexpr Index kSlots = 256;

// Each has `Shared`, its block's shared memory; `jobs(task)`; and `run`, for one job. A `Thread`
// has `index` and `count` in its block, `block` and `blocks` in the grid, and `barrier()`.
// This one serves the tasks whose slots do not meet.
template <class Task, class Real>
struct Kernel {
  struct Shared {};

  SAMEBITS_PORTABLE static Index jobs(const Task& task) { return pieces(task.slots(), kSlots); }

  template <class Thread>
  SAMEBITS_DEVICE static void run(const Task& task, Index job, Shared& /*shared*/,
                                  const Thread& thread) {
    const Index end = lesser((job + 1) * kSlots, task.slots());
    for (Index slot = (job * kSlots) + thread.index; slot < end; slot += thread.count) {
      task.template run<Real>(slot);
    }
  }
};

template <class Real, class Task, class Thread>
SAMEBITS_DEVICE void run_jobs(const Task& task, typename Kernel<Task, Real>::Shared& shared,
                              const Thread& thread) {
  for (Index job = thread.block; job < Kernel<Task, Real>::jobs(task); job += thread.blocks) {
    Kernel<Task, Real>::run(task, job, shared, thread);
  }
}

// A slot is a lane, so a warp reads consecutive terms. A job is eight of the sum's blocks.
template <class Real>
struct Kernel<portable::SumPass, Real> {
  static constexpr Index kBlocks = kSlots / portable::kSumLanes;

  struct Shared {
    Real lanes[kSlots];
  };

  SAMEBITS_PORTABLE static Index jobs(const portable::SumPass& task) {
    return pieces(task.out.size, kBlocks);
  }

  template <class Thread>
  SAMEBITS_DEVICE static void run(const portable::SumPass& task, Index job, Shared& shared,
                                  const Thread& thread) {
    using portable::kSumLanes;
    const Index first = job * kBlocks;
    const Index blocks = lesser(task.out.size - first, kBlocks);
    for (Index slot = thread.index; slot < blocks * kSumLanes; slot += thread.count) {
      shared.lanes[slot] =
          portable::lane_sum<Real>(task, first + (slot / kSumLanes), slot % kSumLanes);
    }
    thread.barrier();
    for (Index block = thread.index; block < blocks; block += thread.count) {
      task.out.write(first + block,
                     portable::fold_lanes(task.kind, shared.lanes + (block * kSumLanes)));
    }
    thread.barrier();  // before the next job overwrites the lanes
  }
};

// A job is a 64 x 64 tile of a product. A slot keeps 4 x 4 of its sums in registers, 16 apart so
// that neighbours read neighbouring columns. With fewer threads than slots, the job is done in
// rounds.
template <class Real>
struct Kernel<portable::Matmul, Real> {
  static constexpr int kSide = 64;
  static constexpr int kDepth = 16;
  static constexpr int kOwn = 4;
  static constexpr int kApart = kSide / kOwn;
  static_assert(kApart * kApart == kSlots && portable::kChainTerms % kDepth == 0);

  // kDepth elements of each of the tile's rows of a, or columns of b.
  struct Strip {
    Real values[kDepth][kSide + 1];  // one spare column keeps the rows in different memory banks
    Index line_offsets[kSide];

    template <class Thread>
    SAMEBITS_DEVICE void locate(const portable::Walk& lines, Index first, Index base,
                                const Thread& thread) {
      for (Index i = thread.index; i < kSide; i += thread.count) {
        line_offsets[i] = base + lines.offset_of(lesser(first + i, lines.size - 1));
      }
    }

    // Neighbouring threads read along whichever direction is adjacent in memory.
    template <class Thread>
    SAMEBITS_DEVICE void fill(const portable::Memory& memory, const portable::Walk& depth,
                              Index start, const Thread& thread) {
      const bool along_depth = depth.strides[0] == 1;
      for (Index i = thread.index; i < Index{kDepth} * kSide; i += thread.count) {
        const Index k = along_depth ? i % kDepth : i / kSide;
        const Index line = along_depth ? i / kDepth : i % kSide;
        if (start + k >= depth.size) continue;
        values[k][line] = memory.load<Real>(line_offsets[line] + depth.offset_of(start + k));
      }
    }
  };

  struct Shared {
    Strip a;
    Strip b;
  };

  struct Slot {
    Index row;
    Index column;
    portable::ProductSum<Real> sums[kOwn * kOwn];

    // `count` is how many products each sum will then have.
    SAMEBITS_DEVICE void add(const Shared& shared, Index depth, Index count) {
      for (Index k = 0; k < depth; ++k) {
        SAMEBITS_UNROLL
        for (Index i = 0; i < Index{kOwn} * kOwn; ++i) {
          sums[i].add(shared.a.values[k][row + (i / kOwn * kApart)],
                      shared.b.values[k][column + (i % kOwn * kApart)]);
        }
      }
      SAMEBITS_UNROLL
      for (portable::ProductSum<Real>& sum : sums) sum.carry(count);
    }

    SAMEBITS_DEVICE void write(const portable::Matrices& out, Index batch, Index top,
                               Index left) const {
      SAMEBITS_UNROLL
      for (Index i = 0; i < Index{kOwn} * kOwn; ++i) {
        const Index down = top + row + (i / kOwn * kApart);
        const Index across = left + column + (i % kOwn * kApart);
        if (down >= out.rows.size || across >= out.columns.size) continue;
        out.store(
            out.batch.offset_of(batch) + out.rows.offset_of(down) + out.columns.offset_of(across),
            sums[i].result());
      }
    }
  };

  SAMEBITS_PORTABLE static Index tiles(const portable::Walk& walk) {
    return pieces(walk.size, Index{kSide});
  }

  SAMEBITS_PORTABLE static Index jobs(const portable::Matmul& task) {
    return task.out.batch.size * tiles(task.out.rows) * tiles(task.out.columns);
  }

  template <class Thread>
  SAMEBITS_DEVICE static void run(const portable::Matmul& task, Index job, Shared& shared,
                                  const Thread& thread) {
    const Index left = job % tiles(task.out.columns) * kSide;
    const Index top = job / tiles(task.out.columns) % tiles(task.out.rows) * kSide;
    const Index batch = job / tiles(task.out.columns) / tiles(task.out.rows);
    const Index rows = lesser(task.out.rows.size - top, Index{kApart});
    const Index columns = lesser(task.out.columns.size - left, Index{kApart});
    shared.a.locate(task.a.rows, top, task.a.batch.offset_of(batch), thread);
    shared.b.locate(task.b.columns, left, task.b.batch.offset_of(batch), thread);
    thread.barrier();
    for (Index first = 0; first < rows * columns; first += thread.count) {
      const Index number = first + thread.index;
      const bool busy = number < rows * columns;
      Slot slot{number / columns, number % columns, {}};
      for (Index start = 0; start < task.depth(); start += kDepth) {
        shared.a.fill(task.a, task.a.columns, start, thread);
        shared.b.fill(task.b, task.b.rows, start, thread);
        thread.barrier();
        const Index end = lesser(start + kDepth, task.depth());
        if (busy) slot.add(shared, end - start, end);
        thread.barrier();  // before the next operands overwrite these
      }
      if (busy) slot.write(task.out, batch, top, left);
    }
  }
};

}  // namespace samebits::cuda
// NOLINTEND(*-avoid-c-arrays)
