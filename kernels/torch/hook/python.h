// The little of CPython's C API that the hook uses, looked up at run time. So one hook serves every
// version of Python, needs none of its headers, and also runs where there is no Python.
#pragma once

#include <dlfcn.h>
#include <sys/types.h>

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>

namespace samebits::hook::python {

struct Object;

template <class Signature>
struct Function {
  explicit Function(const char* name) : address(dlsym(RTLD_DEFAULT, name)) {}
  template <class... Arguments>
  auto operator()(Arguments... arguments) const {
    return reinterpret_cast<Signature*>(address)(arguments...);
  }
  void* address;
};

struct Api {
  Function<const char*()> version{"Py_GetVersion"};
  Function<int()> is_initialized{"Py_IsInitialized"};
  Function<void*()> thread_state{"PyGILState_GetThisThreadState"};
  Function<int()> lock{"PyGILState_Ensure"};
  Function<void(int)> unlock{"PyGILState_Release"};
  Function<void(Object**, Object**, Object**)> fetch_error{"PyErr_Fetch"};
  Function<void(Object*, Object*, Object*)> restore_error{"PyErr_Restore"};
  Function<void()> clear_error{"PyErr_Clear"};
  Function<void(Object*)> retain{"Py_IncRef"};
  Function<void(Object*)> release{"Py_DecRef"};
  Function<Object*()> current_frame{"PyEval_GetFrame"};
  Function<Object*(Object*)> caller_of{"PyFrame_GetBack"};
  Function<Object*(Object*)> code_of{"PyFrame_GetCode"};
  Function<int(Object*)> line_of{"PyFrame_GetLineNumber"};
  Function<Object*(const char*)> intern{"PyUnicode_InternFromString"};
  Function<Object*(Object*, Object*)> attribute{"PyObject_GetAttr"};
  Function<Object*(Object*, Object*)> item{"PyObject_GetItem"};
  Function<int(Object*, ssize_t*, Object**, Object**)> next_item{"PyDict_Next"};
  Function<Object*(Object*)> type_of{"PyObject_Type"};
  Function<Object*(Object*, Object*)> call{"PyObject_CallObject"};
  Function<Object*(Object*, Object*)> weak_reference{"PyWeakref_NewRef"};
  Function<Object*(Object*)> encode{"PyUnicode_EncodeFSDefault"};
  Function<char*(Object*)> bytes_of{"PyBytes_AsString"};
  Function<Object*(const char*)> from_sys{"PySys_GetObject"};
};

inline const Api& api() {
  static const Api only;
  return only;
}

inline bool is_running() {
  return api().caller_of.address != nullptr && api().is_initialized() != 0;
}

// Holds the interpreter's lock, and sets aside an exception that is on its way.
class Lock {
 public:
  Lock() : state_(api().lock()) { api().fetch_error(&type_, &value_, &traceback_); }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() {
    api().restore_error(type_, value_, traceback_);
    api().unlock(state_);
  }

 private:
  int state_;
  Object* type_ = nullptr;
  Object* value_ = nullptr;
  Object* traceback_ = nullptr;
};

// All that follows needs the lock. A failure gives null, and so does whatever is asked of null.
struct Release {
  void operator()(Object* object) const { api().release(object); }
};
using Owned = std::unique_ptr<Object, Release>;

inline Owned taken(Object* result) {
  if (result == nullptr) api().clear_error();
  return Owned(result);
}

inline Owned retained(Object* borrowed) {
  api().retain(borrowed);
  return Owned(borrowed);
}

// Of a literal. Each thread keeps the last few.
inline Object* interned(const char* name) {
  thread_local std::array<std::pair<const char*, Object*>, 16> known{};
  auto& [text, object] = known[(reinterpret_cast<std::uintptr_t>(name) * 0x9e3779b97f4a7c15) >> 60];
  if (text != name || object == nullptr) {
    api().release(std::exchange(object, taken(api().intern(name)).release()));
    text = name;
  }
  return object;
}

inline Owned attribute(const Owned& object, const char* name) {
  const Owned key = retained(interned(name));
  return object && key ? taken(api().attribute(object.get(), key.get())) : nullptr;
}

inline Owned item(const Owned& mapping, const char* name) {
  const Owned key = retained(interned(name));
  return mapping && key ? taken(api().item(mapping.get(), key.get())) : nullptr;
}

inline std::string text_of(const Owned& text) {
  const Owned bytes = text ? taken(api().encode(text.get())) : nullptr;
  return bytes ? api().bytes_of(bytes.get()) : "";
}

}  // namespace samebits::hook::python
