#include "schedule/domains.h"

namespace plait {

Domains::Domains(const Backends& backends) {
  Domain host_nchw;
  for (const BackendId id : backends.ids()) {
    const BackendInfo info = backends[id]->info();
    if (info.has_own_memory || info.layout == Layout::own) {
      backends_.add({id, id});
    } else if (info.layout == Layout::nchw) {
      host_nchw = host_nchw.value_or(id);
      backends_.add({host_nchw, std::nullopt});
    } else {
      backends_.add({});
    }
  }
}

}  // namespace plait
