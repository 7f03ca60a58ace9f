#include "graph/spell_out.h"
