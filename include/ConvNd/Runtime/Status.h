// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// How the runtime, which has no LLVM and no exceptions, returns errors.

#ifndef CONVND_RUNTIME_STATUS_H
#define CONVND_RUNTIME_STATUS_H

#include <string>
#include <type_traits>
#include <utility>

namespace mlir::convnd::runtime {

/// Success, or a message that names the cause of a failure.
class [[nodiscard]] Status {
public:
  Status() = default;
  explicit Status(std::string message) : error(std::move(message)) {}

  bool failed() const { return !error.empty(); }
  const std::string &message() const { return error; }
  const Status &status() const { return *this; }

private:
  std::string error;
};

/// A value, or the failure that prevented it.
template <typename T>
class [[nodiscard]] Result {
public:
  Result(Status failure) : failure(std::move(failure)) {}
  template <typename U,
            typename = std::enable_if_t<std::is_convertible_v<U &&, T>>>
  Result(U &&value) : value(std::forward<U>(value)) {}

  bool failed() const { return failure.failed(); }
  const Status &status() const { return failure; }
  T &operator*() { return value; }
  T *operator->() { return &value; }

private:
  Status failure;
  T value{};
};

/// Joins strings and numbers into the message of a failure.
template <typename... Parts>
Status error(const Parts &...parts) {
  std::string message;
  auto append = [&](const auto &part) {
    if constexpr (std::is_arithmetic_v<std::decay_t<decltype(part)>>)
      message += std::to_string(part);
    else
      message += part;
  };
  (append(parts), ...);
  return Status(std::move(message));
}

} // namespace mlir::convnd::runtime

/// Returns from the enclosing function if a Status or Result holds a failure.
#define CONVND_TRY(expression)                                                 \
  do {                                                                         \
    if (const auto &outcome = (expression); outcome.failed())                  \
      return outcome.status();                                                 \
  } while (false)

#endif // CONVND_RUNTIME_STATUS_H
