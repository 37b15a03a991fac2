#include "record/file/steps.h"

#include <fmt/format.h>

#include "record/file/chunks.h"

namespace samebits::record {
namespace {

constexpr int kLevel = 1;
constexpr int kWindowLog = 21;  // 2 MiB: the outline of about 10,000 calls
// No sum of counts within this limit overflows.
constexpr std::int64_t kLargestCount = std::int64_t{1} << 40;

void check_ranges(const Step& step) {
  const auto is_count = [](std::int64_t count) { return count >= 0 && count <= kLargestCount; };
  if (!is_count(step.number) || !is_count(step.samples)) {
    throw Malformed("a step's number or samples are out of range");
  }
  for (const Delivery& delivery : step.deliveries) {
    if (!is_count(delivery.first) || !is_count(delivery.count)) {
      throw Malformed("a step's batches are out of range");
    }
  }
  for (const CallPrint& call : step.calls) {
    if (std::size_t{call.first_tensor} + call.input_count + call.output_count >
        step.tensors.size()) {
      throw Malformed("a call names a tensor that its step lacks");
    }
    if (call.judgement && *call.judgement >= step.judgements.size()) {
      throw Malformed("a call names a judgement that its step lacks");
    }
  }
}

Tally tally_of(const Step& step) {
  Tally tally{.calls = step.calls.size() + step.further_calls};
  for (const CallPrint& call : step.calls) {
    const Judgement* judgement = step.judgement(call);
    if (judgement == nullptr) continue;
    ++tally.judged_calls;
    if (is_fault(judgement)) ++tally.faulty_calls;
  }
  for (const auto& [kind, name] : step.gaps) {
    tally.gaps.push_back(name.empty() ? std::string(kind) : fmt::format("{}: {}", kind, name));
  }
  return tally;
}

}  // namespace

StepPacker::StepPacker()
    : stream_(ZSTD_createCCtx(), ZSTD_freeCCtx), block_(ZSTD_CStreamOutSize()) {
  if (stream_ == nullptr) throw std::bad_alloc();
  ZSTD_CCtx_setParameter(stream_.get(), ZSTD_c_compressionLevel, kLevel);
  ZSTD_CCtx_setParameter(stream_.get(), ZSTD_c_windowLog, kWindowLog);
}

void StepPacker::pack(const Step& step, std::string& chunk) {
  static const Devices kNoDevices;
  check_ranges(step);
  encoder_.outline.clear();
  Fields<Encoder>{encoder_}(tally_of(step));
  chunk.append(encoder_.outline.bytes());

  encoder_.outline.clear();
  encoder_.words.clear();
  Fields<Encoder>{encoder_}(step, step.devices != nullptr ? *step.devices : kNoDevices);
  const std::string_view outline = encoder_.outline.bytes();
  const std::string_view words = encoder_.words.bytes();
  if (outline.size() + words.size() > kMostStepBytes) {
    throw Error(fmt::format("step {} is over a trace's limit of {} MiB", step.number,
                            kMostStepBytes >> 20));
  }
  const StepSizes sizes{static_cast<std::uint32_t>(outline.size()),
                        static_cast<std::uint32_t>(words.size())};
  chunk.append(reinterpret_cast<const char*>(sizes.data()), sizeof sizes);
  compress(outline, chunk);
  compress(words, chunk);
}

void StepPacker::compress(std::string_view bytes, std::string& chunk) {
  ZSTD_inBuffer input{bytes.data(), bytes.size(), 0};
  for (std::size_t left = 1; left != 0;) {
    ZSTD_outBuffer output{block_.data(), block_.size(), 0};
    left = ZSTD_compressStream2(stream_.get(), &output, &input, ZSTD_e_flush);
    if (ZSTD_isError(left) != 0) {
      throw Error(fmt::format("cannot compress a step: {}", ZSTD_getErrorName(left)));
    }
    chunk.append(block_.data(), output.pos);
  }
}

Tally take_tally(std::string_view& body) {
  Decoder decoder(body, {});
  Tally tally;
  Fields<Decoder>{decoder}(tally);
  body = decoder.rest();
  return tally;
}

StepUnpacker::StepUnpacker() : stream_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
  if (stream_ == nullptr) throw std::bad_alloc();
  ZSTD_DCtx_setParameter(stream_.get(), ZSTD_d_windowLogMax, kWindowLog);
}

Step StepUnpacker::unpack(std::string_view body) {
  StepSizes sizes{};
  if (body.size() < sizeof sizes) throw Malformed("a chunk ends too soon");
  std::memcpy(sizes.data(), body.data(), sizeof sizes);
  const std::size_t size = std::size_t{sizes[0]} + sizes[1];
  if (size > kMostStepBytes) throw Malformed("a step is over the limit of its size");
  const auto bytes = std::make_shared<std::string>(size + 1, '\0');
  decompress(body.substr(sizeof sizes), *bytes);

  const std::string_view all(*bytes);
  Decoder decoder(all.substr(0, sizes[0]), all.substr(sizes[0], sizes[1]));
  Step step;
  Devices devices;
  Fields<Decoder>{decoder}(step, devices);
  decoder.finish();
  check_ranges(step);
  if (!devices.empty() && devices != *devices_) {
    devices_ = std::make_shared<Devices>(std::move(devices));
  }
  step.devices = devices_;
  step.texts = bytes;
  return step;
}

// There is room for one byte too many, which shows a step that is longer than it says.
void StepUnpacker::decompress(std::string_view packed, std::string& bytes) {
  ZSTD_inBuffer input{packed.data(), packed.size(), 0};
  ZSTD_outBuffer output{bytes.data(), bytes.size(), 0};
  while (input.pos < input.size && output.pos < output.size) {
    const std::size_t result = ZSTD_decompressStream(stream_.get(), &output, &input);
    if (ZSTD_isError(result) != 0) {
      throw Malformed(fmt::format("a step does not decompress ({})", ZSTD_getErrorName(result)));
    }
  }
  if (output.pos + 1 != output.size) throw Malformed("a step is not of the size that it gives");
}

}  // namespace samebits::record
