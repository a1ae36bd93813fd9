#include <embed/errors.h>
#include <errbridge/errbridge.h>

#include <algorithm>
#include <random>
#include <thread>

#include "../support/check.h"

namespace eb = errbridge;

static_assert(std::is_trivially_copyable_v<eb::FaultSink> && sizeof(eb::FaultSink) == 184);

namespace {

constexpr int kThreads = 8;

// Every field follows from `n`, in both its halves, so a mixed record shows.
void report(eb::FaultSink* sink, long position, long n) {
  const long wide = n << 32 | n;
  if (n % 2 == 0) {
    embed::faults::no_such_row(sink, position, eb::TensorId{0}, wide, -wide);
  } else {
    embed::faults::full_record(sink, position, wide, -wide, n, 1, true, 0.5, eb::TensorId{0}, wide);
  }
}

std::string alone(long n) {
  eb::FaultSink sink{};
  report(&sink, 0, n);
  return embed::faults::status(sink).message();
}

// TSan cannot see the barriers of GCC's OpenMP, so it judges these threads.
template <class Body>
void in_threads(const Body& body) {
  std::atomic<int> ready{0};
  std::vector<std::thread> threads;
  for (int t = 0; t < kThreads; ++t) {
    threads.emplace_back([&, t] {
      for (++ready; ready < kThreads;) std::this_thread::yield();
      body(t);
    });
  }
  for (std::thread& thread : threads) thread.join();
}

}  // namespace

CASE(openmp_gives_one_answer) {
  std::vector<long> order(4000);
  for (std::size_t i = 0; i < order.size(); ++i) order[i] = static_cast<long>(i) + 17;
  std::mt19937 random(0);
  for (int run = 0; run < 500; ++run) {
    std::shuffle(order.begin(), order.end(), random);
    eb::FaultSink sink{};
#pragma omp parallel for num_threads(kThreads) schedule(dynamic, 16)
    for (const long i : order) report(&sink, i, i);
    const eb::Status status = embed::faults::status(&sink);
    CHECK_EQ(status.message(), alone(17));
    CHECK_EQ(status.context().at(0), "3999 more faults were counted and not kept");
  }
}

// Falling positions make nearly every report write, and these differ only above their low 32 bits.
CASE(threads_share_a_sink) {
  for (int run = 0; run < 500; ++run) {
    eb::FaultSink sink{};
    in_threads([&](int t) {
      for (long i = 200 * kThreads + t; i >= kThreads; i -= kThreads) report(&sink, i << 32, i);
    });
    CHECK_EQ(embed::faults::status(sink).message(), alone(kThreads));
    CHECK_EQ(sink.count, 200ULL * kThreads);
  }
}

CASE(threads_share_positions) {
  std::vector<std::string> whole;
  for (int t = 0; t < kThreads; ++t) whole.push_back(alone(t));
  for (int run = 0; run < 200; ++run) {
    eb::FaultSink sink{};
    in_threads([&](int t) {
      for (long i = 200; i >= 0; --i) report(&sink, i, i * kThreads + t);
    });
    CHECK_EQ(std::count(whole.begin(), whole.end(), embed::faults::status(sink).message()), 1);
  }
}

CASE(unsigned_positions_come_after_signed_ones) {
  eb::FaultSink sink{};
  embed::faults::diverged(&sink, UINT64_MAX);
  CHECK_EQ(embed::faults::status(sink).code(), "embed.diverged");
  report(&sink, INT64_MAX - 2, 4);
  embed::faults::diverged(&sink, 1ULL << 63);
  CHECK_EQ(embed::faults::status(sink).message(), alone(4));
}

CASE(a_float_field_takes_narrow_and_wide_numbers) {
  // Like `__half`, it converts to many types, and its integers lose the fraction.
  struct Quarters {
    short count;
    operator float() const { return static_cast<float>(count) / 4; }
    operator int() const { return count / 4; }
    operator bool() const { return count != 0; }
  };
  const auto message = [](auto weight, auto limit) {
    eb::FaultSink sink{};
    embed::faults::bad_weight(&sink, 0, eb::TensorId{0}, weight, limit);
    CHECK_EQ(embed::faults::status(sink).code(), "embed.bad_weight");
    return embed::faults::status(sink).message();
  };
  CHECK_EQ(message(Quarters{-7}, 0.1L), "an unnamed tensor holds -1.75, which is over 0.1");
  CHECK_EQ(message(short{-32767}, 16777217),
           "an unnamed tensor holds -32767, which is over 16777217");
}

CASE(a_null_sink_takes_no_reports) {
  eb::FaultSink* sink = nullptr;
  report(sink, 0, 0);
  CHECK(embed::faults::status(sink).ok());
}

CASE(the_origin_is_where_the_sink_was_read) {
  eb::FaultSink sink{};
  report(&sink, 0, 0);
  CHECK_EQ(embed::faults::status(sink).native_frames().at(0).line, __LINE__);
}
