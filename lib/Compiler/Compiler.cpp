// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Compiles one function of a module to a program for the runtime.

#include "ConvNd/Compiler/Compiler.h"

#include "ConvNd/Analysis/Atoms.h"
#include "ConvNd/Dialect/IR/Ops.h"
#include "ConvNd/Pipelines/FrontPipeline.h"
#include "ConvNd/Tuning/ProblemKey.h"
#include "ConvNd/Tuning/TuningDatabase.h"
#include "HostToPlan.h"
#include "Jets.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;
using namespace mlir::convnd;

bool convnd::isStorable(Type type) {
  return type.isIndex() || (type.isIntOrFloat() &&
                            llvm::is_contained({1u, 8u, 16u, 32u, 64u},
                                               type.getIntOrFloatBitWidth()));
}

static LogicalResult checkTypes(func::FuncOp entry, StringRef role,
                                TypeRange types) {
  for (auto [i, type] : llvm::enumerate(types)) {
    auto tensor = dyn_cast<RankedTensorType>(type);
    Type element = tensor ? tensor.getElementType() : type;
    if (!isStorable(element))
      return emitError(entry.getLoc())
             << role << ' ' << i << " of @" << entry.getName() << " is " << type
             << "; an entry takes and gives ranked tensors and scalars of 1, "
                "8, 16, 32 or 64 bits";
    int64_t bytes = getElementBytes(element);
    for (int64_t extent : tensor ? tensor.getShape() : ArrayRef<int64_t>())
      if (ShapedType::isStatic(extent) &&
          llvm::MulOverflow(bytes, extent, bytes))
        return emitError(entry.getLoc(), "the size of ")
               << type << " overflows 64 bits";
  }
  return success();
}

FailureOr<func::FuncOp> convnd::findEntry(ModuleOp module, StringRef name) {
  auto defined =
      llvm::filter_to_vector(module.getOps<func::FuncOp>(),
                             [](func::FuncOp f) { return !f.isExternal(); });
  auto exported = llvm::filter_to_vector(
      defined, [](func::FuncOp f) { return f.isPublic(); });
  StringRef wanted = !name.empty()          ? name
                     : exported.size() == 1 ? exported[0].getName()
                                            : "main";
  auto *found = llvm::find_if(
      defined, [&](func::FuncOp f) { return f.getName() == wanted; });
  if (found == defined.end()) {
    InFlightDiagnostic error = emitError(module.getLoc());
    if (defined.empty())
      return error << "the module defines no function";
    error << "no entry function @" << wanted << "; name one of ";
    llvm::interleaveComma(defined, error,
                          [&](func::FuncOp f) { error << '@' << f.getName(); });
    return error;
  }
  if (failed(checkTypes(*found, "argument", found->getArgumentTypes())) ||
      failed(checkTypes(*found, "result", found->getResultTypes())))
    return failure();
  return *found;
}

Compilation::Compilation(func::FuncOp entry, const Backend &backend,
                         CompileOptions given)
    : entry(entry), backend(backend), options(std::move(given)),
      module(entry->getParentOfType<ModuleOp>().clone()),
      jets(std::make_unique<JetCompiler>(entry.getContext(), backend,
                                         options)) {}

Compilation::~Compilation() = default;

FailureOr<std::unique_ptr<Compilation>>
Compilation::create(func::FuncOp entry, const Backend &backend,
                    CompileOptions options) {
  std::unique_ptr<Compilation> self(
      new Compilation(entry, backend, std::move(options)));
  if (failed(self->runFrontPipeline()))
    return failure();
  for (Operation &op : self->host.front())
    if (isJet(&op))
      self->addLayer(&op);
  return self;
}

LogicalResult Compilation::runFrontPipeline() {
  for (auto function : module->getOps<func::FuncOp>())
    function.setVisibility(function.getName() == entry.getName()
                               ? SymbolTable::Visibility::Public
                               : SymbolTable::Visibility::Private);

  PassManager pm(entry.getContext());
  if (!llvm::hasSingleElement(module->getOps<func::FuncOp>())) {
    pm.addPass(createSymbolDCEPass());
    pm.addPass(createInlinerPass());
  }
  buildFrontPipeline(pm);
  if (options.configurePasses)
    options.configurePasses(pm);
  if (failed(pm.run(*module)))
    return failure();

  host = module->lookupSymbol<func::FuncOp>(entry.getName());
  WalkResult walk = host.walk([](func::CallOp call) -> WalkResult {
    return emitError(call.getLoc(), "cannot inline the call of @")
           << call.getCallee() << ", which is external or recursive";
  });
  return failure(walk.wasInterrupted());
}

void Compilation::addLayer(Operation *op) {
  auto origin = static_cast<int32_t>(layers.size());
  Layer &layer = layers.emplace_back();
  layer.op = op;
  auto conv = dyn_cast<ImplicitGemmOp>(op);
  if (!conv)
    return;
  const TargetOptions &target = backend.getOptions();
  layer.key = target.target + " " + target.chip +
              (target.fastMath ? " fast-math " : " ") + getProblemKey(conv) +
              (holdsWeights(conv.getFilter()) ? " constant" : "");
  if (conv.getScheduleAttr()) {
    layer.source = ScheduleSource::Program;
    return;
  }
  StringRef tuned = options.tuning ? options.tuning->lookup(layer.key) : "";
  if (tuned.empty())
    return;
  // Another version of the compiler may have written the entry.
  for (ScheduleAttr candidate : listSchedules(origin))
    if (candidate.str() == tuned)
      return setSchedule(origin, candidate);
  emitRemark(op->getLoc(), "the tuned schedule ")
      << tuned << " is no longer a candidate; tune again";
}

SmallVector<ScheduleAttr> Compilation::listSchedules(int32_t origin) const {
  auto conv = dyn_cast<ImplicitGemmOp>(layers[origin].op);
  return conv ? backend.listSchedules(conv) : SmallVector<ScheduleAttr>();
}

ScheduleAttr Compilation::getSchedule(int32_t origin) const {
  if (layers[origin].source != ScheduleSource::CostModel)
    return cast<ImplicitGemmOp>(layers[origin].op).getScheduleAttr();
  SmallVector<ScheduleAttr> candidates = listSchedules(origin);
  return candidates.empty() ? ScheduleAttr() : candidates.front();
}

void Compilation::setSchedule(int32_t origin, ScheduleAttr schedule) {
  cast<ImplicitGemmOp>(layers[origin].op).setScheduleAttr(schedule);
  layers[origin].source = ScheduleSource::Tuning;
}

void Compilation::precompile(int32_t origin, ArrayRef<ScheduleAttr> schedules) {
  auto conv = cast<ImplicitGemmOp>(layers[origin].op);
  ScheduleAttr current = conv.getScheduleAttr();
  for (ScheduleAttr schedule : schedules) {
    conv.setScheduleAttr(schedule);
    jets->request(conv);
  }
  conv.setScheduleAttr(current);
  ScopedDiagnosticHandler silence(entry.getContext(), [](Diagnostic &) {});
  jets->compileQueue();
}

FailureOr<runtime::Program> Compilation::buildFromJets() {
  SmallVector<const Jet *> found = llvm::map_to_vector(
      layers, [&](const Layer &layer) { return &jets->request(layer.op); });
  jets->compileQueue();
  DenseMap<Operation *, JetCall> calls;
  DenseSet<const Jet *> distinct;
  for (auto [i, layer, jet] : llvm::enumerate(layers, found)) {
    if (!jet->program)
      return failure();
    calls[layer.op] = {&*jet->program, getJetArguments(layer.op),
                       static_cast<int32_t>(i)};
    if (distinct.insert(jet).second) {
      ++statistics.jets;
      statistics.fromDisk += jet->isFromDisk;
    }
  }
  return translateToPlan(host, calls);
}

FailureOr<runtime::Program> Compilation::build() {
  statistics = {};
  FailureOr<runtime::Program> program = failure();
  if (options.singleBinary) {
    const Jet &whole = jets->requestWhole(*module);
    jets->compileQueue();
    if (whole.program)
      program = runtime::Program(*whole.program);
  } else {
    program = buildFromJets();
  }
  if (failed(program))
    return failure();

  program->target = backend.getOptions().target;
  program->chip = backend.getOptions().chip;
  // Lowering may have changed how an element is spelled, but not its size.
  auto describe = [](std::vector<runtime::Port> &ports, TypeRange types) {
    for (auto [port, type] : llvm::zip_equal(ports, types)) {
      port.type.clear();
      llvm::raw_string_ostream(port.type) << getElementTypeOrSelf(type);
    }
  };
  describe(program->inputs, entry.getArgumentTypes());
  describe(program->results, entry.getResultTypes());
  markSetupSteps(*program);
  return program;
}
