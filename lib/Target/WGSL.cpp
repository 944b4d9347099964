// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Prints shaders as WGSL. Each value becomes a `let`, and each integer a `u32`.

#include "ConvNd/Target/WGSL.h"
#include "ConvNd/Conversion/GPUToSPIRV/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Support/IndentedOstream.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace mlir::convnd;
using llvm::formatv;

/// WebGPU's default limit on the storage buffers of a shader.
static constexpr int kMaxBuffers = 8;

/// A compiler may assume that no float is a NaN, so the test is on its bits.
static constexpr StringLiteral kPrelude = R"(
fn magnitude(x: f32) -> u32 { return bitcast<u32>(x) & 0x7fffffffu; }
fn is_nan(x: f32) -> bool { return magnitude(x) > 0x7f800000u; }
fn with_sign(x: f32, y: f32) -> f32 {
  return bitcast<f32>(magnitude(x) | (bitcast<u32>(y) & 0x80000000u));
}
fn power(x: f32, y: f32) -> f32 {
  let p = select(pow(abs(x), y), 1.0, y == 0.0);
  let nan = bitcast<f32>(magnitude(x) | 0x7fc00000u);
  let negative = select(nan, select(-p, p, y % 2.0 == 0.0), y == floor(y));
  return select(p, negative, x < 0.0);
}
)";

/// `$0` is an operand, `$s0` is that operand as a signed integer, and `$T` is
/// the result's type.
static StringRef getFormula(StringRef op) {
  static const llvm::StringMap<StringRef> formulas = {
      {"arith.addf", "$0 + $1"},
      {"arith.addi", "$0 + $1"},
      {"arith.andi", "$0 & $1"},
      {"arith.bitcast", "bitcast<$T>($0)"},
      {"arith.divf", "$0 / $1"},
      {"arith.divsi", "u32($s0 / $s1)"},
      {"arith.divui", "$0 / $1"},
      {"arith.extsi", "0u - u32($0)"},
      {"arith.extui", "u32($0)"},
      {"arith.fptosi", "u32(i32($0))"},
      {"arith.fptoui", "u32($0)"},
      {"arith.index_cast", "$0"},
      {"arith.maxsi", "u32(max($s0, $s1))"},
      {"arith.maxui", "max($0, $1)"},
      {"arith.minsi", "u32(min($s0, $s1))"},
      {"arith.minui", "min($0, $1)"},
      {"arith.mulf", "$0 * $1"},
      {"arith.muli", "$0 * $1"},
      {"arith.negf", "-$0"},
      {"arith.ori", "$0 | $1"},
      {"arith.remf", "$0 % $1"},
      {"arith.remsi", "u32($s0 - $s0 / $s1 * $s1)"},
      {"arith.remui", "$0 % $1"},
      {"arith.select", "select($2, $1, $0)"},
      {"arith.shli", "$0 << $1"},
      {"arith.shrsi", "u32($s0 >> $1)"},
      {"arith.shrui", "$0 >> $1"},
      {"arith.sitofp", "f32($s0)"},
      {"arith.subf", "$0 - $1"},
      {"arith.subi", "$0 - $1"},
      {"arith.trunci", "($0 & 1u) != 0u"},
      {"arith.uitofp", "f32($0)"},
      {"arith.xori", "$T(u32($0) ^ u32($1))"},
      {"gpu.barrier", "workgroupBarrier()"},
      {"math.absf", "abs($0)"},
      {"math.absi", "u32(abs($s0))"},
      {"math.ceil", "ceil($0)"},
      {"math.copysign", "with_sign($0, $1)"},
      {"math.cos", "cos($0)"},
      {"math.ctpop", "countOneBits($0)"},
      {"math.floor", "floor($0)"},
      {"math.fma", "fma($0, $1, $2)"},
      {"math.isfinite", "magnitude($0) < 0x7f800000u"},
      {"math.isnan", "is_nan($0)"},
      {"math.powf", "power($0, $1)"},
      {"math.roundeven", "round($0)"},
      {"math.sin", "sin($0)"},
      {"math.sqrt", "sqrt($0)"},
      {"math.tan", "tan($0)"},
      {"spirv.GL.UnpackHalf2x16", "unpack2x16float($0)"}};
  return formulas.lookup(op);
}

static std::string getTypeName(Type type) {
  if (auto vector = dyn_cast<VectorType>(type))
    return formatv("vec{0}<{1}>", vector.getNumElements(),
                   getTypeName(vector.getElementType()));
  if (type.isInteger(1))
    return "bool";
  return type.isF32() ? "f32" : "u32";
}

/// WGSL's operator for a predicate such as `sle` or `one`.
static std::string getRelation(StringRef predicate) {
  return llvm::StringSwitch<std::string>(predicate.take_back(2))
      .Case("eq", " == ")
      .Case("ne", " != ")
      .Case("lt", " < ")
      .Case("le", " <= ")
      .Case("gt", " > ")
      .Default(" >= ");
}

static std::string getFormula(arith::CmpFOp op) {
  StringRef name = stringifyEnum(op.getPredicate());
  std::string unordered = "(is_nan($0) | is_nan($1))";
  if (name == "true" || name == "false")
    return name.str();
  std::string nans = name[0] == 'u' ? unordered : "!" + unordered;
  if (name == "uno" || name == "ord")
    return nans;
  return nans + (name[0] == 'u' ? " | ($0" : " & ($0") + getRelation(name) +
         "$1)";
}

static std::string getFormula(arith::ConstantOp op) {
  if (auto integer = dyn_cast<IntegerAttr>(op.getValue())) {
    auto bits = uint32_t(integer.getValue().getZExtValue());
    if (op.getType().isInteger(1))
      return bits ? "true" : "false";
    return std::to_string(bits) + "u";
  }
  APFloat number = cast<FloatAttr>(op.getValue()).getValue();
  if (number.isNormal() || number.isPosZero())
    return formatv("{0:e9}f", number.convertToFloat());
  // An infinity or a NaN is an error in a constant expression.
  return formatv("bitcast<f32>({0:x}u | zero)",
                 number.bitcastToAPInt().getZExtValue());
}

static bool isAtomic(Value array) {
  return llvm::any_of(array.getUsers(), llvm::IsaPred<memref::AtomicRMWOp>);
}

static std::string getFormula(Operation *any) {
  auto along = [](StringRef vector, auto op) {
    return (vector + "." + stringifyEnum(op.getDimension())).str();
  };
  return TypeSwitch<Operation *, std::string>(any)
      .Case<arith::CmpFOp, arith::ConstantOp>(
          [](auto op) { return getFormula(op); })
      .Case([](arith::CmpIOp op) {
        StringRef name = stringifyEnum(op.getPredicate());
        return name[0] == 's' ? "$s0" + getRelation(name) + "$s1"
                              : "$0" + getRelation(name) + "$1";
      })
      .Case([&](gpu::BlockIdOp op) { return along("group", op); })
      .Case([&](gpu::ThreadIdOp op) { return along("thread", op); })
      .Case([](memref::LoadOp op) {
        return isAtomic(op.getMemRef()) ? "atomicLoad(&$0[$1])" : "$0[$1]";
      })
      .Case([](memref::StoreOp op) {
        return isAtomic(op.getMemRef()) ? "atomicStore(&$1[$2], $0)"
                                        : "$1[$2] = $0";
      })
      .Case([](memref::AtomicRMWOp op) {
        return op.getKind() == arith::AtomicRMWKind::andi
                   ? "atomicAnd(&$1[$2], $0)"
                   : "atomicOr(&$1[$2], $0)";
      })
      .Case([](vector::ExtractOp op) {
        return "$0[" + std::to_string(op.getStaticPosition().front()) + "]";
      })
      .Case([](vector::FromElementsOp op) {
        return op->getNumOperands() == 2 ? "$T($0, $1)" : "$T($0, $1, $2, $3)";
      })
      .Default([](Operation *op) {
        return getFormula(op->getName().getStringRef()).str();
      });
}

namespace {
class ShaderPrinter {
public:
  explicit ShaderPrinter(raw_ostream &os) : os(os) {}

  LogicalResult print(func::FuncOp shader) {
    os << "\n";
    int buffers = 0;
    for (BlockArgument argument : shader.getArguments()) {
      unsigned binding = argument.getArgNumber();
      bool isUniform = cast<MemRefType>(argument.getType()).hasStaticShape();
      StringRef storage = shader.getArgAttr(binding, kReadOnlyAttrName)
                              ? "storage, read"
                              : "storage, read_write";
      buffers += !isUniform;
      os << "@group(0) @binding(" << binding << ") ";
      declare(shader, argument, isUniform ? "uniform" : storage);
    }
    if (buffers > kMaxBuffers)
      return emitError(shader.getLoc(), "this shader needs ")
             << buffers << " buffers, but WebGPU promises only " << kMaxBuffers;
    for (auto tile : shader.getOps<memref::AllocOp>())
      declare(shader, tile, "workgroup");

    os << "@compute @workgroup_size("
       << shader->getAttrOfType<IntegerAttr>(kThreadsAttrName).getInt()
       << ")\nfn " << shader.getName()
       << "(@builtin(workgroup_id) group: vec3<u32>,\n"
          "    @builtin(local_invocation_id) thread: vec3<u32>) {\n"
          "  let zero = thread.z;\n";
    LogicalResult result = print(shader.front(), {});
    os << "}\n";
    return result;
  }

private:
  void declare(func::FuncOp shader, Value array, StringRef space) {
    auto type = cast<MemRefType>(array.getType());
    std::string name = formatv("{0}_array{1}", shader.getName(), names.size());
    os << "var<" << space << "> " << name << ": array<"
       << (isAtomic(array) ? "atomic<u32>"
                           : getTypeName(type.getElementType()));
    if (type.hasStaticShape())
      os << ", " << type.getNumElements();
    os << ">;\n";
    names[array] = name;
  }

  std::string define(Value value) {
    std::string name = "v" + std::to_string(names.size());
    return names[value] = name;
  }

  /// Prints a block, and assigns what it yields to the variables `results`.
  LogicalResult print(Block &block, ValueRange results) {
    os.indent();
    for (Operation &op : block.without_terminator())
      if (failed(TypeSwitch<Operation *, LogicalResult>(&op)
                     .Case<scf::ForOp, scf::IfOp>(
                         [&](auto known) { return print(known); })
                     .Case([](memref::AllocOp) { return success(); })
                     .Default([&](Operation *) { return printFormula(&op); })))
        return failure();
    for (auto [result, value] :
         llvm::zip_equal(results, block.getTerminator()->getOperands()))
      os << names.at(result) << " = " << names.at(value) << ";\n";
    os.unindent();
    return success();
  }

  LogicalResult print(scf::ForOp loop) {
    for (auto [result, first] :
         llvm::zip_equal(loop.getResults(), loop.getInitArgs()))
      os << "var " << define(result) << " = " << names.at(first) << ";\n";
    std::string index = define(loop.getInductionVar());
    os << formatv("for (var {0} = {1}; i32({0}) < i32({2}); {0} += {3}) {{\n",
                  index, names.at(loop.getLowerBound()),
                  names.at(loop.getUpperBound()), names.at(loop.getStep()));
    for (auto [carried, result] :
         llvm::zip_equal(loop.getRegionIterArgs(), loop.getResults()))
      os << "  let " << define(carried) << " = " << names.at(result) << ";\n";
    LogicalResult result = print(*loop.getBody(), loop.getResults());
    os << "}\n";
    return result;
  }

  LogicalResult print(scf::IfOp branch) {
    for (Value result : branch.getResults())
      os << "var " << define(result) << ": " << getTypeName(result.getType())
         << ";\n";
    os << "if " << names.at(branch.getCondition()) << " {\n";
    LogicalResult result = print(*branch.thenBlock(), branch.getResults());
    if (succeeded(result) && branch.elseBlock()) {
      os << "} else {\n";
      result = print(*branch.elseBlock(), branch.getResults());
    }
    os << "}\n";
    return result;
  }

  LogicalResult printFormula(Operation *op) {
    std::string formula = getFormula(op);
    if (formula.empty())
      return emitError(op->getLoc(), "WGSL has no form of '")
             << op->getName() << "'";
    if (op->getNumResults())
      os << "let " << define(op->getResult(0)) << " = ";
    for (StringRef rest = formula; !rest.empty(); rest = rest.drop_front()) {
      if (!rest.consume_front("$"))
        os << rest.front();
      else if (rest.front() == 'T')
        os << getTypeName(op->getResult(0).getType());
      else if (rest.consume_front("s"))
        os << "i32(" << names.at(op->getOperand(rest.front() - '0')) << ")";
      else
        os << names.at(op->getOperand(rest.front() - '0'));
    }
    os << ";\n";
    return success();
  }

  raw_indented_ostream os;
  DenseMap<Value, std::string> names;
};
} // namespace

LogicalResult convnd::translateToWGSL(gpu::GPUModuleOp module,
                                      raw_ostream &os) {
  os << kPrelude.ltrim();
  for (auto shader : module.getOps<func::FuncOp>())
    if (failed(ShaderPrinter(os).print(shader)))
      return failure();
  return success();
}
