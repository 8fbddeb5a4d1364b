#include "lowering/kernel/interleaved/wave.hpp"

namespace kiln::lowering {

Wave::Wave(const Kernel& kernel, const Kernel::Tile& tile, Int first_step)
    : kernel_(kernel),
      pipeline_(kernel.spec.As<InterleavedPipeline>()),
      multiplier_(Multiplier::For(kernel)),
      substep_depth_(pipeline_.instruction.Depth(kernel.spec.TypeOf(A))),
      substeps_(pipeline_.k / substep_depth_),
      issues_(substep_depth_ / pipeline_.instruction.k),
      paths_{OperandPath(kernel, A, tile, first_step), OperandPath(kernel, B, tile, first_step)} {
  if (kernel.spec.scales) scales_.emplace(kernel, tile);
  const Type type =
      kernel.ir.VectorOf(kernel.spec.sum_type, pipeline_.instruction.AccumulatorsPerLane());
  accumulators_.assign(static_cast<std::size_t>(pipeline_.Tiles(A)) * pipeline_.Tiles(B),
                       kernel.ir.Zero(type));
}

void Wave::MoveCursorsTo(const TileAddresses::Step& step) {
  for (const IndexMap operand : {A, B})
    cursors_[operand] = paths_[operand].addresses().CursorsAt(step.index);
}

Actions Wave::AdvanceCursors() {
  Actions actions;
  for (const IndexMap operand : {A, B}) {
    for (const auto& entry : cursors_[operand]) {
      actions.emplace_back([operand, k = entry.first, this] {
        paths_[operand].addresses().Advance(cursors_[operand].at(k));
      });
    }
  }
  return actions;
}

Actions Wave::ForEachLoad(const std::function<void(IndexMap, int load)>& emit) const {
  Actions actions;
  for (const IndexMap operand : {A, B}) {
    for (int load = 0; load < pipeline_.Loads(operand); ++load)
      actions.emplace_back([=] { emit(operand, load); });
  }
  return actions;
}

Actions Wave::Addresses(const TileAddresses::Step& step) {
  return ForEachLoad([=, this](IndexMap operand, int load) {
    sources_[operand][load] = paths_[operand].addresses().SourceOf(load, step, cursors_[operand]);
  });
}

Actions Wave::Loads() {
  return ForEachLoad([this](IndexMap operand, int load) {
    fetched_[operand][load] = paths_[operand].Load(sources_[operand][load]);
  });
}

Actions Wave::LoadsToLds(int stage) {
  return ForEachLoad([=, this](IndexMap operand, int load) {
    paths_[operand].LoadToLds(load, sources_[operand][load], stage);
  });
}

Actions Wave::ScaleLoads(const TileAddresses::Step& step) {
  return scales_ ? scales_->Loads(step) : Actions();
}

Actions Wave::Writes() {
  Actions actions;
  for (const IndexMap operand : {A, B}) {
    const int count = pipeline_.operands[operand].loads_in_piece;
    for (int first = 0; first < pipeline_.Loads(operand); first += count) {
      for (int write = 0; write < pipeline_.operands[operand].WritesInPiece(); ++write) {
        actions.emplace_back([=, this] {
          Values loads;
          for (int load = first; load < first + count; ++load)
            loads.push_back(fetched_[operand][load]);
          paths_[operand].Write(first / count, write, loads);
        });
      }
    }
  }
  return actions;
}

Actions Wave::Reads(int stage, int substep, std::optional<IndexMap> only) {
  Actions actions;
  const auto add = [&](IndexMap operand, int tile) {
    const bool spans_step = pipeline_.InstructionSpansStep();
    if ((only && operand != only) || (spans_step && HalfOf(operand, tile) != substep)) return;
    actions.emplace_back([=, this] {
      fragments_[{operand, substep, tile}] =
          paths_[operand].Read(stage, tile, spans_step ? 0 : substep * substep_depth_);
    });
  };
  add(A, 0);
  for (int tile = 0; tile < pipeline_.Tiles(B); ++tile) add(B, tile);
  for (int tile = 1; tile < pipeline_.Tiles(A); ++tile) add(A, tile);
  return actions;
}

bool Wave::IsReadAhead(IndexMap operand, int substep) const {
  return pipeline_.reads_ahead && (substep == 0 || (operand == B && pipeline_.IsDirect()));
}

// B comes first, so that a lane's results run along n.
void Wave::Issue(Value a, Value b, int i, int j, int issue) {
  Machine& machine = kernel_.machine;
  Value& sum = accumulators_[i * pipeline_.Tiles(B) + j];
  if (!scales_) {
    sum = machine.IssueMatrixInstruction(b, a, sum);
  } else if (pipeline_.scaling == Scaling::InInstruction) {
    sum = machine.IssueScaledMatrixInstruction(b, a, sum,
                                               {scales_->WordOf(B, j), scales_->WordOf(A, i)});
  } else {
    if (issue == 0)
      product_ = kernel_.ir.Zero(
          kernel_.ir.VectorOf(AccumulatorOf(kernel_.spec.TypeOf(A)), Ir::CountOf(sum)));
    product_ = machine.IssueMatrixInstruction(b, a, product_);
    if (issue + 1 == issues_) scales_->Promote(product_, i, j, sum);
  }
}

Actions Wave::Multiplies() {
  if (scales_) scales_->BeginStep();
  const auto ahead = std::make_shared<const Fragments>(fragments_);
  const auto part = [ahead, this](IndexMap operand, int substep, int tile, int issue) {
    const Fragments& fragments = IsReadAhead(operand, substep) ? *ahead : fragments_;
    return multiplier_->Prepare(operand, fragments.at({operand, substep, tile}))[issue];
  };
  const int tiles_m = pipeline_.Tiles(A);
  const int tiles_n = pipeline_.Tiles(B);
  Actions actions;
  const auto add = [&](int substep_of_a, int i, int substep_of_b, int j, int issue) {
    actions.emplace_back([=, this] {
      const Value b = part(B, substep_of_b, j, issue);
      Issue(part(A, substep_of_a, i, issue), b, i, j, issue);
    });
  };
  if (pipeline_.InstructionSpansStep()) {
    const int middle = (tiles_m + 1) / 2;
    for (int i = 0; i < middle; ++i) {
      for (int j = 0; j < tiles_n; ++j) add(0, i, HalfOf(B, j), j, 0);
    }
    // Column by column, so that B's registers fall free for the next step's.
    for (int j = 0; j < tiles_n; ++j) {
      for (int i = middle; i < tiles_m; ++i) add(1, i, HalfOf(B, j), j, 0);
    }
  } else {
    // A product that is to be promoted is finished before the next is begun.
    const int across = pipeline_.scaling == Scaling::Promoted ? 1 : tiles_n;
    for (int substep = 0; substep < substeps_; ++substep) {
      for (int i = 0; i < tiles_m; ++i) {
        for (int first = 0; first < tiles_n; first += across) {
          for (int issue = 0; issue < issues_; ++issue) {
            for (int j = first; j < first + across; ++j) add(substep, i, substep, j, issue);
          }
        }
      }
    }
  }
  if (scales_) actions.back() = Pairs({actions.back()}, {[this] { scales_->CatchUp(); }}).front();
  return actions;
}

void Wave::ForEachCarried(llvm::function_ref<void(Value&)> visit) {
  std::ranges::for_each(accumulators_, visit);
  if (scales_) scales_->ForEachCarried(visit);
  for (auto& [place, chunks] : fragments_) {
    if (IsReadAhead(std::get<0>(place), std::get<1>(place))) std::ranges::for_each(chunks, visit);
  }
  for (const IndexMap operand : {A, B}) {
    for (auto& [load, data] : fetched_[operand]) visit(data);
    paths_[operand].addresses().ForEach(cursors_[operand], [&](Int& number) {
      Value value = number.value();
      visit(value);
      number = {kernel_.ir, value};
    });
  }
}

void Wave::Repeat(Int count, llvm::function_ref<void(Int turn)> body) {
  const auto save = [&] {
    Values values;
    ForEachCarried([&](Value& value) { values.push_back(value); });
    return values;
  };
  const auto restore = [&](const Values& values) {
    auto next = values.begin();
    ForEachCarried([&](Value& value) { value = *next++; });
  };
  const auto outside = cursors_;
  const Values last = kernel_.ir.Loop(count, save(), [&](Int turn, const Values& carried) {
    restore(carried);
    body(turn);
    return save();
  });
  cursors_ = outside;  // What is not carried must not be seen after the loop.
  restore(last);
}

}  // namespace kiln::lowering
