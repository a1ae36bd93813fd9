// An `at::Tensor` as a `TensorView`. Part of pytorch.h, which includes pytorch_raise.h first.
#pragma once

#include <ATen/core/TensorBase.h>
#include <c10/core/GradMode.h>
#include <c10/core/InferenceMode.h>

#include <errbridge/core/intrinsics.h>
#include <errbridge/errors/memory.h>
#include <errbridge/tensor/signature.h>

#include <atomic>
#include <tuple>

EB_NAMESPACE_BEGIN
namespace detail {

// After a `Signature`'s check, a write may yet be made with one of PyTorch's own operations.
enum class Writer : std::uint8_t { Nobody, KernelOrPyTorch, Kernel };

// Counts each write in the tensor's version, so that a node which saved it refuses to run, and
// stops the gradient from reaching the operations that made its old values.
class AutogradListener final : public tensor::WriteListener {
 public:
  // The grad mode is read here, since a worker thread that writes does not inherit it.
  AutogradListener(const at::TensorBase& written, Writer writer)
      : whole_(written.requires_grad() && written.is_view() ? written._base() : written),
        has_history_(c10::GradMode::is_enabled() && whole_.requires_grad() && !whole_.is_leaf()),
        may_be_recorded_(writer == Writer::KernelOrPyTorch) {}

  Status on_write() override {
    // An inference tensor has no counter, and autograd never saves one.
    if (!whole_.is_inference()) whole_.unsafeGetTensorImpl()->bump_version();
    if (has_history_.exchange(false)) stop_gradient();
    return {};
  }

 private:
  void stop_gradient() const {
    const c10::VariableVersion counter = whole_.unsafeGetTensorImpl()->version_counter();
    tensor::Dims shape;
    shape.assign(whole_.sizes().data(), whole_.sizes().size());
    whole_.register_hook([counter, shape, version = counter.current_version(),
                          may_be_recorded = may_be_recorded_](const at::TensorBase& /*gradient*/) {
      if (may_be_recorded && counter.current_version() != version) return;
      throw_to_pytorch(errors::gradient_through_write(shape));
    });
  }

  at::TensorBase whole_;
  std::atomic<bool> has_history_;
  bool may_be_recorded_;
};

inline tensor::Device device_of(c10::Device device) {
  if (device.is_cpu()) return {};
  constexpr auto kExtension = static_cast<tensor::DeviceType>(12);  // DLPack's `ext`.
  return tensor::parse_device(device.str()).value_or({kExtension, device.index()});
}

// Reads sizes or strides, and returns a bit for each that is symbolic. Asking for the value of such
// a one would freeze it in the traced program, so it reads as 1.
inline std::uint64_t read_sizes(c10::SymIntArrayRef sizes, tensor::Dims& dims) {
  std::uint64_t unknown = 0;
  dims.reset(sizes.size());
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const std::optional<std::int64_t> known = sizes[i].maybe_as_int();
    dims[i] = known.value_or(1);
    if (!known && i < tensor::kMaxRank) unknown |= std::uint64_t{1} << i;
  }
  return unknown;
}

inline void read_layout(const at::TensorBase& source, tensor::TensorView& view) {
  view.unknown_axes = read_sizes(source.sym_sizes(), view.shape);
  if (source.layout() != c10::kStrided) {
    view.set_row_major();
    view.quirk = tensor::Quirk::NotStrided;
    return;
  }
  const std::uint64_t unknown_strides = read_sizes(source.sym_strides(), view.strides);
  // One unknown axis is what tells the checks that the layout is not known.
  if (view.unknown_axes == 0 && unknown_strides != 0) {
    const auto axis = static_cast<std::size_t>(errbridge::detail::lowest_bit(unknown_strides));
    view.unknown_axes = std::uint64_t{1} << axis;
    view.shape[axis] = 1;
  }
  if (source.is_conj()) view.quirk = tensor::Quirk::Conjugated;
  if (source.is_neg()) view.quirk = tensor::Quirk::Negated;
}

// Gives a view its address, once its elements are known to lie in the tensor's storage.
inline void find_memory(const at::TensorBase& source, Writer writer, tensor::TensorView& view) {
  using Key = c10::DispatchKey;
  constexpr c10::DispatchKeySet kTransforms(
      {Key::FuncTorchBatched, Key::FuncTorchGradWrapper, Key::Batched, Key::Functionalize});
  if (source.key_set().has_any(kTransforms)) view.wrapper.kind = tensor::Wrapper::Transform;
  if (view.wrapper.kind != tensor::Wrapper::None || view.count() == 0) return;
  if (view.unknown_axes != 0 || !source.has_storage() || source._is_zerotensor()) return;
  const c10::Storage& storage = source.storage();
  if (storage.device_type() == c10::DeviceType::Meta) return;

  const auto element = static_cast<std::size_t>(size_of(view.dtype));
  const auto offset = static_cast<std::size_t>(source.storage_offset());
  const auto elements = static_cast<std::size_t>(tensor::reach(view).highest) + 1;
  const std::size_t room = storage.nbytes() / element;
  if (elements > room || offset > room - elements) {
    view.quirk = tensor::Quirk::OutsideStorage;
    return;
  }
  if (storage.data() == nullptr) return;  // A subclass that wraps other tensors.
  const bool may_write = writer != Writer::Nobody;
  // A lazy clone shares its memory until someone asks for that to write to.
  const void* first = may_write ? storage.mutable_data() : storage.data();
  view.address = reinterpret_cast<std::uintptr_t>(first) + offset * element;
  view.has_memory = true;
  if (may_write) view.listener = std::make_shared<AutogradListener>(source, writer);
}

template <class Name>
Result<tensor::TensorView> view_of(const at::TensorBase& source, const Name& name, Writer writer) {
  EB_CHECK(source.defined(), errors::missing_input(name));
  EB_CHECK(!source.is_nested(), errors::not_strided(name));
  const auto spellings = c10::getDtypeNames(source.scalar_type());
  const auto dtype = tensor::find_dtype(spellings.first);
  EB_CHECK(dtype, errors::unsupported_dtype(name, spellings.first));

  tensor::TensorView view;
  view.dtype = *dtype;
  view.device = device_of(source.device());
  view.writable = !source.is_inference() || c10::InferenceMode::is_enabled();
  read_layout(source, view);
  EB_RETURN_IF_ERROR(view.validate(name));
  if (view.quirk != tensor::Quirk::NotStrided) find_memory(source, writer, view);
  return view;
}

// Each `argument_for` gives one argument in a form that `Signature::check` takes.
inline std::optional<tensor::TensorView> argument_for(const tensor::Parameter& parameter,
                                                      const at::TensorBase& source,
                                                      ErrorList& found) {
  if (!source.defined()) return std::nullopt;
  const Result<tensor::TensorView> view =
      view_of(source, tensor::detail::ParameterName{parameter},
              parameter.spec.writable ? Writer::KernelOrPyTorch : Writer::Nobody);
  if (view.ok()) return *view;
  found.add(view.status());
  return std::nullopt;
}

template <class T, std::enable_if_t<std::is_base_of_v<at::TensorBase, T>, int> = 0>
std::optional<tensor::TensorView> argument_for(const tensor::Parameter& parameter,
                                               const std::optional<T>& source, ErrorList& found) {
  return source ? argument_for(parameter, *source, found) : std::nullopt;
}

inline tensor::detail::Given argument_for(const tensor::Parameter& /*parameter*/,
                                          tensor::detail::Given given, ErrorList& /*found*/) {
  return given;
}

template <std::size_t... Index, class... Arguments>
Result<tensor::Extents> check_as_views(const tensor::Signature& signature,
                                       std::index_sequence<Index...> /*indices*/,
                                       const Arguments&... arguments) {
  ErrorList found;
  const std::tuple views{argument_for(signature.parameters()[Index], arguments, found)...};
  EB_RETURN_IF_ERROR(found.status());
  return signature.check(std::get<Index>(views)...);
}

}  // namespace detail

namespace tensor {

// What `Signature::check` calls when an argument is an `at::Tensor`, or an optional one. An
// undefined tensor is an argument that is left out.
template <class... Arguments>
Result<Extents> check_foreign(const Signature& signature, const Arguments&... arguments) {
  const std::size_t count = signature.parameters().size();
  EB_CHECK(sizeof...(arguments) <= count, errors::input_count(count, sizeof...(arguments)));
  return errbridge::detail::check_as_views(signature, std::index_sequence_for<Arguments...>(),
                                           arguments...);
}

}  // namespace tensor

namespace pytorch {

// A view of the tensor, which is valid while its storage stays as it is. Each write that a check
// allows to the view is one that autograd hears of. `name` is for errors.
template <class Name>
Result<tensor::TensorView> view(const at::TensorBase& source, const Name& name) {
  return detail::view_of(source, name, detail::Writer::Kernel);
}

}  // namespace pytorch
EB_NAMESPACE_END
