// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Evaluates a launch plan for the shapes of one call.

#include "ConvNd/Runtime/Sizes.h"

#include "Workspace.h"

#include <algorithm>

namespace mlir::convnd::runtime {

using Op = Expr::Op;
/// An expression that overflowed is an error only where it is used.
using Values = std::vector<std::optional<int64_t>>;

static std::optional<int64_t> divide(Op op, int64_t lhs, int64_t rhs) {
  if (rhs == 0 || (lhs == INT64_MIN && rhs == -1))
    return std::nullopt;
  int64_t quotient = lhs / rhs, remainder = lhs % rhs;
  if (op == Op::Rem)
    return remainder;
  if (op == Op::Div || remainder == 0)
    return quotient;
  bool isNegative = (lhs < 0) != (rhs < 0);
  return op == Op::FloorDiv ? quotient - isNegative : quotient + !isNegative;
}

std::optional<int64_t> apply(Op op, int64_t lhs, int64_t rhs) {
  int64_t result = 0;
  auto unless = [&](bool overflow) {
    return overflow ? std::nullopt : std::optional(result);
  };
  switch (op) {
  case Op::Add:
    return unless(__builtin_add_overflow(lhs, rhs, &result));
  case Op::Sub:
    return unless(__builtin_sub_overflow(lhs, rhs, &result));
  case Op::Mul:
    return unless(__builtin_mul_overflow(lhs, rhs, &result));
  case Op::Div:
  case Op::Rem:
  case Op::FloorDiv:
  case Op::CeilDiv:
    return divide(op, lhs, rhs);
  case Op::Min:
    return std::min(lhs, rhs);
  case Op::Max:
    return std::max(lhs, rhs);
  case Op::And:
    return lhs & rhs;
  case Op::Or:
    return lhs | rhs;
  case Op::Xor:
    return lhs ^ rhs;
  case Op::Eq:
    return lhs == rhs;
  case Op::Ne:
    return lhs != rhs;
  case Op::Lt:
    return lhs < rhs;
  case Op::Le:
    return lhs <= rhs;
  default:
    return std::nullopt;
  }
}

std::string toString(const Shape &shape) {
  std::string text;
  for (int64_t extent : shape)
    text +=
        (text.empty() ? "" : "x") + (extent < 0 ? "?" : std::to_string(extent));
  return shape.empty() ? "scalar" : text;
}

Shape getStaticShape(const Program &program, const Port &port) {
  Shape shape;
  for (ExprId id : port.shape)
    shape.push_back(
        program.exprs[id].op == Op::Constant ? program.exprs[id].value : -1);
  return shape;
}

static std::optional<int64_t> evaluateSymbol(const Expr &expr,
                                             const InputSize &input) {
  if (expr.op == Op::Extent)
    return input.shape[expr.value];
  if (expr.op == Op::Scalar)
    return input.scalar;
  if (expr.op == Op::Offset)
    return 0;
  std::optional<int64_t> stride = 1;
  for (size_t i = expr.value + 1; stride && i < input.shape.size(); ++i)
    stride = apply(Op::Mul, *stride, input.shape[i]);
  return stride;
}

static std::optional<int64_t> evaluate(const Expr &expr, const Values &values,
                                       const std::vector<InputSize> &inputs) {
  auto [a, b, c] = expr.operands;
  if (expr.op == Op::Constant)
    return expr.value;
  if (expr.isSymbol())
    return evaluateSymbol(expr, inputs[a]);
  std::optional<int64_t> lhs = values[a], rhs = values[b];
  if (lhs && expr.op == Op::Select)
    return *lhs ? rhs : values[c];
  return lhs && rhs ? apply(expr.op, *lhs, *rhs) : std::nullopt;
}

static Status checkShapes(const Program &program,
                          const std::vector<InputSize> &inputs) {
  if (inputs.size() != program.inputs.size())
    return error("@", program.entry, " takes ", program.inputs.size(),
                 " inputs, but got ", inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    Shape expected = getStaticShape(program, program.inputs[i]);
    const Shape &shape = inputs[i].shape;
    auto fits = [](int64_t extent, int64_t wanted) {
      return extent >= 0 && (wanted < 0 || extent == wanted);
    };
    if (!std::equal(shape.begin(), shape.end(), expected.begin(),
                    expected.end(), fits))
      return error("input ", i, " has shape ", toString(shape), ", but @",
                   program.entry, " takes ", toString(expected));
  }
  return {};
}

/// Gives the numbers in the comparison that made `id` false.
static std::string explainFalse(const Program &program, const Values &values,
                                ExprId id) {
  const Expr &expr = program.exprs[id];
  if (expr.arity() != 2)
    return "";
  std::optional<int64_t> lhs = values[expr.operands[0]],
                         rhs = values[expr.operands[1]];
  if (!lhs || !rhs)
    return "";
  if (expr.op == Op::And)
    return explainFalse(program, values, expr.operands[*lhs != 0]);
  if (expr.op < Op::Eq)
    return "";
  static constexpr std::array kRelations = {
      " is not equal to ", " is equal to ", " is not less than ",
      " is greater than "};
  return ": " + std::to_string(*lhs) + kRelations[int(expr.op) - int(Op::Eq)] +
         std::to_string(*rhs);
}

static Status checkValues(const Program &program, const Values &values) {
  bool overflows = false;
  auto use = [&](ExprId id) { overflows |= !values[id]; };
  for (const Check &check : program.checks) {
    use(check.condition);
    if (values[check.condition] == 0)
      return error(check.message,
                   explainFalse(program, values, check.condition));
  }
  for (const Port &port : program.results) {
    for (ExprId id : port.shape) {
      use(id);
      if (int64_t extent = values[id].value_or(0); extent < 0)
        return error("a result would have the extent ", extent);
    }
  }
  for (const Buffer &buffer : program.buffers) {
    use(buffer.bytes);
    if (int64_t bytes = values[buffer.bytes].value_or(0); bytes < 0)
      return error("a buffer would have ", bytes, " bytes");
  }
  for (const Step &step : program.steps)
    forEachExpr(step, use);
  return overflows ? error("a size overflows 64 bits or divides by zero")
                   : Status();
}

Result<Sizes> Sizes::resolve(const Program &program,
                             const std::vector<InputSize> &inputs) {
  CONVND_TRY(checkShapes(program, inputs));
  Values values;
  Sizes sizes;
  for (const Expr &expr : program.exprs) {
    values.push_back(evaluate(expr, values, inputs));
    sizes.values.push_back(values.back().value_or(0));
  }
  if (Status status = checkValues(program, values); status.failed()) {
    std::string shapes;
    for (size_t i = 0; i < inputs.size(); ++i) {
      shapes += i ? ", " : "";
      shapes += program.inputs[i].buffer ? toString(inputs[i].shape)
                                         : std::to_string(inputs[i].scalar);
    }
    return error(status.message(), " (the inputs are ", shapes, ")");
  }
  CONVND_TRY(planMemory(program, sizes));
  return sizes;
}

Shape Sizes::get(const std::vector<ExprId> &ids) const {
  Shape result;
  result.reserve(ids.size());
  for (ExprId id : ids)
    result.push_back(values[id]);
  return result;
}

bool Sizes::isEmpty(const Step &step) const {
  return std::any_of(step.grid.begin(), step.grid.end(),
                     [&](ExprId id) { return values[id] == 0; });
}

} // namespace mlir::convnd::runtime
