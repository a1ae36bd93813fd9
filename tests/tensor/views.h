// Functions that take arrays. The file that includes this has chosen what `py` is.
#pragma once

inline void bind_views(py::module_& m) {
  using errbridge::tensor::TensorView;
  errbridge::def(m, "address", [](const TensorView& view) { return view.address; });
  errbridge::def(
      m, "double_it",
      [](const TensorView& view) -> errbridge::Status {
        EB_ASSIGN_OR_RETURN(float* first, view.data<float>("x"));
        for (std::int64_t i = 0; i < view.shape[0]; ++i) first[i * view.strides[0]] *= 2;
        return {};
      },
      py::call_guard<py::gil_scoped_release>());
}
