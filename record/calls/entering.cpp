// How the Scribe follows a tensor from outside a module to where it meets what is learned.
#include <algorithm>

#include "record/calls/scribe.h"

namespace samebits::record {

// What a module makes of a tensor stands for that tensor, until it is cut up or a layer has had it.
std::optional<Origin> Scribe::origin_of(const OpenCall& call, const OpenCall::Operand& input,
                                        const View& view) {
  Memory& memory = *input.memory;
  if (memory.made_in_module && (!memory.origin || (input.layout != 0 && !memory.is_modelled))) {
    return memory.origin;
  }
  Origin origin{.spot = input.spot,
                .reading = {input.look.hash, input.look.lineage.recipe},
                .descent = input.look.lineage.descent,
                .extent = view.rank > 0 ? view.shape[0] : 0,
                .is_modelled = memory.is_modelled};
  input.form.copy(origin.form.data(), origin.form.size() - 1);
  // What a layer makes is its own origin, so then this one only has to exist.
  const bool may_count = call.records || !call.is_modelled;
  if (may_count && input.look.hash != 0 &&
      std::cmp_greater_equal(elements_of(view), kLeastSketched)) {
    origin.reading = ledger_.reading_of(memory, view, input.look);
  }
  // A composite such as `linear` folds the leading dimensions of what it is given.
  if (view.storage == call.scene.lead) origin.extent = call.scene.lead_extent;
  return origin;
}

void Scribe::note_batch(OpenCall& call, Data arguments) {
  const calls::Scene& scene = call.scene;
  if (!call.records && (scene.module.size == 0 || call.lineage.descent.learned)) return;
  auto input = call.inputs.begin();
  for (const calls::Datum& datum : arguments) {
    if (input == call.inputs.end() || call.origin) return;
    if (datum.kind != calls::Datum::Kind::tensor || datum.slot != input->slot) continue;
    const OpenCall::Operand& operand = *input++;
    if (operand.look.lineage.descent.learned || !operand.look.defined ||
        call.habits->slots[datum.slot].use == Use::statistics) {
      continue;
    }
    const std::optional<Origin> origin = origin_of(call, operand, datum.view);
    if (!call.records) {
      call.origin = origin;
    } else if (origin) {
      batches_.use(*origin, scene.next_node,
                   recorder_.keep({scene.file.data, scene.file.size}, scene.line));
    }
  }
}

}  // namespace samebits::record
