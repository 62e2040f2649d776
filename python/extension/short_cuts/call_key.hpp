// All that decides what a call on PyTorch's tensors does, which is all but where their items are.
#pragma once

#include <nanobind/nanobind.h>

#include <string_view>
#include <vector>

namespace warpfold::python {

/// The classes that a key can describe, besides Python's numbers, strings, tuples and lists.
struct key_classes {
  std::vector<nanobind::object> tensors;
  std::vector<nanobind::object> constants;  ///< whose instances are never destroyed
};

/// Needs the GIL, and owns none of the arguments.
class call_key {
 public:
  static constexpr int max_tensors = 8;

  call_key(const key_classes& classes, bool records_gradients)
      : classes_(classes), records_gradients_(records_gradients) {
    add_word(int64_t{records_gradients});
  }

  /// These return false for what a key cannot describe.
  bool add_word(int64_t word) {
    if (word_count_ == max_words) return false;
    words_[word_count_++] = word;
    return true;
  }
  bool add_identity(nanobind::handle object);
  bool add(nanobind::handle argument);

  std::string_view text() const {
    return {reinterpret_cast<const char*>(words_), word_count_ * sizeof(int64_t)};
  }

  // The tensors among the arguments, in their order.
  int tensor_count() const { return tensor_count_; }
  PyObject* const* tensors() const { return tensors_; }
  void* const* addresses() const { return addresses_; }

 private:
  static constexpr size_t max_words = 160;

  bool add_text(nanobind::handle text);
  bool add_integers(nanobind::handle sequence);
  bool add_tensor(nanobind::handle tensor);

  const key_classes& classes_;
  bool records_gradients_;
  size_t word_count_ = 0;
  int tensor_count_ = 0;
  int64_t words_[max_words];
  PyObject* tensors_[max_tensors];
  void* addresses_[max_tensors];
};

}  // namespace warpfold::python
