#include "audit/reproducer.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <nlohmann/json.hpp>

#include "audit/call_record.h"
#include "audit/script.h"
#include "core/error.h"
#include "core/files.h"

namespace samebits::audit {
namespace {

constexpr std::size_t kMostSavedBytes = std::size_t{512} << 20;

std::size_t bytes_in(const Tensor& tensor) { return tensor.size() * size_of(tensor.format()); }

std::size_t bytes_in(const Tensors& tensors) {
  std::size_t bytes = 0;
  for (const auto& [name, tensor] : tensors) bytes += bytes_in(tensor);
  return bytes;
}

// In the order of Format.
std::string_view safetensors_name(Format format) {
  constexpr std::array<std::string_view, 14> kNames{
      "F64",         "F32", "BF16", "F16", "F8_E4M3", "F8_E5M2", "F8_E4M3FNUZ",
      "F8_E5M2FNUZ", "I64", "U8",   "I32", "I16",     "I8",      "BOOL"};
  static_assert(kNames.size() == static_cast<std::size_t>(kLastFormat) + 1);
  return kNames.at(static_cast<std::size_t>(format));
}

void write_safetensors(const Tensors& tensors, const TextSink& sink) {
  // The widest elements first, so that each tensor is aligned.
  std::vector<std::pair<std::string, Tensor>> ordered(tensors.begin(), tensors.end());
  std::ranges::stable_sort(ordered, std::greater(),
                           [](const auto& entry) { return size_of(entry.second.format()); });
  nlohmann::json header = nlohmann::json::object();
  std::size_t offset = 0;
  for (const auto& [name, tensor] : ordered) {
    header[name] = {{"dtype", safetensors_name(tensor.format())},
                    {"shape", tensor.shape()},
                    {"data_offsets", {offset, offset + bytes_in(tensor)}}};
    offset += bytes_in(tensor);
  }
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  std::string length;
  for (int byte = 0; byte < 8; ++byte) length += static_cast<char>(text.size() >> (8 * byte));
  sink(length + text);
  for (const auto& [name, tensor] : ordered) {
    const Tensor dense = tensor.contiguous();
    sink({reinterpret_cast<const char*>(dense.data()), bytes_in(dense)});
  }
}

// These operators treat each item of their lists alone, and may be given a whole model.
void keep_item_at_fault(Fault& fault) {
  const std::string& name = fault.call.op.name;
  const std::optional<Ref> worst = worst_result(fault.judgement);
  if (!worst || !worst->item) return;
  if (!name.starts_with("aten::_foreach_") && !name.starts_with("aten::_fused_")) return;
  for (std::vector<Named>* values : {&fault.call.arguments, &fault.results}) {
    for (Named& named : *values) {
      auto* items = named.value.as<List>();
      if (items != nullptr && items->size() > *worst->item)
        *items = List(1, (*items)[*worst->item]);
    }
  }
  fault.judgement.worst->output = Ref(worst->name, 0).text();
}

// "mm-bug", or "mm-bug-2" if that is taken.
std::filesystem::path new_folder(const std::filesystem::path& parent, const Judgement& judgement) {
  std::string stem = judgement.operation.substr(judgement.operation.find_last_of(":.") + 1);
  stem +=
      fmt::format("-{}", judgement.cause.empty() ? name_of(judgement.verdict) : judgement.cause);
  std::erase_if(stem, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_' && c != '-'; });
  std::error_code failure;
  create_directories(parent, failure);
  for (int number = 1; !failure; ++number) {
    std::filesystem::path folder =
        parent / (number == 1 ? stem : fmt::format("{}-{}", stem, number));
    if (create_directory(folder, failure)) return folder;
    if (failure == std::errc::file_exists) failure.clear();
  }
  throw Error(fmt::format("cannot make a folder in {}: {}", parent.string(), failure.message()));
}

}  // namespace

std::string save_reproducer(const std::filesystem::path& parent, Fault fault) {
  Script script = script_of(fault);
  if (bytes_in(script.tensors) > kMostSavedBytes) {
    keep_item_at_fault(fault);
    script = script_of(fault);
  }
  if (const std::size_t bytes = bytes_in(script.tensors); bytes > kMostSavedBytes) {
    throw Error(fmt::format("its tensors take {} MiB, which is over the limit of {} MiB",
                            ((bytes - 1) >> 20) + 1, kMostSavedBytes >> 20));
  }
  const std::filesystem::path folder = new_folder(parent, fault.judgement);
  try {
    stream_file_atomically(folder / kTensorsFile,
                           [&](const TextSink& sink) { write_safetensors(script.tensors, sink); });
    write_file_atomically(folder / "reproduce.py", script.text);
  } catch (const std::exception&) {
    std::error_code ignored;
    remove_all(folder, ignored);
    throw;
  }
  return (folder.filename() / "reproduce.py").string();
}

}  // namespace samebits::audit
