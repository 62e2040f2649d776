// Types, operators and values, in a form that two processes can compare. Saved carries store the
// fingerprints of types and operators, so those never change.
#pragma once

#include <string>
#include <typeinfo>
#include <utility>
#include <warpfold/hw/padding.hpp>
#include <warpfold/op/math.hpp>

namespace warpfold::detail {

/// FNV-1a, which continues from `hash`.
inline uint64_t hash_of(const void* bytes, size_t count, uint64_t hash = 0xcbf29ce484222325) {
  for (size_t i = 0; i < count; ++i) {
    hash = (hash ^ static_cast<const uint8_t*>(bytes)[i]) * 0x100000001b3;
  }
  return hash;
}

/// A type, an operator or a choice.
struct label {
  std::string text;  ///< for a message
  uint64_t fingerprint;

  explicit label(std::string words)
      : text(std::move(words)), fingerprint(hash_of(text.data(), text.size())) {}
};

template <class T>
std::string number_name() {
  if constexpr (is_bool<T>) {
    return "bool";
  } else if constexpr (is_integer<T>) {
    return (is_signed_integer<T> ? "int" : "uint") + std::to_string(8 * sizeof(T));
  } else if constexpr (is_complex<T>) {
    return "complex " + number_name<part_of<T>>();
  } else if constexpr (is_double_word<T>) {
    return sizeof(T) == 8 ? "wf::fltflt" : "wf::dbldbl";
  } else if constexpr (is_short_float<T>) {
    return stl::is_same_v<T, __half> ? "half" : "bfloat16";
  } else {
    return sizeof(T) == 4 ? "float" : "double";
  }
}

/// A number is known by what it holds, so that long and long long are one type.
template <class T>
label type_label() {
  if constexpr (is_number<T>) {
    return label(number_name<T>());
  } else if constexpr (!is_given<T>) {
    return label("none");
  } else {
    const std::string function = signature_naming<T>();
    const std::string lead = "Named = ";
    const size_t first = function.find(lead) + lead.size();
    label named(function.substr(first, function.rfind(']') - first));
#if defined(__cpp_rtti)
    // This name tells two lambdas apart, and is the same from g++ and clang.
    std::string mangled = typeid(T).name();
    // A lambda's has its function's parameters, which may be of a WF_VERSIONED class.
    const std::string version = WF_DETAIL_QUOTED(WF_DETAIL_VERSION_NAME);
    const std::string tag = 'B' + std::to_string(version.size()) + version;
    for (size_t at = 0; (at = mangled.find(tag, at)) != std::string::npos;) {
      mangled.erase(at, tag.size());
    }
    named.fingerprint = hash_of(mangled.data(), mangled.size());
#endif
    named.fingerprint += sizeof(T);
    return named;
  }
}

template <operation Which>
label built_in_label(built_in<Which> /*op*/) {
  constexpr const char* names[] = {"plus",   "multiplies", "minimum",     "maximum",   "bit_and",
                                   "bit_or", "bit_xor",    "logical_and", "logical_or"};
  return label(std::string("wf::") + names[int(Which)]);
}

template <class Op>
label operator_label() {
  if constexpr (is_built_in<Op>) {
    return built_in_label(typename operator_traits<Op>::twin{});
  } else {
    return type_label<Op>();
  }
}

/// It leaves out padding, which differs between equal values. Compilers differ in what they know of
/// a type's padding, so two compare only if they have the same `layout`.
struct value_fingerprint {
  uint64_t layout = 0, members = 0;

  bool differs_from(const value_fingerprint& other) const {
    return layout == other.layout && members != other.members;
  }
};

template <class T, size_t... Index>
bytes_of<T> member_mask(std::index_sequence<Index...> /*all*/) {
  if constexpr (std::has_unique_object_representations_v<T> || is_number<T>) {
    return {{(void(Index), uint8_t{0xff})...}};
  } else {
    return {{(is_member_byte<T, Index> ? uint8_t{0xff} : uint8_t{0})...}};
  }
}

template <class T>
value_fingerprint fingerprint_of(const T& value) {
  static const uint64_t type = type_label<T>().fingerprint;
  const bytes_of<T> mask = member_mask<T>(std::make_index_sequence<sizeof(T)>{});
  bytes_of<T> members = mask;
  const auto* const bytes = reinterpret_cast<const unsigned char*>(&value);
  for (size_t i = 0; i < sizeof(T); ++i) {
    if (mask.at[i] != 0) members.at[i] = bytes[i];
  }
  return {hash_of(&mask, sizeof mask, type), hash_of(&members, sizeof members)};
}

}  // namespace warpfold::detail
