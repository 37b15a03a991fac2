// The hook's side of HookServices.
#pragma once

#include "core/hook_abi.h"
#include "core/packet.h"

namespace samebits::hook {

inline HookBytes bytes_of(std::string_view text) { return {text.data(), text.size()}; }
inline HookBytes bytes_of(const Packer& packer) { return bytes_of(packer.bytes()); }

HookServices hook_services();

}  // namespace samebits::hook
