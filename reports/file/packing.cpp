#include "reports/file/packing.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory>
#include <optional>

#include "core/error.h"
#include "reports/file/codecs.h"
#include "reports/report.h"
#include "reports/text.h"

namespace samebits {
namespace {

using namespace std::string_view_literals;

constexpr std::uint64_t kMostUnpackedBytes = std::uint64_t{4} << 30;
// Past the first bytes, text may be only so many times its compressed size.
constexpr std::uint64_t kFreelyUnpackedBytes = std::uint64_t{128} << 20;
constexpr std::uint64_t kMostUnpackedRatio = 500;

struct Signature {
  std::string_view name;
  std::string_view bytes;
  std::size_t offset = 0;
};
constexpr std::array kOtherPackings{
    Signature{"an xz file", "\xfd\x37zXZ"},        Signature{"a bzip2 file", "BZh"},
    Signature{"an lz4 file", "\x04\x22\x4d\x18"},  Signature{"a zip archive", "PK\x03\x04"},
    Signature{"a 7z archive", "7z\xbc\xaf"},       Signature{"a tar archive", "ustar\0"sv, 257},
    Signature{"a tar archive", "ustar  \0"sv, 257}};
constexpr std::size_t kSignatureBytes = 265;

bool unpacks_too_far(std::uint64_t stored, std::uint64_t text) {
  return text > std::min(kMostUnpackedBytes, kFreelyUnpackedBytes + (kMostUnpackedRatio * stored));
}

std::optional<Compression> compression_of(std::string_view start) {
  if (start.starts_with("\x1f\x8b")) return Compression::gzip;
  // pzstd starts with a frame to be skipped.
  if (start.starts_with("\x28\xb5\x2f\xfd") || start.starts_with("\x50\x2a\x4d\x18")) {
    return Compression::zstd;
  }
  return std::nullopt;
}

void refuse_other_packings(std::string_view start) {
  if (compression_of(start)) throw Error("it is compressed twice: unpack it first");
  if (start.starts_with(kTraceMagic)) throw Error("it is a trace, which `samebits diff` reads");
  for (const auto& [name, bytes, offset] : kOtherPackings) {
    if (offset < start.size() && start.substr(offset).starts_with(bytes)) {
      throw Error(fmt::format("it is {}: unpack it first (only gzip and zstd are read)", name));
    }
  }
}

using Reader = std::shared_ptr<ByteReader>;

ByteSource decompressed(const Reader& stored, Compression kind) {
  return [stored, codec = std::shared_ptr(decompressor(kind)), complete = false,
          total = std::uint64_t{0}](std::string& text) mutable {
    const std::size_t start = text.size();
    while (text.size() == start) {
      std::string_view input = stored->ahead();
      const std::size_t offered = input.size();
      if (offered == 0 && complete) return;
      complete = codec->step(input, text);
      stored->skip(offered - input.size());
      if (offered == 0 && !complete && text.size() == start) {
        throw Error("the file is truncated: its compressed data ends early");
      }
    }
    total += text.size() - start;
    if (unpacks_too_far(stored->position(), total)) {
      throw Error(fmt::format("its first {} bytes unpack to {}, which is over the limit in size",
                              with_commas(stored->position()), with_commas(total)));
    }
  };
}

// Anything but ASCII can only be inside a JSON string, where \uXXXX spells a UTF-16 unit.
ByteSource from_utf16(const Reader& wide, std::size_t high_byte) {
  return [wide, high_byte](std::string& text) {
    const std::string_view bytes = wide->ahead(2);
    if (bytes.size() == 1) throw Error("the file is truncated: it ends within a UTF-16 character");
    for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
      const auto high = static_cast<unsigned char>(bytes[i + high_byte]);
      const auto low = static_cast<unsigned char>(bytes[i + 1 - high_byte]);
      if (high == 0 && low < 0x80) {
        text += static_cast<char>(low);
      } else {
        text += fmt::format("\\u{:02x}{:02x}", high, low);
      }
    }
    wide->skip(bytes.size() - (bytes.size() % 2));
  };
}

ByteSource text_in(ByteSource stored) {
  Reader reader = std::make_shared<ByteReader>(std::move(stored));
  if (const auto kind = compression_of(reader->ahead(kSignatureBytes))) {
    reader = std::make_shared<ByteReader>(decompressed(reader, *kind));
  }
  const std::string_view start = reader->ahead(kSignatureBytes);
  refuse_other_packings(start);
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
    reader->skip(2);
    return from_utf16(reader, start.front() == '\xff' ? 1 : 0);
  }
  return [reader](std::string& text) {
    const std::string_view bytes = reader->ahead();
    text += bytes;
    reader->skip(bytes.size());
  };
}

class PackedWriter {
 public:
  PackedWriter(const std::filesystem::path& path, const TextSink& file)
      : path_(&path), file_(&file) {
    if (path.extension() == ".gz") codec_ = compressor(Compression::gzip);
    if (path.extension() == ".zst") codec_ = compressor(Compression::zstd);
  }

  void add(std::string_view text) {
    text_bytes_ += text.size();
    if (!codec_) pending_ += text;
    while (codec_ && !text.empty()) codec_->step(text, pending_);
    if (pending_.size() >= kBlockBytes) flush();
  }

  void finish() {
    std::string_view end;
    while (codec_ && !codec_->step(end, pending_)) {
    }
    flush();
    if (unpacks_too_far(stored_bytes_, text_bytes_)) refuse();
  }

 private:
  void flush() {
    stored_bytes_ += pending_.size();
    if (stored_bytes_ > kMostReportBytes) refuse();
    (*file_)(pending_);
    pending_.clear();
  }

  [[noreturn]] void refuse() const {
    throw Error(fmt::format(
        "cannot write {}: it would be over the limit in size for reading it back; {}merge fewer "
        "reports at a time",
        printable(path_->string()), codec_ ? "" : "end its name in .zst, or "));
  }

  const std::filesystem::path* path_;
  const TextSink* file_;
  std::unique_ptr<Codec> codec_;
  std::string pending_;
  std::uint64_t text_bytes_ = 0;
  std::uint64_t stored_bytes_ = 0;
};

}  // namespace

ByteSource unpacked(ByteSource stored) {
  // Not before the first block is asked for, so that every failure comes from reading.
  return [stored = std::move(stored), source = ByteSource()](std::string& text) mutable {
    if (!source) source = text_in(std::move(stored));
    source(text);
  };
}

void write_packed(const std::filesystem::path& path,
                  const std::function<void(const TextSink&)>& produce) {
  stream_file_atomically(path, [&](const TextSink& file) {
    PackedWriter writer(path, file);
    produce([&writer](std::string_view text) { writer.add(text); });
    writer.finish();
  });
}

}  // namespace samebits
