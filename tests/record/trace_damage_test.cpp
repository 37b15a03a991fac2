#include "record/file/chunks.h"
#include "record/file/steps.h"
#include "tests/record/trace_support.h"

namespace samebits::record {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;

class DamagedTrace : public TraceFile {
 protected:
  // Returns where each of its three steps begins, and then where the ending does.
  std::vector<std::size_t> write_three_steps() {
    PartWriter writer(file, {.id = 1});
    std::vector<std::size_t> places{file_size(file)};
    for (std::int64_t number = 1; number <= 3; ++number) {
      writer.append(full_step(number));
      places.push_back(file_size(file));
    }
    end_trace(file, {});
    return places;
  }

  // With right checksums, after a Part whose id is 1.
  std::string refusal_of(ChunkKind kind, std::uint64_t part, const std::string& body) {
    create_trace(file, {});
    const PartWriter writer(file, {.id = 1});
    std::string chunk = std::string(kChunkRoom, '\0') + body;
    EXPECT_TRUE(ChunkWriter(file, {}).append(kind, part, chunk));
    return refusal();
  }

  std::string refusal_of_step(const std::string& after_tally) {
    return refusal_of(ChunkKind::step, 1, std::string(4, '\0') + after_tally);
  }

  std::string refusal_of(const Step& step) {
    Encoder encoder;
    const Devices devices;
    Fields<Encoder>{encoder}(step, devices);
    const std::string_view outline = encoder.outline.bytes();
    const std::string plain = std::string(outline).append(encoder.words.bytes());
    return refusal_of_step(body_of(outline.size(), plain.size() - outline.size(), plain));
  }

  static std::string body_of(std::size_t outline, std::size_t words, const std::string& plain) {
    const StepSizes sizes{static_cast<std::uint32_t>(outline), static_cast<std::uint32_t>(words)};
    std::string packed(ZSTD_compressBound(plain.size()), '\0');
    packed.resize(ZSTD_compress(packed.data(), packed.size(), plain.data(), plain.size(), 1));
    return packed.insert(0, reinterpret_cast<const char*>(sizes.data()), sizeof sizes);
  }
};

TEST_F(DamagedTrace, AFlippedBitInAnyByteIsNoticedOnOpening) {
  write_three_steps();
  const std::string whole = bytes();
  for (std::size_t place = 0; place < whole.size(); ++place) {
    std::string flipped = whole;
    flipped[place] = static_cast<char>(flipped[place] ^ (1 << (place % 7)));
    store(flipped);
    ASSERT_THROW(open_trace(file), Error) << "byte " << place;
  }
}

TEST_F(DamagedTrace, CutAnywhereAfterItsHeadingItGivesItsWholeStepsAndNoEnding) {
  const std::size_t heading_end = file_size(file);
  const std::vector<std::size_t> places = write_three_steps();
  for (std::size_t size = file_size(file) - 1; size > 0; --size) {
    resize_file(file, size);
    if (size < heading_end) {
      ASSERT_THAT(refusal(), HasSubstr("cut short"));
      continue;
    }
    const auto ends_within = std::ranges::upper_bound(places, size) - places.begin();
    const auto parts = read_whole();
    ASSERT_EQ(parts.empty() ? 0 : 1 + std::ssize(parts[0]), ends_within) << size;
    ASSERT_FALSE(open_trace(file)->ending);
  }
}

TEST_F(DamagedTrace, ARemovedMovedOrAddedChunkIsNoticed) {
  const std::vector<std::size_t> at = write_three_steps();
  const std::string whole = bytes();
  const auto step = [&](std::size_t i) { return whole.substr(at[i], at[i + 1] - at[i]); };
  for (const std::string& steps :
       {step(0) + step(2), step(0) + step(1), step(0) + step(2) + step(1)}) {
    store(whole.substr(0, at[0]) + steps + whole.substr(at[3]));
    EXPECT_THAT(refusal(), HasSubstr("a chunk is changed, missing or moved"));
  }
  store(whole + whole);
  EXPECT_THAT(refusal(), HasSubstr("bytes follow its end"));
}

TEST_F(DamagedTrace, ForeignFilesAreNamed) {
  std::string newer = bytes();
  newer[offsetof(TraceHeader, version)] = 2;
  const std::string report =
      read_file(SAMEBITS_SOURCE_DIR "/tests/reports/samples/version3.json", std::size_t{1} << 30);
  for (const auto& [content, cause] : std::map<std::string, std::string>{
           {newer, "format 2, and this samebits reads format 1: a newer version"},
           {report, "it is a samebits report"},
           {"", "it is empty"},
           {"\x1f\x8b", "unpack it first"},
           {"import torch\n", "is not a samebits trace"}}) {
    store(content);
    EXPECT_THAT(refusal(), testing::AllOf(HasSubstr(file.string()), HasSubstr(cause)));
  }
  remove(file);
  EXPECT_THAT(refusal(), HasSubstr("No such file"));
  create_directory(file);
  EXPECT_THAT(refusal(), HasSubstr("it is a folder"));
}

TEST_F(DamagedTrace, RightChecksumsDoNotExcuseAWrongOrder) {
  EXPECT_THAT(refusal_of(ChunkKind::heading, 0, ""), HasSubstr("out of its place"));
  EXPECT_THAT(refusal_of(ChunkKind::part, 1, ""), HasSubstr("no id of its own"));
  EXPECT_THAT(refusal_of(ChunkKind::step, 2, ""), HasSubstr("outside its part"));
  EXPECT_THAT(refusal_of(ChunkKind::none, 1, ""), HasSubstr("no known kind"));
}

TEST_F(DamagedTrace, NorWrongSizes) {
  EXPECT_THAT(refusal_of_step("1234"), HasSubstr("ends too soon"));
  EXPECT_THAT(refusal_of_step(body_of(kMostStepBytes, 1, "")), HasSubstr("over the limit"));
  EXPECT_THAT(refusal_of_step(body_of(9, 9, "short")), HasSubstr("not of the size"));
  EXPECT_THAT(refusal_of_step(body_of(9, 9, std::string(1 << 20, 'x'))),
              HasSubstr("not of the size"));
  EXPECT_THAT(refusal_of_step(body_of(3, 32, std::string("\0\0\x7f", 3).append(32, '\0'))),
              HasSubstr("too many devices"));
}

TEST_F(DamagedTrace, NorWrongIndicesAndCodes) {
  EXPECT_THAT(refusal_of(full_step()), IsEmpty());
  EXPECT_THAT(refusal_of({.number = -1}), HasSubstr("out of range"));
  EXPECT_THAT(refusal_of({.calls = {{.first_tensor = ~0U, .input_count = 1}}}),
              HasSubstr("a tensor that its step lacks"));
  EXPECT_THAT(refusal_of({.calls = {{.judgement = 0}}}), HasSubstr("a judgement that"));
  EXPECT_THAT(refusal_of({.items = {{.role = std::bit_cast<Role>(std::uint8_t{200})}}}),
              HasSubstr("a code is unknown"));
}

}  // namespace
}  // namespace samebits::record
