// The row functions at each width, beside a copy of the same bytes.
#include "harness/copy.cuh"
#include "rows/reference.cuh"

namespace bench::rows {
namespace {

template <class T>
struct job {
  const char* name;
  function which;
  void (*call)(wf::gpu&, const operands<T>&);
};

template <class T>
class row_trial final : public trial {
 public:
  row_trial(job<T> timed, bool is_backward, std::int64_t rows, std::int64_t width,
            cudaStream_t stream)
      : timed_(timed),
        rows_(rows),
        width_(width),
        pitch_((rows * width + 255) / 256 * 256),
        row_pitch_((width + 255) / 256 * 256),
        buffers_((2 * pitch_ + 2 * row_pitch_) * sizeof(T), out_bytes(),
                 rows * sizeof(statistics) + 2 * width * sizeof(double)),
        on_(stream),
        operands_{{in(), {rows, width}},
                  {in() + pitch_, {rows, width}},
                  {out(), {rows, width}},
                  {in() + 2 * pitch_, {width}},
                  {(is_backward ? out() + pitch_ : in() + 2 * pitch_) + row_pitch_, {width}},
                  {out() + pitch_, {width}},
                  rows,
                  is_backward} {
    fill();
  }

  /// Between -2 and 3, but for the output of a softmax, whose rows add up to about 1.
  void fill() {
    T* const items = in();
    const std::int64_t shares =
        timed_.which == function::softmax && operands_.is_backward ? pitch_ : 0;
    const double share = 2.0 / double(width_);
    for_each_index(on_.stream(), 2 * pitch_ + 2 * row_pitch_, [=] __device__(std::int64_t i) {
      const double fraction = double(random_bits(i) >> 11) * 0x1p-53;
      items[i] = T(float(i < shares ? fraction * share : 5 * fraction - 2));
    });
  }

  void launch() override { timed_.call(on_, operands_); }

  void check() override {
    buffers_.poison(out_bytes(), on_.stream());
    launch();
    const reference<T> exact{timed_.which,
                             operands_.is_backward,
                             rows_,
                             width_,
                             in(),
                             operands_.gradient.data(),
                             operands_.weight.data(),
                             operands_.bias.data()};
    auto* const of_row = reinterpret_cast<statistics*>(buffers_.nodes);
    const T* const results = out();
    mismatches* const found = buffers_.found;
    for_each_index(on_.stream(), 32 * rows_, [=] __device__(std::int64_t i) {
      const statistics measured = exact.measure(i / 32);
      if (i % 32 == 0) of_row[i / 32] = measured;
    });
    const std::int64_t each = timed_.which == function::log_sum ? 1 : width_;
    for_each_index(on_.stream(), rows_ * each, [=] __device__(std::int64_t i) {
      const std::int64_t row = i / each;
      const double right = exact.result(of_row[row], row, i % each);
      const bool is_share = exact.which == function::softmax;
      const double terms = is_share ? (exact.is_backward ? 1.0 / double(exact.width) : 0) : 1;
      if (!is_close(results[i], right, terms)) found->record(i);
    });
    if (operands_.is_backward && timed_.which != function::softmax) check_gradients(exact, of_row);
    buffers_.require_no_mismatch(on_.stream());
  }

  void check_gradients(reference<T> exact, statistics* of_row) {
    constexpr std::int64_t run = 256;
    auto* const sums = reinterpret_cast<double*>(of_row + rows_);
    require(cudaMemsetAsync(sums, 0, 2 * width_ * sizeof(double), on_.stream()), "clearing sums");
    for_each_index(on_.stream(), (rows_ + run - 1) / run * width_, [=] __device__(std::int64_t i) {
      const std::int64_t column = i % exact.width;
      const std::int64_t first = i / exact.width * run;
      double of_weight = 0;
      double of_bias = 0;
      for (std::int64_t row = first; row < first + run && row < exact.rows; ++row) {
        of_weight += exact.g(row, column) * exact.normalised(of_row[row], row, column);
        of_bias += exact.g(row, column);
      }
      atomicAdd(sums + column, of_weight);
      atomicAdd(sums + exact.width + column, of_bias);
    });
    const T* const weights = operands_.weight_gradient.data();
    const T* const biases = operands_.bias.data();
    mismatches* const found = buffers_.found;
    for_each_index(on_.stream(), width_, [=] __device__(std::int64_t i) {
      const double terms = 4 * sqrt(double(exact.rows));
      const bool has_bias = exact.which == function::layer_norm;
      if (!is_close(weights[i], sums[i], terms) ||
          (has_bias && !is_close(biases[i], sums[exact.width + i], terms))) {
        found->record(exact.rows * exact.width + i);
      }
    });
  }

 private:
  T* in() const { return reinterpret_cast<T*>(buffers_.in); }
  T* out() const { return reinterpret_cast<T*>(buffers_.out); }
  std::size_t out_bytes() const { return (pitch_ + 2 * row_pitch_) * sizeof(T); }

  job<T> timed_;
  std::int64_t rows_, width_, pitch_, row_pitch_;
  buffers buffers_;
  wf::gpu on_;
  operands<T> operands_;
};

template <class T>
void declare(const char* table, job<T> timed, bool is_backward, std::int64_t rows,
             std::int64_t width) {
  const char* const type = sizeof(T) == 2 ? "bf16" : "f32";
  const std::string name = std::string(timed.name) + (is_backward ? "_backward (" : " (") +
                           std::to_string(rows) + ", " + std::to_string(width) + ")";
  const int read = (is_backward ? 2 : 1) * int{sizeof(T)};
  const int written = timed.which == function::log_sum ? 0 : int{sizeof(T)};
  declare_case({table, name, type, {rows * width}, clock::gpu, read, written});
  add_contender(name, type, {"warpfold", "warpfold", role::ours}, [=](std::int64_t, void* stream) {
    return std::make_unique<row_trial<T>>(timed, is_backward, rows, width,
                                          static_cast<cudaStream_t>(stream));
  });
  add_copy(name, type, read + written);
}

template <class T>
void declare_all() {
  constexpr std::int64_t items = (std::int64_t{256} << 20) / sizeof(T);
  const job<T> jobs[] = {{"rms_norm", function::rms_norm, rms_norm<T>},
                         {"layer_norm", function::layer_norm, layer_norm<T>},
                         {"softmax", function::softmax, softmax<T>},
                         {"log_softmax", function::log_softmax, log_softmax<T>},
                         {"logsumexp", function::log_sum, log_sum<T>}};
  for (const bool is_backward : {false, true}) {
    for (const job<T>& timed : jobs) {
      if (is_backward && timed.which > function::softmax) continue;
      for (const std::int64_t width : {128, 768, 1024, 4096, 8192, 16384, 32768, 128256, 131072,
                                       151936, 129, 1001, 4097, 50257}) {
        declare(is_backward ? "Rows, backward" : "Rows, forward", timed, is_backward,
                (items + width - 1) / width, width);
      }
    }
  }
  declare("Rows, forward", jobs[0], false, 16, 4096);
  for (const std::int64_t width : {8, 21, 1 << 24}) {
    declare("Rows, forward", jobs[2], false, items / width, width);
  }
}

const at_load declared{[] {
  declare_all<__nv_bfloat16>();
  declare_all<float>();
}};

}  // namespace
}  // namespace bench::rows
