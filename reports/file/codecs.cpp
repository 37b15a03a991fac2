#include "reports/file/codecs.h"

#define ZLIB_CONST
#include <fmt/format.h>
#include <zlib.h>
#include <zstd.h>

#include <algorithm>
#include <new>

#include "core/error.h"
#include "reports/file/byte_reader.h"

namespace samebits {
namespace {

constexpr int kGzipWindow = 16 + MAX_WBITS;  // 16 asks for gzip's header and checksum
constexpr int kZlibMemoryLevel = 8;

// Calls inflate or deflate once.
int zlib_step(z_stream& stream, int (*call)(z_streamp, int), int flush, std::string_view& input,
              std::string& output) {
  const std::size_t offered = std::min(input.size(), kBlockBytes);
  output.resize(output.size() + kBlockBytes);
  stream.next_in = reinterpret_cast<const Bytef*>(input.data());
  stream.avail_in = static_cast<uInt>(offered);
  stream.next_out = reinterpret_cast<Bytef*>(&output[output.size() - kBlockBytes]);
  stream.avail_out = kBlockBytes;
  const int status = call(&stream, flush);
  input.remove_prefix(offered - stream.avail_in);
  output.resize(output.size() - stream.avail_out);
  if (status == Z_MEM_ERROR) throw std::bad_alloc();
  return status;
}

class Gzip final : public Codec {
 public:
  Gzip() {
    if (deflateInit2(&stream_, Z_DEFAULT_COMPRESSION, Z_DEFLATED, kGzipWindow, kZlibMemoryLevel,
                     Z_DEFAULT_STRATEGY) != Z_OK) {
      throw std::bad_alloc();
    }
  }
  ~Gzip() override { deflateEnd(&stream_); }

  bool step(std::string_view& input, std::string& output) override {
    const int flush = input.empty() ? Z_FINISH : Z_NO_FLUSH;
    return zlib_step(stream_, deflate, flush, input, output) == Z_STREAM_END;
  }

 private:
  z_stream stream_{};
};

class Gunzip final : public Codec {
 public:
  Gunzip() {
    if (inflateInit2(&stream_, kGzipWindow) != Z_OK) throw std::bad_alloc();
  }
  ~Gunzip() override { inflateEnd(&stream_); }

  bool step(std::string_view& input, std::string& output) override {
    const int status = zlib_step(stream_, inflate, Z_NO_FLUSH, input, output);
    if (status == Z_OK || status == Z_BUF_ERROR) return false;
    if (status != Z_STREAM_END) {
      throw Error(fmt::format("its gzip data is damaged: {}",
                              stream_.msg != nullptr ? stream_.msg : zError(status)));
    }
    inflateReset(&stream_);
    return true;
  }

 private:
  z_stream stream_{};
};

template <class Call>
std::size_t zstd_step(Call call, std::string_view& input, std::string& output) {
  const std::size_t start = output.size();
  output.resize(start + kBlockBytes);
  ZSTD_inBuffer from{input.data(), input.size(), 0};
  ZSTD_outBuffer to{&output[start], kBlockBytes, 0};
  const std::size_t status = call(&to, &from);
  input.remove_prefix(from.pos);
  output.resize(start + to.pos);
  return status;
}

class Zstd final : public Codec {
 public:
  Zstd() {
    if (context_ == nullptr) throw std::bad_alloc();
    ZSTD_CCtx_setParameter(context_, ZSTD_c_checksumFlag, 1);
  }
  ~Zstd() override { ZSTD_freeCCtx(context_); }

  bool step(std::string_view& input, std::string& output) override {
    const ZSTD_EndDirective mode = input.empty() ? ZSTD_e_end : ZSTD_e_continue;
    const std::size_t status = zstd_step(
        [&](auto* to, auto* from) { return ZSTD_compressStream2(context_, to, from, mode); }, input,
        output);
    if (ZSTD_isError(status) != 0) {
      throw Error(fmt::format("cannot compress: {}", ZSTD_getErrorName(status)));
    }
    return mode == ZSTD_e_end && status == 0;
  }

 private:
  ZSTD_CCtx* context_ = ZSTD_createCCtx();
};

class Unzstd final : public Codec {
 public:
  Unzstd() {
    if (context_ == nullptr) throw std::bad_alloc();
  }
  ~Unzstd() override { ZSTD_freeDCtx(context_); }

  bool step(std::string_view& input, std::string& output) override {
    const std::size_t status =
        zstd_step([&](auto* to, auto* from) { return ZSTD_decompressStream(context_, to, from); },
                  input, output);
    if (ZSTD_isError(status) != 0) {
      throw Error(fmt::format("its zstd data is damaged, or needs a window over 128 MiB: {}",
                              ZSTD_getErrorName(status)));
    }
    return status == 0;
  }

 private:
  ZSTD_DCtx* context_ = ZSTD_createDCtx();
};

}  // namespace

std::unique_ptr<Codec> compressor(Compression kind) {
  if (kind == Compression::gzip) return std::make_unique<Gzip>();
  return std::make_unique<Zstd>();
}

std::unique_ptr<Codec> decompressor(Compression kind) {
  if (kind == Compression::gzip) return std::make_unique<Gunzip>();
  return std::make_unique<Unzstd>();
}

}  // namespace samebits
