// The types and choices of a call, in a form that two processes can compare.
#pragma once

#include <string>
#include <typeinfo>
#include <warpfold/op/math.hpp>

namespace warpfold::detail {

/// FNV-1a, which continues from `hash`.
inline uint64_t hash_of(const void* bytes, size_t count, uint64_t hash = 0xcbf29ce484222325) {
  for (size_t i = 0; i < count; ++i) {
    hash = (hash ^ static_cast<const uint8_t*>(bytes)[i]) * 0x100000001b3;
  }
  return hash;
}

struct term {
  std::string text;  ///< for a message
  uint64_t fingerprint;

  explicit term(std::string words)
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

inline std::string name_in_signature(const std::string& signature) {
  const std::string lead = "Named = ";
  const size_t first = signature.find(lead) + lead.size();
  return signature.substr(first, signature.rfind(']') - first);
}

/// A number is known by what it holds, so that long and long long are one type.
template <class T>
term make_type_term() {
  if constexpr (is_number<T>) {
    return term(number_name<T>());
  } else if constexpr (!is_given<T>) {
    return term("none");
  } else {
    term named(name_in_signature(signature_naming<T>()));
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

template <class T>
const term& type_term() {
  static const term made = make_type_term<T>();
  return made;
}

template <operation Which>
const term& built_in_term(built_in<Which> /*op*/) {
  constexpr const char* names[] = {"plus",   "multiplies", "minimum",     "maximum",   "bit_and",
                                   "bit_or", "bit_xor",    "logical_and", "logical_or"};
  static const term made(std::string("wf::") + names[int(Which)]);
  return made;
}

template <class Op>
const term& operator_term() {
  if constexpr (is_built_in<Op>) {
    return built_in_term(typename operator_traits<Op>::twin{});
  } else {
    return type_term<Op>();
  }
}

}  // namespace warpfold::detail
