#include "census.h"

#include <ATen/core/function_schema.h>
#include <ATen/record_function.h>
#include <c10/util/ScopeExit.h>
#include <fmt/ranges.h>

#include <mutex>
#include <set>

#include "core/tensor.h"

namespace mcr::bench {
namespace {

// LibTorch's callbacks are plain functions.
std::mutex mutex;
Census census;
thread_local int depth = 0;

double count(const Tensor& x) { return static_cast<double>(x.numel()); }

/// `in` are the operation's tensors. The operations that these call are not counted again.
double flop_of(const at::RecordFunction& call, const std::vector<Tensor>& in) {
  const std::string_view name = call.name();
  const auto product = [&](size_t a) { return 2 * count(in[a]) * static_cast<double>(in[a + 1].size(-1)); };
  if (name == "aten::mm" || name == "aten::bmm" || name == "aten::_scaled_mm") return product(0);
  if (name == "aten::addmm" || name == "aten::addmm_") return product(1);
  if (name == "mkldnn::_linear_pointwise") return 2 * count(in[0]) * static_cast<double>(in[1].size(0));
  if (name == "aten::convolution") {
    const double stride = static_cast<double>(call.inputs()[3].toIntList().get(0));
    return 2 * count(in[0]) / static_cast<double>(in[0].size(1)) / (stride * stride) * count(in[1]);
  }
  if (name == "aten::convolution_backward") {
    const auto wanted = call.inputs().back().toBoolList();
    return 2 * count(in[0]) / static_cast<double>(in[0].size(1)) * count(in[2]) *
           (int{wanted.get(0)} + int{wanted.get(1)});
  }
  if (name.starts_with("aten::_scaled_dot_product_")) {
    const bool backward = name.ends_with("backward");
    return (backward ? 10 : 4) * count(in[0]) * static_cast<double>(in[2].size(2));
  }
  return 0;
}

bool is_view(const at::RecordFunction& call) {
  const auto schema = call.operator_schema();
  return schema && !schema->returns().empty() && schema->returns()[0].alias_info() != nullptr &&
         !schema->returns()[0].alias_info()->isWrite() && call.name() != std::string_view("aten::to") &&
         call.name() != std::string_view("aten::contiguous");
}

std::unique_ptr<at::ObserverContext> on_start(const at::RecordFunction& call) {
  static const std::set<std::string_view> reading{"aten::item",  "aten::is_nonzero", "aten::_local_scalar_dense",
                                                  "aten::equal", "aten::nonzero",    "aten::masked_select"};
  std::vector<Tensor> in;
  std::string text = call.name();
  for (const c10::IValue& value : call.inputs()) {
    if (value.isTensor() && value.toTensor().defined())
      text += fmt::format(" {}", in.emplace_back(value.toTensor()).sizes());
  }
  const std::scoped_lock lock(mutex);
  if (depth++ == 0 && !is_view(call)) {
    census.operations.push_back(text);
    if (reading.contains(call.name())) ++census.read_backs;
  }
  if (text.starts_with("aten::empty_strided") || text == "aten::empty") ++census.allocations;
  census.flop += flop_of(call, in);
  return nullptr;
}

}  // namespace

Census take_census(const std::function<void()>& work) {
  census = {};
  const at::CallbackHandle handle = at::addGlobalCallback(
      at::RecordFunctionCallback(on_start, [](const at::RecordFunction&, at::ObserverContext*) { --depth; })
          .needsInputs(true)
          .scopes({at::RecordScope::FUNCTION}));
  const auto stop = c10::make_scope_exit([&] { at::removeCallback(handle); });
  work();
  return census;
}

}  // namespace mcr::bench
