// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
// Prints the median microseconds of one oneDNN convolution, or nothing if
// oneDNN does not implement it. native.py gives the arguments.

#include <dnnl.hpp>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <numeric>
#include <random>
#include <string>
#include <unordered_map>
#include <vector>

using namespace dnnl;
using DataType = memory::data_type;
using Tag = memory::format_tag;

namespace {

struct Case {
  double seconds;
  char computes;
  bool channelsLast;
  DataType input, filter, result;
  memory::dims x, w, y, strides, dilations, low, high;

  memory::desc activation(const memory::dims &dims, DataType type) const {
    const Tag last[] = {Tag::nwc, Tag::nhwc, Tag::ndhwc};
    const Tag first[] = {Tag::ncw, Tag::nchw, Tag::ncdhw};
    return {dims, type, (channelsLast ? last : first)[dims.size() - 3]};
  }
};

Case parseCase(const std::vector<std::string> &words) {
  const std::unordered_map<std::string, DataType> types = {
      {"f32", DataType::f32},
      {"f16", DataType::f16},
      {"bf16", DataType::bf16},
      {"i8", DataType::s8},
      {"u8", DataType::u8}};
  auto number = [&](size_t index) { return std::stol(words.at(index)); };
  Case c;
  c.seconds = std::stod(words.at(0));
  c.computes = words.at(1).at(0);
  c.channelsLast = words.at(2) == "last";
  c.input = types.at(words.at(3));
  bool isInteger = memory::data_type_size(c.input) == 1;
  c.filter = isInteger ? DataType::s8 : c.input;
  c.result = isInteger ? DataType::s32 : c.input;
  c.x = {number(4), number(5)};
  c.y = {number(4), number(6)};
  c.w = {number(6) / number(7), number(5) / number(7)};
  if (number(7) > 1)
    c.w.insert(c.w.begin(), number(7));
  for (size_t i = 8; i < words.size();)
    for (auto *list :
         {&c.x, &c.w, &c.y, &c.strides, &c.dilations, &c.low, &c.high})
      list->push_back(number(i++));
  for (auto &dilation : c.dilations)
    --dilation;
  return c;
}

/// Random values, written straight into whatever layout oneDNN chose.
memory randomMemory(const memory::desc &desc, const engine &cpu) {
  memory result(desc, cpu);
  std::minstd_rand random;
  auto *bytes = static_cast<uint8_t *>(result.get_data_handle());
  size_t width = memory::data_type_size(desc.get_data_type());
  size_t size = desc.get_size(), period = std::min<size_t>(size, 1 << 20);
  // A float's top byte keeps its sign and gets an exponent near zero.
  for (size_t i = 0; i < period; ++i) {
    uint8_t byte = random() >> 8;
    bytes[i] =
        width > 1 && i % width == width - 1 ? (byte & 0x81) | 0x3c : byte;
  }
  for (size_t i = period; i < size; i += period)
    std::copy_n(bytes, std::min(period, size - i), bytes + i);
  return result;
}

double medianMicroseconds(const primitive_desc &desc, double seconds) {
  engine cpu = desc.get_engine();
  std::unordered_map<int, memory> arguments;
  for (int id : {DNNL_ARG_SRC, DNNL_ARG_WEIGHTS, DNNL_ARG_DST,
                 DNNL_ARG_DIFF_SRC, DNNL_ARG_DIFF_WEIGHTS, DNNL_ARG_DIFF_DST}) {
    memory::desc argument = desc.query_md(query::exec_arg_md, id);
    if (!argument.is_zero())
      arguments[id] = randomMemory(argument, cpu);
  }
  primitive kernel(desc);
  stream queue(cpu);
  std::vector<double> times;
  for (double total = 0; times.size() < 2 || total < seconds;
       total += times.back()) {
    auto start = std::chrono::steady_clock::now();
    kernel.execute(queue, arguments);
    queue.wait();
    auto end = std::chrono::steady_clock::now();
    times.push_back(std::chrono::duration<double>(end - start).count());
  }
  std::sort(times.begin() + 1, times.end());
  return times[1 + (times.size() - 2) / 2] * 1e6;
}

/// Every primitive that computes the case. Unimplemented ones are empty.
std::vector<primitive_desc> listPrimitives(const Case &c, const engine &cpu) {
  auto x = c.activation(c.x, c.computes == 'x' ? c.result : c.input);
  auto y = c.activation(c.y, c.computes == 'y' ? c.result : c.input);
  memory::desc w(c.w, c.filter, Tag::any);
  auto direct = algorithm::convolution_direct;
  auto inference = prop_kind::forward_inference;
  convolution_forward::primitive_desc forward(
      cpu, c.computes == 'y' ? inference : prop_kind::forward_training, direct,
      x, w, y, c.strides, c.dilations, c.low, c.high, {}, true);
  if (c.computes == 'y')
    return {forward};
  if (c.computes == 'w')
    return {convolution_backward_weights::primitive_desc(
        cpu, direct, x, w, y, c.strides, c.dilations, c.low, c.high, forward,
        {}, true)};

  memory::dims swapped = c.w;
  size_t grouped = c.w.size() - c.x.size();
  std::swap(swapped[grouped], swapped[grouped + 1]);
  return {convolution_backward_data::primitive_desc(
              cpu, direct, x, w, y, c.strides, c.dilations, c.low, c.high,
              forward, {}, true),
          deconvolution_forward::primitive_desc(
              cpu, inference, algorithm::deconvolution_direct, y,
              {swapped, c.filter, Tag::any}, x, c.strides, c.dilations, c.low,
              c.high, {}, true)};
}

} // namespace

int main(int argc, char **argv) try {
  Case c = parseCase({argv + 1, argv + argc});
  engine cpu(engine::kind::cpu, 0);
  std::vector<double> times;
  for (const primitive_desc &desc : listPrimitives(c, cpu)) {
    // The scalar reference takes minutes on a real layer and never wins.
    if (desc && std::string(desc.impl_info_str()).rfind("ref", 0) != 0)
      times.push_back(medianMicroseconds(desc, c.seconds));
  }
  if (!times.empty())
    std::printf("%.2f\n", *std::min_element(times.begin(), times.end()));
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
