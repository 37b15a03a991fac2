#include "kernels/torch/hook/frames.h"

#include <optional>
#include <set>
#include <unordered_map>

#include "kernels/torch/hook/fork_safe.h"
#include "kernels/torch/hook/python.h"

namespace samebits::hook {
namespace {

using python::api;
using python::Object;
using python::Owned;

// Better ones come later.
enum class Owner : std::uint8_t { nobody, runtime, package, user };

struct Code {
  std::string_view file;
  Owner owner = Owner::nobody;
  bool calls_module = false;
  bool starts_backward = false;
};

struct Label {
  Object* weak = nullptr;  // tells whether the address still holds that module
  std::string_view text;
  bool has_path = false;
};

// Any call into Python may collect garbage and so switch threads: none is made under the mutex.
struct Memo {
  std::set<std::string> texts;
  std::unordered_map<Object*, Code> codes;  // each is kept alive
  std::unordered_map<Object*, Label> labels;
};

Memo& memo() {
  static auto* const only = new Memo;  // threads may outlive static destructors
  return *only;
}

std::string_view lasting(std::string text) {
  const std::scoped_lock lock(table_mutex());
  return *memo().texts.insert(std::move(text)).first;
}

template <class Entry>
std::optional<Entry> recalled(const std::unordered_map<Object*, Entry>& entries, Object* key) {
  const std::scoped_lock lock(table_mutex());
  const auto found = entries.find(key);
  return found == entries.end() ? std::nullopt : std::optional(found->second);
}

bool is_in_folder_of(const std::string& file, const char* module) {
  const Owned imported = python::item(python::retained(api().from_sys("modules")), module);
  const std::string home = python::text_of(python::attribute(imported, "__file__"));
  return !home.empty() && file.starts_with(home.substr(0, home.rfind('/') + 1));
}

Owner owner_of(const std::string& file) {
  const auto has = [&](const char* part) { return file.find(part) != std::string::npos; };
  if (file.starts_with('<')) {
    const bool typed = file == "<string>" || has("stdin") || has("python-input");
    return typed ? Owner::user : Owner::runtime;
  }
  if (is_in_folder_of(file, "torch") || has("/torchinductor_") || has("/share/samebits/")) {
    return Owner::runtime;
  }
  if (has("/site-packages/") || has("/dist-packages/")) return Owner::package;
  return is_in_folder_of(file, "os") ? Owner::runtime : Owner::user;
}

Code code_in(const Owned& frame) {
  Owned object(api().code_of(frame.get()));
  if (const std::optional<Code> known = recalled(memo().codes, object.get())) return *known;
  const std::string file = python::text_of(python::attribute(object, "co_filename"));
  const std::string name = python::text_of(python::attribute(object, "co_name"));
  const Code code{.file = lasting(file),
                  .owner = owner_of(file),
                  .calls_module = name == "_wrapped_call_impl" && file.ends_with("/module.py"),
                  .starts_backward = name == "_engine_run_backward"};
  const std::scoped_lock lock(table_mutex());
  memo().codes.emplace(object.release(), code);
  return code;
}

Owned module_in(const Owned& frame) {
  return python::item(python::attribute(frame, "f_locals"), "self");
}

std::string class_of(const Owned& module) {
  return python::text_of(python::attribute(Owned(api().type_of(module.get())), "__name__"));
}

std::optional<Label> label_of(const Owned& module) {
  const std::optional<Label> label = recalled(memo().labels, module.get());
  return label && python::taken(api().call(label->weak, nullptr)) == module ? label : std::nullopt;
}

// Labels the module and all within it, as named_modules() would name them.
void label_tree(const Owned& module, const std::string& path, std::set<Object*>& seen) {
  if (!seen.insert(module.get()).second) return;
  Owned weak = python::taken(api().weak_reference(module.get(), nullptr));
  if (!weak) return;  // a child may be None
  const std::string name = class_of(module);
  Label label{weak.release(), lasting(path.empty() ? name : path + " (" + name + ")"),
              !path.empty()};
  {
    const std::scoped_lock lock(table_mutex());
    std::swap(memo().labels[module.get()], label);
  }
  api().release(label.weak);
  const Owned children = python::item(python::attribute(module, "__dict__"), "_modules");
  const std::string prefix = path.empty() ? path : path + ".";
  Object* key = nullptr;
  Object* child = nullptr;
  for (ssize_t at = 0; children && api().next_item(children.get(), &at, &key, &child) != 0;) {
    const Owned held = python::retained(child);
    const std::string part = python::text_of(python::retained(key));
    label_tree(held, prefix + part, seen);
  }
}

// For a module without a known path. `outermost` is the frame of the outermost module.
std::string_view label_under(const Owned& outermost, const Owned& module) {
  if (const Owned root = module_in(outermost); root && !label_of(root)) {
    std::set<Object*> seen;
    label_tree(root, "", seen);
  }
  const std::optional<Label> label = label_of(module);
  return label ? label->text : lasting(class_of(module));
}

Site read_frames(bool within_backward) {
  if (!python::is_running() || api().thread_state() == nullptr) return {};
  const python::Lock lock;
  Site site;
  Owner best = within_backward ? Owner::package : Owner::nobody;
  Owned best_frame;
  Owned module;
  Owned outermost;
  for (Owned frame = python::retained(api().current_frame());
       frame && (best != Owner::user || site.module.empty());
       frame = python::taken(api().caller_of(frame.get()))) {
    const Code code = code_in(frame);
    if (within_backward && code.starts_backward) break;
    if (code.owner > best) {
      best = code.owner;
      site.file = code.file;
      best_frame = python::retained(frame.get());
    }
    if (!code.calls_module) continue;
    outermost = python::retained(frame.get());
    if (module) continue;
    module = module_in(frame);
    if (const auto label = label_of(module); label && label->has_path) site.module = label->text;
  }
  if (best_frame) site.line = api().line_of(best_frame.get());
  if (module && site.module.empty()) site.module = label_under(outermost, module);
  return site;
}

}  // namespace

Site python_site() { return read_frames(false); }
Site python_site_within_backward() { return read_frames(true); }

}  // namespace samebits::hook
