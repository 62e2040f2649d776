// A query over a table whose columns are arrays:
//
//   SELECT store, SUM(price * quantity), MAX(price) FROM sales WHERE day >= 300 GROUP BY store
//
// It uses no atomics, so every run and every backend gives the same bits.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <warpfold/index.hpp>
#include <warpfold/select.hpp>

#include "groups/support.hpp"

namespace {

constexpr int rows = 20000;
constexpr int stores = 40;
constexpr int first_day = 300;

struct table {
  example::vector<int> day, store, quantity;
  example::vector<float> price;
};

/// The first stores sell far more than the others.
table random_sales(unsigned seed) {
  std::mt19937 bits(seed);
  table sales;
  for (int row = 0; row < rows; ++row) {
    const auto popularity = 1 + bits() % stores;
    sales.day.push_back(int(bits() % 365));
    sales.store.push_back(int(bits() % popularity));
    sales.quantity.push_back(int(1 + bits() % 9));
    sales.price.push_back(float(1 + bits() % 10000) / 100);
  }
  return sales;
}

struct is_recent {
  __host__ __device__ bool operator()(int day) const { return day >= first_day; }
};

struct revenue_of {
  __host__ __device__ float operator()(float price, int quantity) const {
    return price * float(quantity);
  }
};

}  // namespace

int main() {
  auto on = example::open_backend();
  const table sales = random_sales(1);

  // WHERE: one column's test selects from the others, and the products are made as they are read.
  const auto recent = wf::by_flags(wf::map(is_recent{}, sales.day.data()));
  example::vector<int> store(rows);
  example::vector<float> price(rows);
  example::vector<float> revenue(rows);
  example::vector<int> count(1);
  wf::select(on, sales.store.data(), store.data(), rows, recent, wf::count(count.data()));
  wf::select(on, sales.price.data(), price.data(), rows, recent);
  wf::select(on, wf::map(revenue_of{}, sales.price.data(), sales.quantity.data()), revenue.data(),
             rows, recent);
  example::finish(on);
  const int kept = count[0];

  // GROUP BY: one sort serves every aggregate, and its offsets count each store's rows.
  example::vector<int> order(kept);
  example::vector<int> offsets(stores + 1);
  example::vector<float> total(stores);
  example::vector<float> dearest(stores);
  wf::bucket(on, store.data(), kept, stores, order.data(), offsets.data());
  const auto by_store = wf::by_buckets(order.data(), offsets.data(), stores);
  wf::reduce(on, revenue.data(), total.data(), kept, by_store);
  wf::reduce(on, price.data(), dearest.data(), kept, wf::maximum{}, 0.0F, by_store);
  example::finish(on);

  bool all_agree = true;
  for (int which = 0; which < stores; ++which) {
    int sold = 0;
    double sum = 0;
    float highest = 0;
    for (int row = 0; row < rows; ++row) {
      if (sales.day[row] < first_day || sales.store[row] != which) continue;
      ++sold;
      sum += double{sales.price[row]} * sales.quantity[row];
      highest = std::max(highest, sales.price[row]);
    }
    all_agree = all_agree && offsets[which + 1] - offsets[which] == sold &&
                std::abs(total[which] - sum) <= 1e-6 * sum && dearest[which] == highest;
  }
  std::printf("%d of %d rows are recent. Store 0 has %d, worth %.2f, at up to %.2f apiece\n", kept,
              rows, offsets[1], total[0], dearest[0]);
  example::check(all_agree, "every store's count, sum and maximum are those of a plain loop");
}
