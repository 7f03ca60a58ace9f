#include "import/foreign.h"

#include <algorithm>
#include <string_view>

#include "base/format.h"

namespace plait {
namespace {

using namespace std::string_view_literals;

struct Magic {
  std::string_view start;  // '?' stands for any byte
  std::string_view kind;
};

// The first that fits counts.
constexpr Magic kMagics[] = {
    {"version https://git-lfs", "a Git LFS pointer; fetch the real file with `git lfs pull`"},
    {"\x1f\x8b\x08", "a gzip archive; unpack it first"},
    {"BZh?1AY&SY", "a bzip2 archive; unpack it first"},
    {"\xfd\x37zXZ", "an xz archive; unpack it first"},
    {"\x28\xb5\x2f\xfd", "a Zstandard archive; unpack it first"},
    {"7z\xbc\xaf", "a 7-Zip archive; unpack it first"},
    {"Rar!\x1a", "a RAR archive; unpack it first"},
    {"PK\3\4", kZipFormat},
    {"\x89HDF", "an HDF5 (Keras) file; convert it first"},
    {"\x93NUMPY", "a NumPy array"},
    {"MATLAB ", "a MATLAB file"},
    {"PAR1\x15", "a Parquet table"},
    {"ARROW1", "an Arrow table"},
    {"SQLite format", "an SQLite database"},
    {"\x80?\x95????\0\0\0\0"sv, "a Python pickle"},
    {"\x80?cnumpy", "a Python pickle"},
    {"\x80?ctorch", "a Python pickle"},
    {"\x80?\x8a\x0a\x6c\xfc", "a PyTorch file"},
    {"????\0\0\0\0{\""sv, "a safetensors file"},
    {"GGUF?\0"sv, "a GGUF model"},
    {"????TFL3", "a TFLite model"},
    {"%PDF-", "a PDF document"},
    {"\xff\xd8\xff", kJpegFormat},
    {"\x89PNG", kPngFormat},
    {"RIFF????WEBP", kWebpFormat},
    {"BM????\0\0\0\0"sv, kBmpFormat},
    {"GIF8?a", "a GIF picture"},
    {"II*\0"sv, "a TIFF picture"},
    {"MM\0*"sv, "a TIFF picture"},
    {"II+\0\x08\0"sv, "a TIFF picture"},
    {"????ftypavi", "an AVIF picture"},
    {"????ftyphei", "a HEIC picture"},
    {"????ftypmif1", "a HEIF picture"},
    {"????jP  \r\n", "a JPEG 2000 picture"},
    {"????JXL \r\n", "a JPEG XL picture"},
    {"8BPS\0"sv, "a Photoshop picture"},
    {"v/1\x01\x02", "an OpenEXR picture"},
    {"DDS |\0"sv, "a DDS picture"},
    {"%!PS-", "a PostScript file"},
    {"qoif\0"sv, "a QOI picture"},
    {"RIFF????WAVE", kWavFormat},
    {"RIFX????WAVE", kWavFormat},
    {"RF64????WAVE", kWavFormat},
    {"fLaC", "a FLAC sound"},
    {"OggS", "an Ogg sound"},
    {"ID3?\0"sv, "an MP3 sound"},
    {"FORM????AIF", "an AIFF sound"},
    {".snd\0"sv, "an AU sound"},
    {"caff\0"sv, "a CAF sound"},
    {"????ftypM4A", "an M4A sound"},
    {"????ftyp", "an MP4 or QuickTime video"},
    {"RIFF????AVI ", "an AVI video"},
    {"\x1a\x45\xdf\xa3", "a Matroska or WebM video"},
};

bool has_magic(std::string_view content, std::string_view magic) {
  return std::ranges::equal(content.substr(0, magic.size()), magic,
                            [](char byte, char wanted) { return wanted == '?' || byte == wanted; });
}

// Its magic is only two letters, so the start of the header must be there too.
bool is_netpbm(std::string_view content) {
  constexpr size_t kShortestHeader = 7;
  if (content.size() < kShortestHeader || content[0] != 'P' || content[1] < '1' ||
      content[1] > '6' || (content[2] != '\n' && content[2] != ' ')) {
    return false;
  }
  return content.substr(3).starts_with("# ") ||
         content.find_first_not_of("0123456789 \n", 3) >= kShortestHeader;
}

bool is_text(std::string_view head) {
  return std::ranges::none_of(head, [](unsigned char c) {
    return c == 0xff || (c < ' ' && c != '\t' && c != '\n' && c != '\r');
  });
}

bool is_html(std::string_view head) {
  return std::ranges::any_of(
      std::initializer_list<std::string_view>{"<html", "<HTML", "<!DOCTYPE", "<!doctype"},
      [&](std::string_view tag) { return head.find(tag) != std::string_view::npos; });
}

std::string_view kind_of(std::string_view head) {
  if (const std::string_view kind = known_format(head); !kind.empty()) return kind;
  if (is_text(head)) return is_html(head) ? "an HTML page; the download went wrong" : "text";
  return {};
}

}  // namespace

std::string_view known_format(std::string_view content) {
  for (const auto& [start, kind] : kMagics) {
    if (has_magic(content, start)) return kind;
  }
  return is_netpbm(content) ? "a Netpbm (PPM, PGM or PBM) picture" : "";
}

std::string describe_foreign(const SharedBytes& bytes) {
  constexpr size_t kShortestModel = 8;
  constexpr size_t kHeadBytes = 512;
  if (bytes.size() == 0) return "the file is empty";
  if (bytes.size() < kShortestModel) {
    return format("the file has only {} bytes; it may be truncated", bytes.size());
  }
  const std::string_view kind = kind_of(bytes.text().substr(0, kHeadBytes));
  if (kind.empty())
    return "the file lacks the identifier TFL3 or CIR0 at byte 4, and does not start as ONNX or "
           "GGUF does";
  return format("the file looks like {}", kind);
}

}  // namespace plait
