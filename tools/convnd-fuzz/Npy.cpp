// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Fuzzes the reader of .npy files, and the conversion of what it gives.

#include "ConvNd/Runner/Npy.h"
#include "Context.h"
#include "Fuzzer.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"

using namespace mlir;
using namespace mlir::convnd;

static void fuzz(std::string_view input) {
  Builder builder(&QuietContext::get().context);
  runtime::Result<Array> array = parseNpy(input, builder.getContext());
  if (array.failed())
    return;
  StringRef data(array->data(), array->bytes);
  runtime::Result<Array> again =
      parseNpy(getNpyHeader(*array) + data.str(), builder.getContext());
  require(!again.failed() && again->type == array->type &&
              again->shape == array->shape &&
              StringRef(again->data(), again->bytes) == data,
          "an array reads back as it was written");
  for (Type type :
       std::initializer_list<Type>{builder.getBF16Type(), builder.getI1Type(),
                                   builder.getI8Type(), builder.getIndexType()})
    (void)convert(*array, type);
}
