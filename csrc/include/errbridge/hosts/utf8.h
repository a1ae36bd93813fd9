// Makes any bytes safe for a reader that expects UTF-8.
#pragma once

#include <errbridge/core/config.h>

#include <string>
#include <string_view>

EB_NAMESPACE_BEGIN
namespace detail {

// The length of the character with which `text` starts, or 0 if those bytes are not UTF-8.
inline std::size_t character_size(std::string_view text) noexcept {
  const auto byte = [&](std::size_t index) { return static_cast<unsigned char>(text[index]); };
  const unsigned lead = byte(0);
  if (lead < 0x80) return 1;
  const std::size_t size = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < size) return 0;
  // The second byte's range rules out overlong forms, surrogates and numbers past U+10FFFF.
  const unsigned low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  const unsigned high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  if (byte(1) < low || byte(1) > high) return 0;
  for (std::size_t i = 2; i < size; ++i) {
    if ((byte(i) & 0xC0) != 0x80) return 0;
  }
  return size;
}

inline void append_hex(std::string& out, unsigned char byte) {
  out.append(1, "0123456789abcdef"[byte >> 4]).append(1, "0123456789abcdef"[byte & 15]);
}

// Spells out each byte that is not UTF-8, as in `\xff`, which is how the Python layer reads them.
inline std::string as_utf8(std::string_view text) {
  std::string out;
  out.reserve(text.size());
  while (!text.empty()) {
    const std::size_t size = character_size(text);
    if (size == 0) append_hex(out += "\\x", static_cast<unsigned char>(text[0]));
    out += text.substr(0, size);
    text.remove_prefix(size == 0 ? 1 : size);
  }
  return out;
}

}  // namespace detail
EB_NAMESPACE_END
